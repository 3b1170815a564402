package io.recordcache.internal.read;

import io.recordcache.internal.transport.Environment;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * The time that one call of a reader's {@code next} may take. It counts from the call's first look
 * at it, so a call that has its record at hand reads no clock. One thread.
 */
public final class CallTimeout {
  /** Ends a call whose time is up. The next call goes on from the same place. */
  public static final class TimeIsUp extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public TimeIsUp() {
      super(null, null, false, false);
    }
  }

  private final Environment environment;
  private long timeoutNanos = Long.MAX_VALUE;
  private boolean started;
  private long startNanos;
  private boolean checked;

  public CallTimeout(Environment environment) {
    this.environment = environment;
  }

  /** Begins a call without a limit. */
  public void begin() {
    timeoutNanos = Long.MAX_VALUE;
    started = false;
    checked = false;
  }

  public void begin(Duration timeout) {
    if (timeout.isNegative()) {
      throw new IllegalArgumentException("timeout must not be negative: " + timeout);
    }
    timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
    started = false;
    checked = false;
  }

  /** What is left of the time, or {@code Long.MAX_VALUE} if there is no limit. */
  public long leftNanos() {
    if (timeoutNanos == Long.MAX_VALUE) {
      return timeoutNanos;
    }
    long now = environment.nanoTime();
    startNanos = started ? startNanos : now;
    started = true;
    return timeoutNanos - (now - startNanos);
  }

  /** Throws if the time is up, but not at a call's first check: every call makes some progress. */
  public void check() {
    if (leftNanos() <= 0 && checked) {
      throw new TimeIsUp();
    }
    checked = true;
  }
}
