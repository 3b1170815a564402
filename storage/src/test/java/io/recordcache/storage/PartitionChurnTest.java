package io.recordcache.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.contract.RunBuilder;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What partitions cost that come and go, or that hold no batches. */
class PartitionChurnTest {
  private static final int LIMIT = 64 << 10;
  private static final PartitionState STATE = new PartitionState(1, new byte[80]);

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk", "tiered"})
  void theLimitHoldsAndNewPartitionsStillGetHits(String kind) {
    try (RecordStorage storage = open(kind)) {
      for (int topic = 0; topic < 300; topic++) {
        fill(storage, key(topic), 1000);
        assertThat(storage.stats().sizeInBytes()).isLessThanOrEqualTo(storage.stats().maxBytes());
      }
      // A full storage admits what is asked for again and again.
      patiently(() -> fill(storage, key(300), 1000) && holds(storage, key(300)));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk", "tiered"})
  void partitionsWithoutBatchesDoNotDisplaceThoseWithSome(String kind) {
    try (RecordStorage storage = open(kind)) {
      for (int topic = 0; topic < 40; topic++) {
        fill(storage, key(topic), 100);
      }
      for (int topic = 40; topic < 340; topic++) {
        storage.writeState(key(topic), STATE);
      }
      for (int topic = 0; topic < 40; topic++) {
        assertThat(holds(storage, key(topic))).as("topic %d", topic).isTrue();
      }
      assertThat(storage.stats().sizeInBytes()).isLessThanOrEqualTo(storage.stats().maxBytes());
    }
  }

  /** Each shares its segment with a partition that stays. */
  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk", "tiered"})
  void nothingRefersToADeletedPartition(String kind) {
    try (RecordStorage storage = open(kind)) {
      fill(storage, key(0), 100);
      List<WeakReference<PartitionKey>> keys = new ArrayList<>();
      for (int topic = 1; topic <= 3; topic++) {
        keys.add(fillAndDelete(storage, key(topic)));
      }
      patiently(() -> reachable(keys) == 0);
      assertThat(holds(storage, key(0))).isTrue();
    }
  }

  @Test
  void tiersLetGoOfPartitionsThatBothHaveForgotten() {
    try (RecordStorage storage =
        RecordStorage.tiered(RecordStorage.inMemory(LIMIT), RecordStorage.inMemory(LIMIT))) {
      List<WeakReference<PartitionKey>> keys = new ArrayList<>();
      patiently(
          () -> {
            for (int i = 0; i < 2000; i++) {
              PartitionKey key = key(keys.size());
              storage.writeState(key, STATE);
              keys.add(new WeakReference<>(key));
            }
            return reachable(keys.subList(0, 1000)) == 0;
          });
    }
  }

  @Test
  void aPartitionThatOnlyTheFastTierForgotIsServedAndPromotedAgain() {
    RecordStorage fast = RecordStorage.inMemory(LIMIT);
    RecordStorage large = RecordStorage.inMemory(LIMIT);
    try (RecordStorage storage = RecordStorage.tiered(fast, large)) {
      fill(storage, key(0), 100);
      patiently(() -> holds(large, key(0)));
      fast.delete(key(0));
      patiently(() -> holds(storage, key(0)) && holds(fast, key(0)));

      fast.delete(key(0));
      assertThat(fill(storage, key(0), 100)).isTrue();
      assertThat(holds(fast, key(0))).isTrue();
    }
  }

  @Test
  void aStateLargerThanTheLimitIsNotKept() {
    try (RecordStorage storage = RecordStorage.inMemory(100)) {
      storage.writeState(key(0), STATE);
      assertThat(storage.stats().sizeInBytes()).isZero();
    }
  }

  private RecordStorage open(String kind) {
    return switch (kind) {
      case "memory" -> RecordStorage.inMemory(LIMIT);
      case "disk" -> RecordStorage.onDisk(directory, LIMIT);
      default -> RecordStorage.tiered(open("memory"), open("disk"));
    };
  }

  private static PartitionKey key(int topic) {
    return new PartitionKey("cluster", "topic-" + topic, new UUID(1, topic), 0);
  }

  private static boolean fill(RecordStorage storage, PartitionKey key, int bytes) {
    storage.writeState(key, STATE);
    return storage.store(key, 1, new RunBuilder(0, 1).batch(10, bytes).build());
  }

  private static WeakReference<PartitionKey> fillAndDelete(
      RecordStorage storage, PartitionKey key) {
    fill(storage, key, 100);
    storage.delete(key);
    return new WeakReference<>(key);
  }

  private static boolean holds(RecordStorage storage, PartitionKey key) {
    return storage.load(key, 1, 5, 1) != null;
  }

  private static long reachable(List<WeakReference<PartitionKey>> keys) {
    System.gc();
    return keys.stream().filter(key -> !key.refersTo(null)).count();
  }

  private static void patiently(Callable<Boolean> condition) {
    await()
        .atMost(Duration.ofSeconds(30))
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(10))
        .until(condition);
  }
}
