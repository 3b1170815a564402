// Reads a topic with kafkajs. OtherClient.java describes the arguments and the output.
const { randomUUID } = require('node:crypto');
const { Kafka, logLevel } = require('kafkajs');

const [servers, topic, partitionCount, isolation, group, offset] = process.argv.slice(2);

async function read() {
  const consumer = new Kafka({ brokers: servers.split(','), logLevel: logLevel.NOTHING }).consumer({
    groupId: group || randomUUID(), // kafkajs reads only in groups.
    readUncommitted: isolation === 'read_uncommitted',
    maxWaitTimeInMs: 10,
  });
  await consumer.subscribe({ topic, fromBeginning: true });
  let unfinished = Number(partitionCount);
  await new Promise((finish, fail) => {
    consumer.on(consumer.events.CRASH, (event) => fail(event.payload.error));
    consumer.on(consumer.events.GROUP_JOIN, () => {
      for (let partition = 0; !group && partition < Number(partitionCount); partition++) {
        consumer.seek({ topic, partition, offset });
      }
    });
    const eachMessage = async ({ partition, message }) => {
      const headers = Object.entries(message.headers).map(([name, value]) => `${name}=${value}`);
      const { key, value, timestamp } = message;
      console.log([partition, message.offset, timestamp, key, value, headers].join(' '));
      if (String(key) === 'end' && --unfinished === 0) {
        finish();
      }
    };
    consumer.run({ eachMessage }).catch(fail);
  });
  await consumer.disconnect();
}

read().catch((error) => {
  console.error(error);
  process.exit(1);
});
