package io.recordcache.pipeline.internal.support;

/** A delay that doubles with each failure in a row. Not thread-safe. */
public final class Backoff {
  private final long firstNanos;
  private final long maxNanos;
  private long nextNanos;
  private long dueAt;
  private boolean waiting;

  public Backoff(long firstNanos, long maxNanos) {
    this.firstNanos = firstNanos;
    this.maxNanos = maxNanos;
    this.nextNanos = firstNanos;
  }

  public void failed(long now) {
    waiting = true;
    dueAt = now + nextNanos;
    nextNanos = Math.min(maxNanos, nextNanos * 2);
  }

  public void reset() {
    waiting = false;
    nextNanos = firstNanos;
  }

  public boolean isDue(long now) {
    return !waiting || now - dueAt >= 0;
  }
}
