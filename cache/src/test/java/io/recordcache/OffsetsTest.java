package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** What a cache says of a topic's partitions, of a log's range and of times. */
class OffsetsTest extends OnSharedBroker {
  @Test
  void partitionsAreListedInOrderAndAddedOnesCanBeRead() {
    String topic = kafka.topics().create(2);
    List<TopicPartition> all =
        List.of(
            new TopicPartition(topic, 0),
            new TopicPartition(topic, 1),
            new TopicPartition(topic, 2));
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThat(cache.partitions(topic)).isEqualTo(all.subList(0, 2));

      resultOf(kafka.admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all());
      SampleLog added = SampleLog.write(all.get(2), 1, 1, 10);

      added.assertGets(cache, 0);
      assertThat(cache.partitions(topic)).isEqualTo(all);
    }
  }

  @Test
  void offsetsAreLiveEvenUnderALease() {
    SampleLog log = SampleLog.write(1, 10, 10);
    try (RecordCache cache = trusting().build()) {
      log.assertReplays(cache);
      assertThat(cache.offsets(log.partition)).isEqualTo(new OffsetRange(0, 10));

      kafka.records().write(log.partition, "later", 5);
      kafka.topics().deleteRecordsBefore(log.partition, 3);

      assertThat(cache.offsets(log.partition)).isEqualTo(new OffsetRange(3, 15));
      assertThat(cache.get(log.partition, 2)).isEmpty();
      assertThat(downloaded()).isEqualTo(log.bytes.length);
    }
  }

  @Test
  void byDefaultTheLogEndsAtAnOpenTransaction() {
    SampleLog log = SampleLog.write(1, 5, 10);
    TopicPartition partition = log.partition;
    Instant later = Instant.ofEpochMilli(log.record(4).timestamp() + 1);
    try (KafkaProducer<byte[], byte[]> producer =
            kafka.producer(Map.of("transactional.id", Topics.uniqueName("transaction")));
        RecordCache committed = RecordCache.builder(relay.clientConfig()).build();
        RecordCache uncommitted = Caches.on(relay, READ_UNCOMMITTED).build()) {
      producer.initTransactions();
      producer.beginTransaction();
      resultOf(producer.send(Records.of(partition, "key", "undecided")));

      assertThat(committed.offsets(partition)).isEqualTo(new OffsetRange(0, 5));
      assertThat(committed.offsetAt(partition, later)).isEmpty();
      assertThat(committed.get(partition, 5)).isEmpty();
      assertThat(drain(committed.read(partition))).isEqualTo(log.records());
      assertThat(committed.warm(partition, 0, 99).range()).isEqualTo(new OffsetRange(0, 5));
      assertThat(uncommitted.offsets(partition)).isEqualTo(new OffsetRange(0, 6));
      assertThat(uncommitted.offsetAt(partition, later)).hasValue(5);
      assertThat(uncommitted.get(partition, 5)).isPresent();
      producer.abortTransaction();
    }
  }

  @Test
  void offsetAtIsTheFirstOffsetAtOrAfterATimeOnlineAndOffline() {
    TopicPartition partition = kafka.topics().createPartition(Map.of("retention.ms", "-1"));
    byte[] empty = {};
    SampleLog.append(
        Map.of("compression.type", "zstd"),
        2,
        LongStream.of(1000, 2000, 5000, 3000, 4000, 6000)
            .mapToObj(time -> new ProducerRecord<>(partition.topic(), 0, time, empty, empty))
            .toList());
    Map<Instant, OptionalLong> expected =
        Map.of(
            Instant.MIN,
            OptionalLong.of(0),
            Instant.ofEpochMilli(-1),
            OptionalLong.of(0),
            Instant.ofEpochMilli(1000),
            OptionalLong.of(0),
            Instant.ofEpochMilli(1000).plusNanos(1),
            OptionalLong.of(1),
            Instant.ofEpochMilli(3000),
            OptionalLong.of(2),
            Instant.ofEpochMilli(5001),
            OptionalLong.of(5),
            Instant.ofEpochMilli(6001),
            OptionalLong.empty(),
            Instant.MAX,
            OptionalLong.empty());

    TroubledStorage storage = new TroubledStorage();
    for (boolean offline : new boolean[] {false, true}) {
      try (RecordCache cache = Caches.on(relay).storage(storage.open()).offline(offline).build()) {
        expected.forEach(
            (time, offset) ->
                assertThat(cache.offsetAt(partition, time)).as("%s", time).isEqualTo(offset));
        cache.warm(partition, 0, 6);
      }
    }
  }
}
