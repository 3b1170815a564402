package io.recordcache.internal.log;

/**
 * When, from where and in which read some batches were downloaded. These facts decide whether
 * batches of a compacted log that were downloaded apart may be served together.
 *
 * @param atMs when the request was sent, in milliseconds since the epoch
 * @param readSinceMs when the read began that they were downloaded for. A read is taken to be
 *     shorter than {@code delete.retention.ms}, so none of their gaps is a tombstone whose key
 *     still had its value at this time. {@link #UNKNOWN} for batches stored by releases before
 *     0.3.0.
 * @param highWatermark the log's when they were downloaded, or a lower offset
 * @param replica see {@link #replica(int, int)}; or {@link #UNKNOWN}
 * @param mayHaveGap false if they are known to hold a record for every offset
 */
public record Fetched(
    long atMs, long readSinceMs, long highWatermark, int replica, boolean mayHaveGap) {
  public static final int UNKNOWN = -1;

  /**
   * Names one copy of a log. Every replica is cleaned on its own, and a broker may have been given
   * a new copy by the time that it leads again, so the leader epoch counts too.
   */
  public static int replica(int broker, int leaderEpoch) {
    return (leaderEpoch * 65_599 + broker) & Integer.MAX_VALUE;
  }
}
