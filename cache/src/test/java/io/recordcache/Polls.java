package io.recordcache;

import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.awaitility.core.ConditionFactory;

/** Drives consumers that are assigned one partition, and waits on the calling thread. */
final class Polls {
  private Polls() {}

  /** A wait with a limit that only a failing test reaches. */
  static ConditionFactory patiently() {
    return await()
        .atMost(Duration.ofMinutes(2))
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(5));
  }

  /**
   * Lets a promised limit, such as {@code maxStaleness}, pass. Only for tests of that limit: their
   * next call must be right at once, and waiting until it is would hide a late answer.
   */
  static void outlast(Duration limit) {
    repeatFor(limit, () -> {});
  }

  /** Repeats something that must hold, or must change nothing, for the whole of a time. */
  static void repeatFor(Duration time, Runnable step) {
    long start = System.nanoTime();
    if (!time.isZero()) {
      patiently()
          .until(
              () -> {
                step.run();
                return System.nanoTime() - start >= time.toNanos();
              });
    }
  }

  /** Assigns the partition at an offset, and returns the consumer. */
  static KafkaConsumer<byte[], byte[]> at(
      KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, long offset) {
    consumer.assign(List.of(partition));
    consumer.seek(partition, offset);
    return consumer;
  }

  /** What the consumer delivers until its position reaches an offset. */
  static List<RecordSnapshot> upTo(KafkaConsumer<byte[], byte[]> consumer, long offset) {
    List<RecordSnapshot> records = new ArrayList<>();
    upTo(consumer, offset, records);
    return records;
  }

  /** As {@link #upTo(KafkaConsumer, long)}, keeping what was delivered before any exception. */
  static void upTo(
      KafkaConsumer<byte[], byte[]> consumer, long offset, List<RecordSnapshot> delivered) {
    TopicPartition partition = consumer.assignment().iterator().next();
    patiently()
        .until(
            () -> {
              delivered.addAll(RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(20))));
              return consumer.position(partition) >= offset;
            });
  }
}
