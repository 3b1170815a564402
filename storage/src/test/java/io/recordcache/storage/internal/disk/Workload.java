package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A short life of a small storage that passes through every kind of file operation. */
final class Workload {
  static final long LIMIT = DiskLimits.MIN_BYTES;

  private static final int END = 600;

  private final SimulatedDirectory directory;
  private final List<TestLog> all = new ArrayList<>();

  /** The logs whose invalidation has returned. */
  final List<TestLog> invalidated = new ArrayList<>();

  /** The errors that were counted, and the invalidations that threw. */
  long faultsNoticed;

  Workload(SimulatedDirectory directory) {
    this.directory = directory;
  }

  void run() {
    TestLog a = new TestLog(0, 1);
    TestLog b = new TestLog(1, 1);
    TestLog c = new TestLog(2, 1);
    try (DiskStorage storage = directory.open(LIMIT)) {
      for (TestLog log : List.of(a, b, c)) {
        all.add(log.begin(storage));
      }
      for (int from = 0; from < 120; from += 40) {
        for (TestLog log : all) {
          log.store(storage, from, from + 40, 100);
        }
      }
      a.store(storage, 20, 60, 110);
      invalidate(storage, b, () -> all.add(b.nextGeneration().begin(storage)));
      b.nextGeneration().store(storage, 0, 30, 100);
      for (int i = 0; i < 4; i++) { // Enough to have the manifest rewritten.
        storage.writeState(a.key(), a.state(300 + i));
        storage.keepHouse();
      }
      invalidate(storage, c, () -> storage.delete(c.key()));
      check(storage);
      faultsNoticed += storage.stats().errors();
    }
    try (DiskStorage storage = directory.open(LIMIT)) {
      check(storage);
      a.begin(storage);
      for (int from = 0; from < END; from += 50) { // More than fits.
        a.store(storage, from, from + 50, 600);
      }
      storage.deleteBefore(a.key(), 100);
      invalidate(storage, a, () -> all.add(a.nextGeneration().begin(storage)));
      a.nextGeneration().store(storage, 0, 30, 100);
      check(storage);
      faultsNoticed += storage.stats().errors();
    }
  }

  private void invalidate(RecordStorage storage, TestLog log, Runnable invalidation) {
    try {
      invalidation.run();
      invalidated.add(log);
      while (storage.eraseSome()) {}
    } catch (UncheckedIOException e) {
      faultsNoticed++;
    }
    log.assertGone(storage);
  }

  /** No wrong byte, and nothing invalidated. Returns how many batches are there. */
  int check(RecordStorage storage) {
    invalidated.forEach(log -> log.assertGone(storage));
    return all.stream().mapToInt(log -> log.hits(storage, 0, END)).sum();
  }

  /** Checks files that this workload left, and that a storage over them is fully usable. */
  int checkRecovery(Map<String, byte[]> files) {
    SimulatedDirectory recovered = SimulatedDirectory.of(files);
    TestLog fresh = new TestLog(9, 1);
    int hits;
    try (DiskStorage storage = recovered.open(LIMIT)) {
      hits = check(storage);
      assertThat(fresh.begin(storage).store(storage, 0, 20, 100)).isTrue();
    }
    try (DiskStorage storage = recovered.open(LIMIT)) {
      check(storage);
      assertThat(fresh.hits(storage, 0, 20)).isEqualTo(2);
    }
    assertThat(recovered.totalBytes()).isLessThanOrEqualTo(LIMIT);
    return hits;
  }
}
