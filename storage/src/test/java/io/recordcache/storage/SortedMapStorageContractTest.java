package io.recordcache.storage;

import io.recordcache.storage.contract.RecordStorageContract;

class SortedMapStorageContractTest extends RecordStorageContract {
  @Override
  protected RecordStorage newStorage() {
    return new SortedMapStorage();
  }
}
