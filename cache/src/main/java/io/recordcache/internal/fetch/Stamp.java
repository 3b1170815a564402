package io.recordcache.internal.fetch;

/**
 * When a request was sent.
 *
 * @param ticket its place among all of a cache's requests, which orders it against the start of a
 *     call where a clock could only tie
 */
record Stamp(long ticket, long nanos, long wallMs) {

  /** Whether it is younger than a limit, or was sent after the call that began at {@code since}. */
  boolean isFresh(long nowNanos, long limitNanos, long since) {
    return nowNanos - nanos < limitNanos || ticket > since;
  }
}
