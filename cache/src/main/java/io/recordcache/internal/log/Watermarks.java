package io.recordcache.internal.log;

/** A partition's live bounds. */
public record Watermarks(long logStart, long lastStable, long high) {
  public static final Watermarks UNKNOWN = new Watermarks(-1, -1, -1);

  public boolean isKnown() {
    return high >= 0;
  }

  /** The offset after the last one that may be read. */
  public long end(boolean readCommitted) {
    return Math.max(logStart, readCommitted ? lastStable : high);
  }

  public boolean contains(long offset, boolean readCommitted) {
    return logStart <= offset && offset < end(readCommitted);
  }

  /** Merges two sightings under one leader, whose bounds only grow. */
  public Watermarks max(Watermarks other) {
    return new Watermarks(
        Math.max(logStart, other.logStart),
        Math.max(lastStable, other.lastStable),
        Math.max(high, other.high));
  }
}
