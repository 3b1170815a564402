package io.recordcache.benchmarks.table;

import io.recordcache.RecordTable;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.testkit.KafkaCluster;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Times single writes from their acknowledgement until they are seen: by a table's {@code get}, and
 * by a consumer that tails a topic of its own. The two take turns. A reader may see a record before
 * its producer hears of it, so a time may be negative.
 */
final class Visibility {
  private static final int WARM_UP_WRITES = 3000;
  private static final int WRITES = 1000;

  /** A spinning caller would take one of few cores from the broker. */
  private static final long PAUSE_NANOS = 10_000;

  private Visibility() {}

  /** Returns the table's nanoseconds, and then the consumer's. */
  static List<Samples> measure(
      KafkaCluster kafka, KeyedTopic topic, RecordTable<byte[], byte[]> reader) throws Exception {
    KeyedTopic other = KeyedTopic.write(kafka, 0);
    byte[] key = topic.lastKey();
    SplittableRandom random = new SplittableRandom(2);
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0));
        KafkaConsumer<byte[], byte[]> tail = Consumers.untuned(topic.bootstrap())) {
      tail.assign(other.partitions());
      other.partitions().forEach(partition -> tail.seek(partition, 0));
      Callable<Double> byTable =
          () -> {
            byte[] value = Events.value(0, random);
            return time(
                producer,
                new ProducerRecord<>(topic.name(), key, value),
                () -> {
                  while (!Arrays.equals(reader.get(key).orElseThrow().value(), value)) {
                    LockSupport.parkNanos(PAUSE_NANOS);
                  }
                });
          };
      Callable<Double> byConsumer =
          () ->
              time(
                  producer,
                  new ProducerRecord<>(other.name(), key, Events.value(0, random)),
                  () -> Consumers.pollSome(tail));
      return Samples.inTurns(WARM_UP_WRITES, WRITES, List.of(byTable, byConsumer));
    }
  }

  static double time(
      KafkaProducer<byte[], byte[]> producer,
      ProducerRecord<byte[], byte[]> record,
      Runnable await) {
    CompletableFuture<Long> acknowledged = new CompletableFuture<>();
    var unused =
        producer.send(record, (metadata, failure) -> acknowledged.complete(System.nanoTime()));
    await.run();
    long seen = System.nanoTime();
    return (double) (seen - acknowledged.join());
  }
}
