package io.recordcache.storage;

import io.recordcache.storage.contract.RecordStorageContract;

class MemoryStorageContractTest extends RecordStorageContract {
  @Override
  protected RecordStorage newStorage() {
    return RecordStorage.inMemory(64 << 20);
  }
}
