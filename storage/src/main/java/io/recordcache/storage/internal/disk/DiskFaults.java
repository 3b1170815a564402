package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts the faults that a storage hides from its callers, and warns of them once a minute. */
final class DiskFaults {
  private static final Logger LOG = LoggerFactory.getLogger(DiskStorage.class);
  private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final Directory directory;
  private final AtomicLong count = new AtomicLong();
  private final AtomicLong nextWarning = new AtomicLong(System.nanoTime());

  interface Operation {
    void run() throws IOException;
  }

  DiskFaults(Directory directory) {
    this.directory = directory;
  }

  void report(String what, Exception cause) {
    report(what + ": " + cause);
  }

  void report(String what) {
    long total = count.incrementAndGet();
    long now = System.nanoTime();
    long next = nextWarning.get();
    if (now - next >= 0 && nextWarning.compareAndSet(next, now + QUIET_NANOS)) {
      LOG.warn("Storage fault {} in {}: {}", total, directory, what);
    } else {
      LOG.debug("Storage fault {} in {}: {}", total, directory, what);
    }
  }

  /** Reports a failure of the operation instead of throwing it. */
  void attempt(String failure, Operation operation) {
    try {
      operation.run();
    } catch (IOException e) {
      report(failure, e);
    }
  }

  void close(@Nullable Closeable file) {
    if (file != null) {
      attempt("cannot close a file", file::close);
    }
  }

  long count() {
    return count.get();
  }
}
