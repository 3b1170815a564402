package io.recordcache.proxy.internal.limits;

import java.util.concurrent.atomic.AtomicInteger;

/** A count with a limit. Thread-safe. */
public final class Slots {
  private final int limit;
  private final AtomicInteger used = new AtomicInteger();

  public Slots(int limit) {
    this.limit = limit;
  }

  public int limit() {
    return limit;
  }

  public int used() {
    return used.get();
  }

  /** Takes all of them or none. A negative count gives some back, and always succeeds. */
  public boolean tryTake(int count) {
    return used.getAndUpdate(now -> now + count <= limit ? now + count : now) + count <= limit;
  }

  public void giveBack(int count) {
    used.addAndGet(-count);
  }
}
