package io.recordcache.storage;

import static io.recordcache.storage.Run.PAGES_FROM;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.contract.RunBuilder;
import java.nio.file.Path;
import java.util.UUID;
import java.util.stream.LongStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PageEvictionTest {
  private static final PartitionKey KEY = new PartitionKey("cluster", "orders", new UUID(1, 1), 0);
  private static final int LIMIT = 1 << 20;

  /** Three quarters of the limit. */
  private static final int RUNS = 192;

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk", "reopened"})
  void pagesTakeOnlyFreeRoomAndLeaveItOldestFirstHoweverOftenTheyAreRead(String kind) {
    RecordStorage storage = open(kind);
    storage.writeState(KEY, new PartitionState(1, new byte[0]));
    for (int n = 0; n < RUNS / 2; n++) {
      storage.store(KEY, 1, run(n));
    }
    int pages = 0;
    while (storage.store(KEY, 1, run(PAGES_FROM + pages))) {
      pages++;
    }
    assertThat(storage.stats().evictions()).isZero();
    if (kind.equals("reopened")) {
      storage.close();
      storage = open(kind);
    }

    try (RecordStorage full = storage) {
      for (int n = RUNS / 2; n < RUNS; n++) {
        LongStream.range(0, pages).forEach(page -> full.load(KEY, 1, PAGES_FROM + page, 1));
        assertThat(full.store(KEY, 1, run(n))).isTrue();
      }
      assertThat(LongStream.range(0, RUNS)).allMatch(n -> full.load(KEY, 1, n, 1) != null);
      assertThat(
              LongStream.range(0, pages)
                  .mapToObj(n -> full.load(KEY, 1, PAGES_FROM + n, 1) != null))
          .startsWith(false)
          .endsWith(true)
          .isSorted();
      assertThat(full.stats().sizeInBytes()).isLessThanOrEqualTo(LIMIT);
    }
  }

  private RecordStorage open(String kind) {
    return kind.equals("memory")
        ? RecordStorage.inMemory(LIMIT)
        : RecordStorage.onDisk(directory, LIMIT);
  }

  private static Run run(long offset) {
    return new RunBuilder(offset, 1).batch(1, 4096).build();
  }
}
