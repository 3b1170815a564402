package io.recordcache.storage.internal.disk;

import static io.recordcache.storage.Run.PAGES_FROM;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RoomForPagesTest {
  private static final long LIMIT = 256 << 10;

  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final TestLog replayed = new TestLog(0, 1);
  private final TestLog paged = new TestLog(1, 1);
  private final TestLog unused = new TestLog(2, 1);

  @Test
  void lookupsWithoutPagesFreeOnlyBatchesThatADayHasNotUsed() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      replayed.begin(storage).store(storage, 0, 300, 1000);
      paged.begin(storage).store(storage, 0, 300, 1000);
      paged.store(storage, PAGES_FROM, PAGES_FROM + 300, 100);
      unused.begin(storage).store(storage, 0, 1700, 1000);
      assertThat(storage.stats().sizeInBytes()).isGreaterThan(LIMIT / 8 * 7);
      keepHouse(storage, RoomForPages.UNUSED_ROUNDS / 2, 0);
      keepHouse(storage, 20, RoomForPages.MIN_MISSES);
      assertThat(storage.stats().evictions()).as("half a day").isZero();
    }
    try (DiskStorage storage = directory.open(LIMIT)) {
      replayed.hits(storage, 0, 300);
      keepHouse(storage, RoomForPages.UNUSED_ROUNDS / 2, 0);
      keepHouse(storage, 20, 1);
      assertThat(storage.stats().evictions()).as("few lookups").isZero();

      keepHouse(storage, 64, RoomForPages.MIN_MISSES);

      assertThat(storage.stats().sizeInBytes()).isBetween(LIMIT / 4 * 3, LIMIT / 6 * 5);
      assertThat(replayed.hits(storage, 0, 300)).isEqualTo(30);
      assertThat(paged.hits(storage, 0, 300)).isEqualTo(30);
      assertThat(paged.hits(storage, PAGES_FROM, PAGES_FROM + 300)).isEqualTo(30);
    }
  }

  private void keepHouse(DiskStorage storage, int rounds, int missesInEach) {
    for (int round = 0; round < rounds; round++) {
      for (int miss = 0; miss < missesInEach; miss++) {
        assertThat(replayed.load(storage, PAGES_FROM, 1)).isNull();
      }
      storage.keepHouse();
    }
  }
}
