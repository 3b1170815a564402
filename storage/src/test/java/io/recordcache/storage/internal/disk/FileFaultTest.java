package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FileFaultTest {
  private static final long LIMIT = 1 << 20;

  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final TestLog log = new TestLog(0, 1);
  private final TestLog other = new TestLog(1, 1);

  @ParameterizedTest(name = "{0} in a row")
  @ValueSource(ints = {1, 2, 3, Integer.MAX_VALUE / 2})
  void failingTheNthOperationGivesRightBytesOrMisses(int failures) {
    Random random = TestLog.seededRandom();
    List<String> operations = new ArrayList<>();
    directory.hook = (operation, name) -> operations.add(operation);
    Workload faultless = new Workload(directory);
    faultless.run();
    assertThat(faultless.faultsNoticed).isZero();
    assertThat(operations).contains("rename", "sync", "delete", "read", "write", "lock", "list");

    int noticed = 0;
    for (int n = 0; n < operations.size(); n++) {
      int first = n;
      AtomicInteger count = new AtomicInteger();
      SimulatedDirectory faulty = new SimulatedDirectory();
      faulty.hook =
          (operation, name) -> {
            int number = count.getAndIncrement();
            if (number >= first && number < first + failures) {
              throw new IOException("injected at " + operation + " " + name);
            }
          };
      Workload workload = new Workload(faulty);
      try {
        workload.run();
        assertThat(faulty.peakBytes).isLessThanOrEqualTo(Workload.LIMIT);
        assertThat(faulty.openFiles).isZero();
        workload.checkRecovery(faulty.files());
        workload.checkRecovery(faulty.filesAfterPowerLoss(random));
      } catch (AssertionError e) {
        throw new AssertionError("failing operation " + n + ", " + operations.get(n), e);
      }
      noticed += workload.faultsNoticed > 0 ? 1 : 0;
    }
    // The rest strike during a close, after which the counter cannot be read.
    assertThat(noticed).isGreaterThan(operations.size() * 3 / 4);
  }

  @Test
  void powerLossAtAnyMomentGivesRightBytesOrMisses() {
    Random random = TestLog.seededRandom();
    Workload workload = new Workload(directory);
    int outcomes = Boolean.getBoolean("recordcache.soak") ? 100 : 6;
    AtomicInteger hits = new AtomicInteger();
    directory.hook =
        (operation, name) -> {
          for (int i = 0; i < outcomes; i++) {
            hits.addAndGet(workload.checkRecovery(directory.filesAfterPowerLoss(random)));
          }
        };
    workload.run();
    assertThat(workload.invalidated).hasSize(3);
    assertThat(hits).hasPositiveValue();
  }

  @Test
  void aDiskThatFillsAtAnyPointGivesRightBytesOrMisses() {
    Random random = TestLog.seededRandom();
    for (int capacity = 0; capacity < 20_000; capacity += 1 + capacity / 16) {
      SimulatedDirectory small = new SimulatedDirectory();
      small.capacity = capacity;
      Workload workload = new Workload(small);
      workload.run();
      assertThat(workload.faultsNoticed).as("faults with %d bytes", capacity).isPositive();
      assertThat(workload.invalidated).as("invalidations with %d bytes", capacity).hasSize(3);
      workload.checkRecovery(small.filesAfterPowerLoss(random));
    }
  }

  @Test
  void aFullDiskKeepsWhatItHasAndStoresAgainOnceThereIsSpace() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      log.begin(storage).store(storage, 0, 100, 100);
      other.begin(storage).store(storage, 0, 100, 100);
      directory.capacity = directory.totalBytes();

      assertThat(log.store(storage, 100, 200, 100)).isFalse();
      assertThat(storage.stats().errors()).isEqualTo(1);
      TestLog next = other.nextGeneration().begin(storage);
      try (DiskStorage afterKill = SimulatedDirectory.of(directory.files()).open(LIMIT)) {
        other.assertGone(afterKill);
        assertThat(log.hits(afterKill, 0, 200)).isEqualTo(10);
      }

      directory.capacity = Long.MAX_VALUE;
      assertThat(next.store(storage, 0, 100, 100)).isTrue();
      try (DiskStorage afterKill = SimulatedDirectory.of(directory.files()).open(LIMIT)) {
        assertThat(next.hits(afterKill, 0, 100)).isEqualTo(10);
      }
    }
  }

  @Test
  void aReadOnlyDirectoryServesWhatItHasAndCountsWhatItCannotStore() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      log.begin(storage).store(storage, 0, 100, 100);
    }
    directory.readOnly = true;
    try (DiskStorage storage = directory.open(LIMIT)) {
      long errors = storage.stats().errors();
      assertThat(log.store(storage, 100, 200, 100)).isFalse();
      assertThat(storage.stats().errors()).isGreaterThan(errors);
      assertThat(other.begin(storage).store(storage, 0, 10, 100)).isFalse();
      assertThat(storage.readState(other.key())).isEqualTo(other.state(16));
      assertThat(log.hits(storage, 0, 200)).isEqualTo(10);

      assertThatThrownBy(() -> storage.delete(log.key()))
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContaining("orders-0");
      assertThat(log.hits(storage, 0, 200)).isZero();
    }
  }

  @Test
  void anEmptyReadOnlyDirectoryKeepsStatesInMemory() {
    directory.readOnly = true;
    try (DiskStorage storage = directory.open(LIMIT)) {
      assertThat(log.begin(storage).store(storage, 0, 10, 100)).isFalse();
      TestLog next = log.nextGeneration().begin(storage);
      assertThat(storage.readState(log.key())).isEqualTo(next.state(16));
      assertThat(storage.stats().errors()).isPositive();
    }
  }

  @Test
  void aFullStorageThatTurnsReadOnlyDoesNotEvictItselfEmpty() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      log.begin(storage);
      for (int from = 0; from < 12_000; from += 100) {
        log.store(storage, from, from + 100, 1000);
      }
      int before = log.hits(storage, 0, 12_000);
      directory.readOnly = true;
      for (int from = 12_000; from < 24_000; from += 100) {
        assertThat(log.store(storage, from, from + 100, 1000)).isFalse();
      }
      assertThat(log.hits(storage, 0, 12_000)).isGreaterThan(before * 9 / 10);

      directory.readOnly = false;
      assertThat(log.store(storage, 24_000, 25_000, 1000)).isTrue();
      assertThat(directory.peakBytes).isLessThanOrEqualTo(LIMIT);
    }
  }

  @Test
  void repeatingAFailedInvalidationSucceedsOnlyOnceItIsDurable() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      log.begin(storage).store(storage, 0, 100, 100);
      other.begin(storage).store(storage, 0, 100, 100);
      directory.readOnly = true;
      for (int i = 0; i < 2; i++) {
        assertThatThrownBy(() -> log.nextGeneration().begin(storage))
            .isInstanceOf(UncheckedIOException.class);
      }
      directory.readOnly = false;
      log.nextGeneration().begin(storage);
      Random random = TestLog.seededRandom();
      for (int i = 0; i < 50; i++) {
        try (DiskStorage after =
            SimulatedDirectory.of(directory.filesAfterPowerLoss(random)).open(LIMIT)) {
          log.assertGone(after);
        }
      }
    }
  }

  @Test
  void aManifestThatCannotBeReadLosesNothing() {
    try (DiskStorage storage = directory.open(LIMIT)) {
      log.begin(storage).store(storage, 0, 100, 100);
    }
    directory.hook =
        (operation, name) -> {
          if (operation.equals("read") && name.equals(FileNames.MANIFEST)) {
            throw new IOException("Input/output error");
          }
        };
    try (DiskStorage storage = directory.open(LIMIT)) {
      assertThat(log.hits(storage, 0, 100)).isZero();
      assertThatThrownBy(storage::partitions).isInstanceOf(UncheckedIOException.class);
      assertThatThrownBy(() -> storage.delete(log.key())).isInstanceOf(UncheckedIOException.class);
    }
    directory.hook = (operation, name) -> {};
    try (DiskStorage storage = directory.open(LIMIT)) {
      assertThat(log.hits(storage, 0, 100)).isEqualTo(10);
    }
  }

  @Test
  void stoppingBeforeARenameLeavesNothingBehindAndLosesNothing() {
    List<Map<String, byte[]>> stops = new ArrayList<>();
    try (DiskStorage storage = directory.open(Workload.LIMIT)) {
      log.begin(storage);
      for (int from = 0; from < 1000; from += 10) {
        log.store(storage, from, from + 10, 500);
      }
      directory.hook =
          (operation, name) -> {
            if (operation.equals("rename")) {
              stops.add(directory.files());
            }
          };
      for (int i = 0; stops.isEmpty(); i++) {
        storage.writeState(log.key(), log.state(100 + i % 2));
        storage.keepHouse();
      }
    }
    assertThat(stops.get(0)).containsKey(FileNames.NEW_MANIFEST);
    SimulatedDirectory stopped = SimulatedDirectory.of(stops.get(0));
    assertThat(stopped.totalBytes()).isLessThanOrEqualTo(Workload.LIMIT);
    try (DiskStorage storage = stopped.open(Workload.LIMIT)) {
      assertThat(stopped.files()).doesNotContainKey(FileNames.NEW_MANIFEST);
      assertThat(storage.stats().sizeInBytes()).isEqualTo(stopped.totalBytes());
      assertThat(log.hits(storage, 0, 1000)).isGreaterThan(40);
    }
  }
}
