package io.recordcache.storage.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Opens a storage for each test of the contract, and checks it against a model. */
abstract class StorageUnderTest {
  static final UUID TOPIC_ID = new UUID(1, 2);
  static final PartitionKey KEY = new PartitionKey("cluster", "orders", TOPIC_ID, 0);
  static final PartitionKey OTHER = new PartitionKey("cluster", "orders", TOPIC_ID, 1);
  static final long GENERATION = 7;

  RecordStorage storage;
  PartitionModel model = new PartitionModel();

  /** A new, empty storage with room for at least 64 MiB. The suite closes it. */
  protected abstract RecordStorage newStorage() throws Exception;

  @BeforeEach
  final void openStorageUnderTest() throws Exception {
    storage = newStorage();
    storage.writeState(KEY, state(GENERATION));
  }

  @AfterEach
  final void closeStorageUnderTest() {
    if (storage != null) {
      storage.close();
    }
  }

  void store(Run run) {
    assertThat(storage.store(KEY, GENERATION, run)).as("stored %s", run).isTrue();
    model.store(run);
  }

  Run load(long offset, int maxBytes) {
    Run loaded = storage.load(KEY, GENERATION, offset, maxBytes);
    model.checkLoad(offset, loaded);
    return loaded;
  }

  void checkLoads(long from, long to) {
    for (long offset = from; offset < to; offset++) {
      for (int maxBytes : new int[] {1, 250, Integer.MAX_VALUE}) {
        load(offset, maxBytes);
        loadIntoUsedArray(offset, maxBytes);
      }
    }
  }

  /** Lends an array that is too long and has other bytes in it, and overwrites it afterwards. */
  private void loadIntoUsedArray(long offset, int maxBytes) {
    List<byte[]> lent = new ArrayList<>();
    IntFunction<byte[]> arrays =
        length -> {
          byte[] array = new byte[length + 100];
          Arrays.fill(array, (byte) 1);
          lent.add(array);
          return array;
        };
    model.checkLoad(offset, storage.load(KEY, GENERATION, offset, maxBytes, arrays));
    lent.forEach(array -> Arrays.fill(array, (byte) 2));
  }

  /** Batches of ten offsets and 100 bytes. */
  static Run run(long from, long to, long version) {
    return new RunBuilder(from, version).batches((int) (to - from) / 10, 10, 100).build();
  }

  static long version(Run run) {
    assertThat(run).isNotNull();
    return ByteBuffer.wrap(run.metadata()).getLong();
  }

  static PartitionState state(long generation) {
    return new PartitionState(generation, new byte[] {1, 2, 3});
  }
}
