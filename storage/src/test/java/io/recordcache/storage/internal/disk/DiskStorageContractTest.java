package io.recordcache.storage.internal.disk;

import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.contract.RecordStorageContract;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

class DiskStorageContractTest extends RecordStorageContract {
  @TempDir Path directory;

  @Override
  protected RecordStorage newStorage() {
    return RecordStorage.onDisk(directory, 80 << 20);
  }
}
