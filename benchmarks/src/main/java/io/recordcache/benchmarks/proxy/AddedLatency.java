package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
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

  static void measure(Testbed testbed, Table table) throws Exception {
    String proxy = testbed.nearProxy().bootstrapServers();
    try (var direct = producer(testbed, testbed.broker());
        var proxied = producer(testbed, proxy);
        var directReader = Consumers.untuned(testbed.broker());
        var proxiedReader = Consumers.untuned(proxy)) {
      var record = record(testbed.cluster.topics().createPartition());
      compare(table, "Produce", () -> direct.send(record).get(), () -> proxied.send(record).get());
      compare(
          table,
          "Send until `poll`",
          sendAndPoll(testbed, direct, directReader),
          sendAndPoll(testbed, direct, proxiedReader));
    }
  }

  /** A poll that returns records has sent the next fetch, so one waits when a record is sent. */
  private static Step sendAndPoll(
      Testbed testbed,
      KafkaProducer<byte[], byte[]> producer,
      KafkaConsumer<byte[], byte[]> consumer) {
    TopicPartition partition = testbed.cluster.topics().createPartition();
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
    table.compare(
        work, Cost.time(nanos.get(0).median()), "direct", Cost.time(nanos.get(1).median()));
  }

  private static double time(Step step) throws ExecutionException, InterruptedException {
    LockSupport.parkNanos(PAUSE_NANOS);
    long start = System.nanoTime();
    step.run();
    return (double) (System.nanoTime() - start);
  }

  private static KafkaProducer<byte[], byte[]> producer(Testbed testbed, String servers) {
    return testbed.cluster.producer(Map.of("bootstrap.servers", servers, "linger.ms", 0));
  }

  private static ProducerRecord<byte[], byte[]> record(TopicPartition partition) {
    byte[] value = Events.value(0, new SplittableRandom(1));
    return new ProducerRecord<>(partition.topic(), Events.key(0), value);
  }
}
