package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;

/**
 * Writes numbered records for a few keys of each partition, and watches them being handled. A key
 * may go back, since delivery is at least once, but never skips and never runs twice at a time.
 */
final class KeyOrder implements AutoCloseable {
  private static final int KEYS = 7;

  private final Group group;
  private final int partitions;
  private final KafkaProducer<byte[], byte[]> producer;
  private final Map<String, Integer> last = new ConcurrentHashMap<>();
  private final Set<String> inHand = ConcurrentHashMap.newKeySet();
  private final Queue<String> violations = new ConcurrentLinkedQueue<>();

  /** The seed fixes the sequence of choices, but not which thread draws which. */
  private final Random random = new Random(Seeds.forTest(getClass()));

  private int written;

  KeyOrder(Group group, int partitions) {
    this.group = group;
    this.partitions = partitions;
    this.producer = group.cluster.producer(Map.of());
  }

  /** Writes the next record of every key. */
  void write() {
    for (int n = 0; n < partitions * KEYS; n++) {
      var unused =
          producer.send(
              Records.of(group.partition(n % partitions), "key-" + n, Integer.toString(written)));
    }
    written++;
  }

  /** How many records each partition has been sent. */
  long endOffset() {
    return (long) written * KEYS;
  }

  /** Handles records, and now and then marks one, fails, stops early or asks for a collapse. */
  void handle(VirtualPartition<String, String> partition) throws IOException {

    for (ConsumerRecord<String, String> record : partition.records()) {
      if (partition.failing() && random.nextBoolean()) {
        return;
      }
      observe(record);
      switch (random.nextInt(200)) {
        case 0, 1 -> throw new IOException("injected");
        case 2 -> partition.collapseUntil(record.offset() + 30);
        case 3, 4 -> partition.markAsConsumedSync(record);
        default -> {
          if (random.nextBoolean()) {
            partition.markAsConsumed(record);
          }
        }
      }
    }
  }

  private void observe(ConsumerRecord<String, String> record) {
    if (!inHand.add(record.key())) {
      violations.add(record.key() + " ran twice at a time");
    }
    int number = Integer.parseInt(record.value());
    int previous = Objects.requireNonNullElse(last.put(record.key(), number), -1);
    if (number > previous + 1) {
      violations.add(record.key() + " went from " + previous + " to " + number);
    }
    LockSupport.parkNanos(100_000);
    inHand.remove(record.key());
  }

  /** Waits until all that was written is committed, and checks how it was handled. */
  void assertAllHandledInOrder() {
    for (int number = 0; number < partitions; number++) {
      TopicPartition partition = group.partition(number);
      Group.await().until(() -> group.committed(partition) == endOffset());
    }
    assertThat(violations).isEmpty();
    assertThat(last.values()).hasSize(partitions * KEYS).containsOnly(written - 1);
  }

  @Override
  public void close() {
    producer.close();
  }
}
