package io.recordcache.internal.stored;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionState;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * What the cache keeps in a partition's state record. It may lag behind the runs after a crash.
 *
 * <pre>
 * version int8 = 1, logStart int64, lastStable int64, high int64,
 * highestClaim (epoch int32, or -1 for none; endOffset int64), writtenAtMs int64,
 * compactedAtMs int64, partitionCount int32, bootstrapServers (UTF-8, to the end)
 * </pre>
 *
 * @param watermarks the last known bounds, for use offline
 * @param highestClaim the highest claim of any run
 * @param compactedAtMs when the topic was last seen to be compacted, or 0
 * @param partitionCount how many partitions the topic had, or 0
 */
public record PartitionNotes(
    Watermarks watermarks,
    @Nullable EpochEnd highestClaim,
    long writtenAtMs,
    long compactedAtMs,
    int partitionCount,
    String bootstrapServers) {
  private static final byte VERSION = 1;
  private static final int FIXED_BYTES = 57;

  byte[] encode() {
    byte[] servers = bootstrapServers.getBytes(StandardCharsets.UTF_8);
    int kept = Math.min(servers.length, PartitionState.MAX_METADATA_BYTES - FIXED_BYTES);
    return ByteBuffer.allocate(FIXED_BYTES + kept)
        .put(VERSION)
        .putLong(watermarks.logStart())
        .putLong(watermarks.lastStable())
        .putLong(watermarks.high())
        .putInt(highestClaim == null ? -1 : highestClaim.epoch())
        .putLong(highestClaim == null ? -1 : highestClaim.endOffset())
        .putLong(writtenAtMs)
        .putLong(compactedAtMs)
        .putInt(partitionCount)
        .put(servers, 0, kept)
        .array();
  }

  /** The notes, or null if this version cannot read them. */
  public static @Nullable PartitionNotes decode(byte[] bytes) {
    if (bytes.length < FIXED_BYTES || bytes[0] != VERSION) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).position(1);
    Watermarks watermarks = new Watermarks(in.getLong(), in.getLong(), in.getLong());
    EpochEnd highestClaim = new EpochEnd(in.getInt(), in.getLong());
    return new PartitionNotes(
        watermarks,
        highestClaim.epoch() < 0 ? null : highestClaim,
        in.getLong(),
        in.getLong(),
        in.getInt(),
        StandardCharsets.UTF_8.decode(in).toString());
  }
}
