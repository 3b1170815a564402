package io.recordcache.storage;

import io.recordcache.storage.contract.RecordStorageContract;
import java.nio.file.Path;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.io.TempDir;

class TieredStorageContractTest {
  @Nested
  class OverADisk extends RecordStorageContract {
    @TempDir Path directory;

    @Override
    protected RecordStorage newStorage() {
      return RecordStorage.tiered(
          RecordStorage.inMemory(16_384), RecordStorage.onDisk(directory, 256 << 20));
    }
  }

  @Nested
  class WithRoomInBothTiers extends RecordStorageContract {
    @Override
    protected RecordStorage newStorage() {
      return RecordStorage.tiered(RecordStorage.inMemory(64 << 20), new SortedMapStorage());
    }
  }

  /** Most loads then come from the queue or the large tier, and promotions race with stores. */
  @Nested
  class WithATinyFastTier extends RecordStorageContract {
    @Override
    protected RecordStorage newStorage() {
      return RecordStorage.tiered(RecordStorage.inMemory(8192), RecordStorage.inMemory(64 << 20));
    }
  }
}
