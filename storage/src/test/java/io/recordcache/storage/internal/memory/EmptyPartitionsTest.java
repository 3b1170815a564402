package io.recordcache.storage.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.contract.RunBuilder;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class EmptyPartitionsTest {
  private static final PartitionState STATE = new PartitionState(1, new byte[0]);

  private long now;

  @Test
  void onlyAPartitionThatHasLongHadNoBatchesAndNoWritesIsForgotten() {
    try (MemoryStorage storage = new MemoryStorage(1 << 20, () -> now)) {
      for (int partition = 0; partition < 4; partition++) {
        storage.writeState(key(partition), STATE);
      }
      storage.store(key(1), 1, new RunBuilder(0, 1).batch(10, 100).build());
      storage.store(key(2), 1, new RunBuilder(0, 1).batch(10, 100).build());
      now += EmptyPartitions.MAX_IDLE_NANOS;
      storage.deleteBefore(key(2), 10);
      storage.writeState(key(3), STATE);
      assertThat(storage.partitions()).hasSize(4);

      now++;
      storage.writeState(key(4), STATE);

      assertThat(storage.partitions()).containsOnly(key(1), key(2), key(3), key(4));
    }
  }

  private static PartitionKey key(int partition) {
    return new PartitionKey("c", "t", new UUID(1, 1), partition);
  }
}
