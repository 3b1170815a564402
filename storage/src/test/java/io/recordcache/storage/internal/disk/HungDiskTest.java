package io.recordcache.storage.internal.disk;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.internal.TimeLimited;
import io.recordcache.storage.internal.TimeLimitedStorage;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HungDiskTest {
  private static final Duration TIME_LIMIT = Duration.ofSeconds(1);

  private final SimulatedDirectory directory = new SimulatedDirectory();
  private final CompletableFuture<Void> answers = new CompletableFuture<>();
  private final TestLog log = new TestLog(0, 1);
  private TimeLimited disk;

  @BeforeEach
  void fill() {
    disk = new TimeLimitedStorage(directory.open(1 << 20), TIME_LIMIT);
    log.begin(disk).store(disk, 0, 100, 100);
  }

  @AfterEach
  void release() {
    answers.complete(null);
    disk.close();
  }

  @Test
  void aHungWriteFailsItsCallerAndLaterCallsUntilTheDiskAnswers() {
    long size = disk.stats().sizeInBytes();
    hangOn("write");

    assertThatThrownBy(() -> log.store(disk, 100, 200, 100)).hasMessageContaining("hangs");
    assertThat(disk.isHung()).isTrue();
    assertThatThrownBy(() -> log.load(disk, 0, 1)).isInstanceOf(UncheckedIOException.class);
    assertThatThrownBy(() -> disk.delete(log.key())).isInstanceOf(UncheckedIOException.class);
    assertThat(disk.stats().sizeInBytes()).isEqualTo(size);

    answers.complete(null);
    await(() -> !disk.isHung());
    assertThat(log.hits(disk, 0, 200)).isEqualTo(20);
  }

  @Test
  void aHungReadKeepsOnlyItsOwnThread() throws Exception {
    hangOn("read");
    FutureTask<Integer> read = new FutureTask<>(() -> log.hits(disk, 0, 10));
    Thread reader = new Thread(read);
    reader.start();

    await(disk::isHung);
    assertThat(disk.hungThreads()).containsExactly(reader);
    assertThatThrownBy(() -> log.load(disk, 50, 1)).isInstanceOf(UncheckedIOException.class);
    disk.close();

    answers.complete(null);
    reader.join();
    await(this::allFilesAreClosed);
  }

  @Test
  void aThreadThatOthersDependOnComesBackFromAHungRead() {
    hangOn("read");
    FutureTask<Integer> read = new FutureTask<>(() -> log.hits(disk, 0, 10));
    TimeLimited.newThread(read).start();
    assertThatThrownBy(() -> read.get(30, SECONDS)).hasCauseInstanceOf(UncheckedIOException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {"write", "list"})
  void closeReturnsThoughItIsTheFirstCallToHang(String operation) {
    hangOn(operation);
    disk.close();
    assertThatThrownBy(disk::partitions).isInstanceOf(IllegalStateException.class);

    answers.complete(null);
    await(this::allFilesAreClosed);
  }

  @Test
  void memoryInFrontOfAHungDiskGoesOnServingAndCloses() {
    try (RecordStorage tiered = RecordStorage.tiered(RecordStorage.inMemory(1 << 20), disk)) {
      hangOn("write");
      assertThat(log.store(tiered, 100, 200, 100)).isTrue();
      await(tiered::isHung);

      assertThat(log.store(tiered, 200, 300, 100)).isTrue();
      assertThat(log.hits(tiered, 100, 300)).isEqualTo(20);
    }
  }

  @Test
  void anIndexMayTakeLongerThanTheLimitWhileItsWritesReturn() {
    int writes = 30;
    boolean stored =
        disk.storeIndex(
            log.key(),
            writes,
            out -> {
              for (int i = 0; i < writes; i++) {
                LockSupport.parkNanos(TIME_LIMIT.toNanos() / 20);
                out.write(ByteBuffer.allocate(1));
              }
            });
    assertThat(stored).isTrue();
  }

  private void hangOn(String hanging) {
    directory.hook =
        (operation, name) -> {
          if (operation.equals(hanging)) {
            answers.join();
          }
        };
  }

  private boolean allFilesAreClosed() {
    synchronized (directory) {
      return directory.openFiles == 0;
    }
  }

  private static void await(BooleanSupplier condition) {
    while (!condition.getAsBoolean() && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(10_000_000);
    }
  }
}
