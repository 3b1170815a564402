// Reads a topic with @platformatic/kafka. OtherClient.java describes the arguments and the output.
const { randomUUID } = require('node:crypto');
const { Consumer, stringDeserializers } = require('@platformatic/kafka');

const [servers, topic, partitionCount, isolation, group, offset] = process.argv.slice(2);

async function read() {
  const consumer = new Consumer({
    clientId: 'platformatic',
    groupId: group || randomUUID(), // It reads only in groups.
    bootstrapBrokers: servers.split(','),
    deserializers: stringDeserializers,
    isolationLevel: isolation === 'read_committed' ? 1 : 0,
    maxWaitTime: 10,
    autocommit: false,
  });
  const offsets = Array.from({ length: Number(partitionCount) }, (_, partition) => ({
    topic,
    partition,
    offset: BigInt(offset),
  }));
  const start = group ? { mode: 'earliest' } : { mode: 'manual', offsets };
  const stream = await consumer.consume({ topics: [topic], ...start });
  let unfinished = offsets.length;
  for await (const message of stream) {
    const headers = [...message.headers].map(([name, value]) => `${name}=${value ?? ''}`);
    const { partition, timestamp, key, value } = message;
    console.log([partition, message.offset, timestamp, key, value, headers].join(' '));
    if (key === 'end') {
      if (group) {
        await message.commit();
      }
      if (--unfinished === 0) {
        break;
      }
    }
  }
  await consumer.close(true);
}

read().catch((error) => {
  console.error(error);
  process.exit(1);
});
