package io.recordcache.storage.internal.tiered;

import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts what went wrong out of a caller's sight, and warns of the first of each kind. */
final class TierFaults {
  private static final Logger LOG = LoggerFactory.getLogger(TieredStorage.class);

  private final AtomicLong failures = new AtomicLong();
  private final AtomicLong overflows = new AtomicLong();

  void failed(Throwable cause) {
    if (failures.getAndIncrement() == 0) {
      LOG.warn("A storage tier failed. Further failures are logged at debug.", cause);
    } else {
      LOG.debug("A storage tier failed.", cause);
    }
  }

  void overflowed() {
    if (overflows.getAndIncrement() == 0) {
      LOG.warn("The large storage tier is not keeping up, so some runs will not be written to it.");
    }
  }

  long count() {
    return failures.get() + overflows.get();
  }
}
