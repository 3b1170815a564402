package io.recordcache.benchmarks.live;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The time from a producer's {@code send} until {@code poll} returns the record. Plain and attached
 * consumers follow a topic each, and are sent records in turns, one at a time.
 */
public final class Latency {
  /** Before each measured record, so that every consumer is waiting again. */
  private static final long PAUSE_MS = 2;

  private static final byte[] VALUE = new byte[200];

  private record Side(TopicPartition partition, Followers followers, Samples nanos) {}

  private Latency() {}

  public static Table measure(KafkaCluster kafka) throws InterruptedException {
    Table table = Table.comparison();
    // The first row also warms up the broker and the producer.
    Duration warmUp = LiveEnd.MEASURED.multipliedBy(4);
    for (String protocol : LiveEnd.PROTOCOLS) {
      for (int consumers : new int[] {10, 1}) {
        compare(kafka, table, protocol, consumers, warmUp);
        warmUp = LiveEnd.MEASURED.multipliedBy(3).dividedBy(2);
      }
    }
    return table;
  }

  private static void compare(
      KafkaCluster kafka, Table table, String protocol, int consumers, Duration warmUp)
      throws InterruptedException {
    Map<String, Object> config = Followers.config(kafka.bootstrapServers(), protocol);
    TopicPartition ofPlain = kafka.topics().createPartition();
    TopicPartition ofAttached = kafka.topics().createPartition();
    try (RecordCache cache = RecordCache.builder(Map.of()).build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0));
        Followers plain = new Followers(config, List.of(ofPlain), consumers, null);
        Followers attached = new Followers(config, List.of(ofAttached), consumers, cache)) {
      List<Side> sides =
          List.of(
              new Side(ofPlain, plain, new Samples()),
              new Side(ofAttached, attached, new Samples()));
      send(producer, sides, warmUp, false);
      send(producer, sides, LiveEnd.MEASURED, true);
      table.compare(
          consumers + " with `" + protocol + "`",
          sides.get(1).nanos.latency(),
          "unattached",
          sides.get(0).nanos.latency());
    }
  }

  private static void send(
      KafkaProducer<byte[], byte[]> producer, List<Side> sides, Duration time, boolean measured)
      throws InterruptedException {
    long start = System.nanoTime();
    while (System.nanoTime() - start < time.toNanos()) {
      for (Side side : sides) {
        if (measured) {
          Thread.sleep(PAUSE_MS);
        }
        long sent = System.nanoTime();
        var unused = producer.send(new ProducerRecord<>(side.partition.topic(), 0, null, VALUE));
        for (long arrival : side.followers.awaitRecord()) {
          if (measured) {
            side.nanos.add((double) (arrival - sent));
          }
        }
      }
    }
  }
}
