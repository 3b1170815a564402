"""Reads a topic with kafka-python. OtherClient.java describes the arguments and the output."""

import sys

from kafka import KafkaConsumer, TopicPartition

servers, topic, partition_count, _isolation, group, offset = sys.argv[1:]
consumer = KafkaConsumer(
    bootstrap_servers=servers.split(","),
    group_id=group or None,
    auto_offset_reset="earliest",
    enable_auto_commit=False,
    fetch_max_wait_ms=10,
)
if group:
    consumer.subscribe([topic])
else:
    partitions = [TopicPartition(topic, n) for n in range(int(partition_count))]
    consumer.assign(partitions)
    for partition in partitions:
        consumer.seek(partition, int(offset))


def text(data):
    return (data or b"").decode("ascii", "backslashreplace")


unfinished = int(partition_count)
for record in consumer:
    headers = ",".join(f"{name}={text(value)}" for name, value in record.headers)
    print(record.partition, record.offset, record.timestamp, text(record.key), text(record.value), headers)
    unfinished -= record.key == b"end"
    if not unfinished:
        break
if group:
    consumer.commit()
consumer.close()
