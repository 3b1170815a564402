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

  /** Under {@code tiered} nobody would learn that a tier has declined it. */
  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk"})
  void pagesThatAreReplacedGoThoughTheirSuccessorHasNoRoom(String kind) {
    try (RecordStorage storage = open(kind)) {
      storage.writeState(KEY, new PartitionState(1, new byte[0]));
      LongStream.range(0, RUNS).forEach(n -> storage.store(KEY, 1, run(n)));
      long last = PAGES_FROM;
      while (storage.store(KEY, 1, run(last + 1))) {
        last++;
      }
      Run successor = new RunBuilder(last, 2).batch(1, 100_000).build();
      storage.store(KEY, 1, successor);

      Run found = storage.load(KEY, 1, last, 1);
      assertThat(found == null || found.length() == successor.length()).isTrue();
      assertThat(LongStream.range(0, RUNS)).allMatch(n -> storage.load(KEY, 1, n, 1) != null);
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
