package io.recordcache;

import static io.recordcache.ReadQuery.Order.NEWEST_FIRST;
import static io.recordcache.ReadQuery.Order.OLDEST_FIRST;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

/** A {@link ReadQuery} of a thousand partitions. */
abstract class WideQueryCases {
  private static final int PARTITIONS = 1000;

  /** Enough to fill the default storage of a 128 MiB heap. */
  private static final int BATCHES = 3;

  /** Each batch is about 12 kB, and 40 kB when decompressed, like a producer's default for JSON. */
  private static final int BATCH_RECORDS = 5;

  private static final int VALUE_BYTES = 8000;
  private static final int RECORDS = PARTITIONS * BATCHES * BATCH_RECORDS;

  private final KafkaCluster kafka;

  WideQueryCases(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  @Test
  void aThousandPartitionsAreConfirmedInOneRequestToEachBrokerAndMergedInASmallHeap()
      throws Exception {
    String topic = write();
    Relay relay = kafka.relay();
    relay.reset();

    try (RecordCache cache = Caches.on(relay).maxStaleness(Duration.ofHours(1)).build();
        RecordReader reader = cache.read(ReadQuery.builder().topic(topic).fromEnd().build())) {
      assertThat(reader.next()).isFalse();
      assertThat(kafka.brokers().stream().map(each -> relay.to(each.id()).traffic().fetches()))
          .containsExactly(1L, 1L, 1L);
      assertThat(relay.traffic().requests()).as("%s", relay.traffic()).isLessThan(30);
    }

    ForkedJvm.run(
        List.of("-Xmx128m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
        Merges.class,
        kafka.bootstrapServers(),
        topic);
  }

  /** Record number N has the timestamp N, and goes to the partition after its predecessor's. */
  private String write() {
    NewTopic wide = new NewTopic(Topics.uniqueName("wide"), PARTITIONS, (short) 1);
    String topic = kafka.topics().create(wide.configs(Map.of("retention.ms", "-1")));
    Random random = new Random(1);
    byte[] noise = new byte[VALUE_BYTES * 3 / 10];
    try (KafkaProducer<byte[], byte[]> producer =
        kafka.producer(
            Map.of(
                "compression.type",
                "lz4",
                "linger.ms",
                60_000,
                "batch.size",
                48 << 10,
                "buffer.memory",
                64 << 20))) {
      for (int n = 0; n < RECORDS; n++) {
        random.nextBytes(noise);
        byte[] value = Arrays.copyOf(noise, VALUE_BYTES);
        var unused =
            producer.send(new ProducerRecord<>(topic, n % PARTITIONS, (long) n, null, value));
        if ((n + 1) % (PARTITIONS * BATCH_RECORDS) == 0) {
          producer.flush();
        }
      }
    }
    return topic;
  }

  static final class Merges {
    public static void main(String[] args) {
      try (RecordCache cache = RecordCache.builder(Map.of("bootstrap.servers", args[0])).build()) {
        for (ReadQuery.Order order : List.of(OLDEST_FIRST, NEWEST_FIRST)) {
          int count = 0;
          try (RecordReader reader =
              cache.read(ReadQuery.builder().topic(args[1]).order(order).build())) {
            for (; reader.next(); count++) {
              assertThat(reader.timestamp())
                  .isEqualTo(order == OLDEST_FIRST ? count : RECORDS - 1 - count);
            }
          }
          assertThat(count).isEqualTo(RECORDS);
        }
      }
    }
  }
}
