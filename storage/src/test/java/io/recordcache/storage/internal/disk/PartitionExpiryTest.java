package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.PartitionKey;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class PartitionExpiryTest {
  private final SimulatedDirectory directory = new SimulatedDirectory();

  @Test
  void anIdlePartitionIsForgottenOnlyIfItsTopicHasNoBatches() {
    TestLog filled = new TestLog(0, 1);
    TestLog sibling = new TestLog(1, 1);
    TestLog idle = new TestLog(new PartitionKey("cluster", "idle", new UUID(2, 2), 0), 1);
    TestLog busy = new TestLog(new PartitionKey("cluster", "busy", new UUID(3, 3), 0), 1);
    try (DiskStorage storage = directory.open(1 << 20)) {
      filled.begin(storage).store(storage, 0, 10, 100);
      sibling.begin(storage);
      idle.begin(storage);
      busy.begin(storage);
      for (int round = 0; round < PartitionExpiry.MAX_IDLE_ROUNDS; round++) {
        storage.keepHouse();
      }
      assertThat(storage.partitions()).hasSize(4);
      storage.writeState(busy.key(), busy.state(17));
      storage.keepHouse();
      assertThat(storage.readState(idle.key())).isNull();
    }
    try (DiskStorage storage = directory.open(1 << 20)) {
      assertThat(storage.partitions()).containsOnly(filled.key(), sibling.key(), busy.key());
      assertThat(filled.hits(storage, 0, 10)).isOne();
    }
  }

  @Test
  void partitionsWithoutBatchesAreBoundedByTheHeapHoweverLargeTheDisk() {
    DiskLimits limits = new DiskLimits(1L << 40, 640);
    try (DiskStorage storage = DiskStorage.open(directory, limits, Duration.ofDays(1))) {
      for (int partition = 0; partition < 300; partition++) {
        TestLog log = new TestLog(partition, 1).begin(storage);
        if (partition < 100) {
          log.store(storage, 0, 10, 100);
        }
      }
      storage.keepHouse();

      assertThat(storage.partitions()).hasSize(100 + (int) limits.maxEmptyPartitions());
      for (int partition = 0; partition < 100; partition++) {
        assertThat(new TestLog(partition, 1).hits(storage, 0, 10)).isOne();
      }
    }
  }
}
