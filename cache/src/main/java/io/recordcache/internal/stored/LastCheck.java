package io.recordcache.internal.stored;

import io.recordcache.internal.log.Fetched;
import java.nio.ByteBuffer;

/**
 * The last finding that the cleaner had erased nothing of a partition's stored runs, and what to
 * look at next time.
 *
 * <pre>
 * from, to, sentinel int64, sentinelStamped int8, tombstone, horizonMs int64, replica int32,
 * gapsEnd, gapsSinceMs int64, gapsReplica int32, searchedAtMs, checkedAtMs, highWatermark int64
 * </pre>
 *
 * @param from it says nothing of offsets below this
 * @param to a pass of the cleaner that ends by this offset changes nothing from {@code from} on,
 *     but for the {@code tombstone}
 * @param sentinel the offset of a record that any longer pass erases or stamps; {@link #NONE} if
 *     the log had no such record, and ended at {@code to}
 * @param sentinelStamped whether the sentinel's batch had a delete horizon already
 * @param tombstone the offset of the tombstone with the earliest delete horizon, or {@link #NONE}.
 *     Any pass after {@code horizonMs} erases it.
 * @param replica the copy of the log that was checked, as in {@link Fetched}
 * @param gapsEnd the end of the last searched run that had a gap, or 0
 * @param gapsSinceMs when the oldest searched run below {@code gapsEnd} was downloaded
 * @param gapsReplica the copy of the log that those runs came from, or {@link Fetched#UNKNOWN}
 * @param highWatermark the log's at {@code checkedAtMs}
 */
public record LastCheck(
    long from,
    long to,
    long sentinel,
    boolean sentinelStamped,
    long tombstone,
    long horizonMs,
    int replica,
    long gapsEnd,
    long gapsSinceMs,
    int gapsReplica,
    long searchedAtMs,
    long checkedAtMs,
    long highWatermark) {
  public static final long NONE = -1;
  static final int BYTES = 10 * Long.BYTES + 1 + 2 * Integer.BYTES;

  public boolean hasSentinel() {
    return sentinel != NONE;
  }

  /**
   * Whether it speaks for a stored offset. Among the gaps that the search passed, it does so only
   * for the runs that were searched. Others may hold what those lack: an older run that a crash or
   * an eviction has brought back, a newer one, or one from a replica that was cleaned less, which
   * may have been on its way during the search.
   */
  public boolean covers(long offset, long fetchedAtMs, int fetchedFrom) {
    boolean searched =
        gapsSinceMs <= fetchedAtMs
            && fetchedAtMs <= searchedAtMs
            && (fetchedFrom == gapsReplica
                || fetchedFrom == Fetched.UNKNOWN
                || gapsReplica == Fetched.UNKNOWN);
    return offset >= from && (offset >= gapsEnd || searched);
  }

  /** The same finding, made again. */
  public LastCheck repeatedAt(long atMs, long high) {
    return new LastCheck(
        from,
        to,
        sentinel,
        sentinelStamped,
        tombstone,
        horizonMs,
        replica,
        gapsEnd,
        gapsSinceMs,
        gapsReplica,
        searchedAtMs,
        atMs,
        high);
  }

  void encode(ByteBuffer out) {
    out.putLong(from).putLong(to).putLong(sentinel).put((byte) (sentinelStamped ? 1 : 0));
    out.putLong(tombstone).putLong(horizonMs).putInt(replica);
    out.putLong(gapsEnd).putLong(gapsSinceMs).putInt(gapsReplica);
    out.putLong(searchedAtMs).putLong(checkedAtMs).putLong(highWatermark);
  }

  static LastCheck decode(ByteBuffer in) {
    return new LastCheck(
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.get() != 0,
        in.getLong(),
        in.getLong(),
        in.getInt(),
        in.getLong(),
        in.getLong(),
        in.getInt(),
        in.getLong(),
        in.getLong(),
        in.getLong());
  }
}
