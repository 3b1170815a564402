package io.recordcache.proxy.internal.server;

import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.EventExecutorGroup;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Notices an event loop that has stopped running its tasks. Thread-safe. */
final class LoopHeartbeats {
  /** A loop can be busy for seconds with a burst of TLS handshakes. */
  static final long LIMIT_SECONDS = 30;

  private final List<AtomicLong> lastBeatNanos = new ArrayList<>();
  private final LongSupplier nanoClock;

  LoopHeartbeats(EventExecutorGroup loops, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    for (EventExecutor loop : loops) {
      AtomicLong last = new AtomicLong(nanoClock.getAsLong());
      lastBeatNanos.add(last);
      var unused =
          loop.scheduleWithFixedDelay(
              () -> last.set(nanoClock.getAsLong()), 1, 1, TimeUnit.SECONDS);
    }
  }

  /** A sentence about the loop that hangs, or null if none does. */
  @Nullable String problem() {
    long now = nanoClock.getAsLong();
    long nanos = lastBeatNanos.stream().mapToLong(last -> now - last.get()).max().orElse(0);
    long seconds = TimeUnit.NANOSECONDS.toSeconds(nanos);
    return seconds < LIMIT_SECONDS ? null : "An event loop has hung for " + seconds + " s";
  }
}
