package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
import java.io.IOException;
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
  private static final int WARM_UP_RECORDS = 3000;
  private static final int TIMED_RECORDS = 500;

  /** Time for the consumer's next fetch to reach the broker and wait there. */
  private static final long PAUSE_NANOS = 2_000_000;

  private AddedLatency() {}

  private interface Step {
    void run() throws ExecutionException, InterruptedException;
  }

  static void measure(Testbed testbed)
      throws IOException, ExecutionException, InterruptedException {
    String proxy = testbed.nearProxy().bootstrapServers();
    try (var direct = producer(testbed, testbed.broker());
        var proxied = producer(testbed, proxy);
        var directReader = Consumers.untuned(testbed.broker());
        var proxiedReader = Consumers.untuned(proxy)) {
      var record = record(testbed.cluster.topics().createPartition());
      compare(
          "Median time of a produce",
          () -> direct.send(record).get(),
          () -> proxied.send(record).get());
      compare(
          "Median time from send to poll, at the live end",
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

  private static void compare(String work, Step direct, Step proxied)
      throws ExecutionException, InterruptedException {
    for (int i = 0; i < WARM_UP_RECORDS; i++) {
      direct.run();
      proxied.run();
    }
    double[] directNanos = new double[TIMED_RECORDS];
    double[] proxiedNanos = new double[TIMED_RECORDS];
    for (int i = 0; i < TIMED_RECORDS; i++) {
      directNanos[i] = time(direct);
      proxiedNanos[i] = time(proxied);
    }
    Report.added(work, Report.median(directNanos), Report.median(proxiedNanos));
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
