package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.junit.jupiter.api.Test;

/** Downloading ahead of need, and what is reported of it. */
class WarmTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.large();

  @Test
  void itStoresTheRangeUpToTheLogsEndAndReportsProgressOnTheCallingThread() {
    OffsetRange range = new OffsetRange(4000, log.end());
    List<WarmProgress> reports = new ArrayList<>();
    Thread caller = Thread.currentThread();
    try (RecordCache cache = Caches.on(relay).build()) {
      WarmResult result =
          cache.warm(
              log.partition,
              4000,
              Long.MAX_VALUE,
              progress -> {
                assertThat(Thread.currentThread()).isSameAs(caller);
                reports.add(progress);
              });

      assertThat(result.range()).isEqualTo(range);
      assertThat(result.missing()).isEmpty();
      assertThat(result.isComplete()).isTrue();
      assertThat(result.bytesDownloaded()).isEqualTo(log.size(100, 400));
      assertThat(reports).hasSizeGreaterThan(2).allMatch(each -> each.range().equals(range));
      assertThat(reports.stream().map(WarmProgress::position))
          .isSorted()
          .doesNotHaveDuplicates()
          .endsWith(log.end());
      assertThat(reports.stream().map(WarmProgress::bytesDownloaded))
          .isSorted()
          .endsWith(result.bytesDownloaded());
      assertThat(downloadedBy(() -> log.doors.check(cache, Door.READ, 4000, log.end()))).isZero();
      assertThat(cache.warm(log.partition, 4000, log.end()).bytesDownloaded()).isZero();
    }
  }

  @Test
  void itDownloadsOnlyWhatIsMissing() {
    try (RecordCache cache = Caches.on(relay).build()) {
      cache.warm(log.partition, 400, 3600);

      WarmResult result = cache.warm(log.partition, 0, 4000);

      assertThat(result.isComplete()).isTrue();
      assertThat(result.bytesDownloaded()).isBetween((long) log.size(0, 5), (long) log.size(0, 25));
    }
  }

  @Test
  void itDecodesNothing() {
    try (RecordCache cache = Caches.on(relay).maxBatchBytes(1).build()) {
      assertThat(cache.warm(log.partition, 0, 400).isComplete()).isTrue();
    }
  }

  @Test
  void itNamesWhatDidNotStayStored() {
    RecordStorage storage = RecordStorage.inMemory(4 << 20);
    try (RecordCache cache = Caches.on(relay).storage(storage).build()) {
      WarmResult result = cache.warm(log.partition, 0, log.end());

      assertThat(result.isComplete()).isFalse();
      assertThat(result.missing().stream().mapToLong(hole -> hole.to() - hole.from()).sum())
          .isBetween(log.end() * 7 / 10, log.end() - 1);
      assertThat(cache.stats().evictions()).isPositive();
      assertThat(cache.stats().sizeInBytes()).isLessThanOrEqualTo(4 << 20);
      relay.resetCounters();
      for (long offset = 0; offset < log.end(); offset += 40) {
        long each = offset;
        if (result.missing().stream().noneMatch(hole -> hole.contains(each))) {
          log.assertGets(cache, offset);
        }
      }
      assertThat(downloaded()).isZero();
    }
  }

  @Test
  void itDownloadsAgainWhatHasExpired() {
    SampleLog small = SampleLog.small();
    try (RecordCache cache = Caches.on(relay).maxAge(Duration.ofMillis(50)).build()) {
      cache.warm(small.partition, 0, small.end());

      eventually().until(() -> cache.warm(small.partition, 0, small.end()).bytesDownloaded() > 0);
    }
  }

  @Test
  void aListenerThatThrowsStopsItAndKeepsWhatCame() {
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThatThrownBy(
              () ->
                  cache.warm(
                      log.partition,
                      0,
                      log.end(),
                      progress -> {
                        throw new CancellationException();
                      }))
          .isInstanceOf(CancellationException.class);

      assertThat(downloadedBy(() -> log.assertGets(cache, 0))).isZero();
      assertThat(downloaded()).isLessThan(1 << 20);
    }
  }

  @Test
  void aRangeBelowTheLogsStartIsRefused() {
    SampleLog trimmed = SampleLog.write(2, 10, 10);
    kafka.topics().deleteRecordsBefore(trimmed.partition, 10);
    try (RecordCache cache = Caches.on(relay).build()) {
      assertThatThrownBy(() -> cache.warm(trimmed.partition, 9, 20))
          .isInstanceOf(OffsetOutOfRangeException.class);
    }
  }
}
