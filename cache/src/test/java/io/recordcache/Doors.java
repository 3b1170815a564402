package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Relay;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/**
 * A partition as a plain {@code KafkaConsumer} read it when this was made, and each way of reading
 * it through a cache. A cache that is passed in must have the same isolation level. Consumers go
 * through the cluster's first relay.
 */
public final class Doors {
  /** A way to read through a cache. */
  public enum Door {
    GET,
    READ,
    READ_BACKWARD,
    FETCH,
    CONSUMER
  }

  private final KafkaCluster kafka;
  private final TopicPartition partition;
  private final IsolationLevel isolation;
  private final List<RecordSnapshot> expected;
  private final long start;
  private final long end;

  /** Reads the reference. The partition must not change while this is in use. */
  public Doors(KafkaCluster kafka, TopicPartition partition, IsolationLevel isolation) {
    this.kafka = kafka;
    this.partition = partition;
    this.isolation = isolation;
    start = kafka.topics().startOffset(partition);
    end =
        isolation == IsolationLevel.READ_COMMITTED
            ? kafka.topics().lastStableOffset(partition)
            : kafka.topics().endOffset(partition);
    expected = kafka.records().read(partition, start, end, isolation);
  }

  /** What the plain consumer read. */
  public List<RecordSnapshot> expected() {
    return expected;
  }

  /** What the plain consumer read in {@code [from, to)}. */
  public List<RecordSnapshot> expected(long from, long to) {
    return within(expected, from, to);
  }

  /** Checks the whole log through every door in turn. */
  public void check(RecordCache cache) {
    check(cache, start, end);
  }

  /** Checks {@code [from, to)} through every door in turn. */
  public void check(RecordCache cache, long from, long to) {
    for (Door door : Door.values()) {
      check(cache, door, from, to);
    }
  }

  /** Checks the whole log through one door. */
  public void check(RecordCache cache, Door door) {
    check(cache, door, start, end);
  }

  /** Checks {@code [from, to)} through one door. */
  public void check(RecordCache cache, Door door, long from, long to) {
    assertThat(read(cache, door, from, to))
        .as("%s of %s [%d, %d) under %s", door, partition, from, to, isolation)
        .isEqualTo(expected(from, to));
  }

  /** As {@link #checkColdWarmAndReopened(Path, long, long)}, for the whole log. */
  public void checkColdWarmAndReopened(Path scratch) {
    checkColdWarmAndReopened(scratch, start, end);
  }

  /**
   * Checks {@code [from, to)} through each door: cold, then warm, then after its disk storage has
   * been reopened. The last two may download no record bytes. It resets the first relay.
   *
   * @param scratch a directory in which to make the storage's own
   */
  public void checkColdWarmAndReopened(Path scratch, long from, long to) {
    Relay relay = kafka.relay();
    relay.reset();
    Path directory = scratch.resolve(partition + "-" + isolation + "-" + from + "-" + to);
    for (Door door : Door.values()) {
      Path own = directory.resolve(door.name());
      try (RecordCache cache = open(own)) {
        check(cache, door, from, to);
        checkWithoutDownload(cache, door, from, to, "warm");
      }
      try (RecordCache cache = open(own)) {
        checkWithoutDownload(cache, door, from, to, "reopened");
      }
    }
  }

  /** The records of {@code [from, to)} as one door gives them, in ascending order. */
  public List<RecordSnapshot> read(RecordCache cache, Door door, long from, long to) {
    long limit = Math.min(to, end);
    return switch (door) {
      case GET ->
          LongStream.range(from, limit)
              .mapToObj(offset -> cache.get(partition, offset).map(RecordSnapshot::of))
              .flatMap(Optional::stream)
              .toList();
      case READ -> drain(cache.read(partition, from, to));
      case READ_BACKWARD -> readBackward(cache, from, to);
      case FETCH -> fetch(cache, from, limit);
      case CONSUMER -> consume(cache, from, limit);
    };
  }

  private RecordCache open(Path directory) {
    return Caches.on(kafka.relay(), isolation)
        .storage(RecordStorage.onDisk(directory, 256 << 20))
        .build();
  }

  private void checkWithoutDownload(RecordCache cache, Door door, long from, long to, String when) {
    long before = kafka.relay().traffic().recordBytes();
    check(cache, door, from, to);
    assertThat(kafka.relay().traffic().recordBytes() - before)
        .as("record bytes downloaded by %s of %s, %s", door, partition, when)
        .isZero();
  }

  private List<RecordSnapshot> readBackward(RecordCache cache, long from, long to) {
    List<RecordSnapshot> records = drain(cache.readBackward(partition, to));
    Collections.reverse(records);
    // Nothing is filtered at the top, so that a record past the bound shows.
    return within(records, from == start ? 0 : from, Long.MAX_VALUE);
  }

  private List<RecordSnapshot> fetch(RecordCache cache, long from, long to) {
    List<RecordSnapshot> records = new ArrayList<>();
    long[] position = {from};
    repeatUntil(
        () -> {
          if (position[0] < to) {
            FetchQuery query = FetchQuery.builder().add(partition, position[0]).build();
            FetchResult.Partition fetched = cache.fetch(query).partition(partition);
            records.addAll(drain(fetched.reader()));
            position[0] = fetched.nextOffset();
          }
          return position[0] >= to;
        });
    return within(records, 0, to);
  }

  private List<RecordSnapshot> consume(RecordCache cache, long from, long to) {
    Map<String, Object> settings = kafka.relay().clientConfig();
    settings.putAll(Caches.isolation(isolation));
    if (!kafka.isTiered()) {
      // It makes closing quick, but Kafka 3.7 would give up on tiered reads as soon.
      settings.put("fetch.max.wait.ms", "10");
    }
    settings.put("auto.offset.reset", "none");
    List<RecordSnapshot> records = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, from);
      repeatUntil(
          () -> {
            records.addAll(RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(20))));
            return consumer.position(partition) >= to;
          });
    }
    return within(records, 0, to);
  }

  private static void repeatUntil(Callable<Boolean> step) {
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInSameThread()
        .pollInterval(Duration.ZERO)
        .until(step);
  }

  private static List<RecordSnapshot> within(List<RecordSnapshot> records, long from, long to) {
    return records.stream().filter(each -> from <= each.offset() && each.offset() < to).toList();
  }
}
