package io.recordcache.storage;

import io.recordcache.storage.contract.RecordStorageContract;
import org.junit.jupiter.api.Nested;

class TieredStorageContractTest {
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
