package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.testkit.KafkaCluster;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** The time of one record from Java's clients, with the direct and the proxied side in turns. */
final class AddedLatency {
  private static final int WARM_UP_RECORDS = Scale.of(3000);
  private static final int TIMED_RECORDS = 500;

  /** Time for the consumer's next fetch to reach the broker and wait there. */
  private static final long PAUSE_NANOS = 2_000_000;

  private AddedLatency() {}

  private interface Step {
    void run() throws ExecutionException, InterruptedException;
  }

  static void measure(KafkaCluster kafka, String proxy, Table table) throws Exception {
    try (var direct = producer(kafka, kafka.bootstrapServers());
        var proxied = producer(kafka, proxy);
        var directReader = Consumers.untuned(kafka.bootstrapServers());
        var proxiedReader = Consumers.untuned(proxy)) {
      var record = record(kafka.topics().createPartition());
      compare(table, "Produce", () -> direct.send(record).get(), () -> proxied.send(record).get());
      compare(
          table,
          "Send until `poll`",
          sendAndPoll(kafka, direct, directReader),
          sendAndPoll(kafka, direct, proxiedReader));
    }
  }

  /** A poll that returns records has sent the next fetch, so one waits when a record is sent. */
  private static Step sendAndPoll(
      KafkaCluster kafka,
      KafkaProducer<byte[], byte[]> producer,
      KafkaConsumer<byte[], byte[]> consumer) {
    TopicPartition partition = kafka.topics().createPartition();
    consumer.assign(List.of(partition));
    consumer.seek(partition, 0);
    var record = record(partition);
    return () -> {
      Future<?> unused = producer.send(record);
      Consumers.pollSome(consumer);
    };
  }

  private static void compare(Table table, String work, Step direct, Step proxied)
      throws Exception {
    for (int i = 0; i < WARM_UP_RECORDS; i++) {
      direct.run();
      proxied.run();
    }
    List<Samples> nanos =
        Samples.inTurns(0, TIMED_RECORDS, List.of(() -> time(proxied), () -> time(direct)));
    table.compare(work, nanos.get(0).time(), "direct", nanos.get(1).time());
  }

  private static double time(Step step) throws ExecutionException, InterruptedException {
    LockSupport.parkNanos(PAUSE_NANOS);
    long start = System.nanoTime();
    step.run();
    return (double) (System.nanoTime() - start);
  }

  private static KafkaProducer<byte[], byte[]> producer(KafkaCluster kafka, String servers) {
    return kafka.producer(Map.of("bootstrap.servers", servers, "linger.ms", 0));
  }

  private static ProducerRecord<byte[], byte[]> record(TopicPartition partition) {
    byte[] value = Events.value(0, new SplittableRandom(1));
    return new ProducerRecord<>(partition.topic(), Events.key(0), value);
  }
}
