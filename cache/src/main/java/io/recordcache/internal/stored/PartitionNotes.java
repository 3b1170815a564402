package io.recordcache.internal.stored;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.CleanupPolicy.Kind;
import io.recordcache.storage.PartitionState;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the cache keeps in a partition's state record. It may lag behind the runs after a crash.
 *
 * <pre>
 * version int8 = 2, logStart int64, lastStable int64, high int64,
 * highestClaim (epoch int32, or -1 for none; endOffset int64), writtenAtMs int64,
 * compactedAtMs int64, partitionCount int32,
 * since version 2: policy (kind int8, deleteRetentionMs int64), the {@link TimeIndex}
 * bootstrapServers (UTF-8, to the end)
 * kind: 0 append-only or not asked for, 1 compacted, 2 unreadable
 * </pre>
 *
 * @param watermarks the last known bounds, for use offline
 * @param highestClaim the highest claim of any run
 * @param compactedAtMs when the topic was last seen to be compacted, or 0
 * @param partitionCount how many partitions the topic had, or 0
 * @param policy the topic's, as last seen
 */
public record PartitionNotes(
    Watermarks watermarks,
    @Nullable EpochEnd highestClaim,
    long writtenAtMs,
    long compactedAtMs,
    int partitionCount,
    CleanupPolicy policy,
    TimeIndex times,
    String bootstrapServers) {
  private static final byte VERSION = 2;
  private static final int FIXED_BYTES = 66;
  private static final List<Kind> KINDS =
      List.of(Kind.APPEND_ONLY, Kind.COMPACTED, Kind.UNREADABLE);

  byte[] encode() {
    byte[] servers = bootstrapServers.getBytes(StandardCharsets.UTF_8);
    int before = FIXED_BYTES + times.sizeInBytes();
    int kept = Math.min(servers.length, PartitionState.MAX_METADATA_BYTES - before);
    ByteBuffer out =
        ByteBuffer.allocate(before + kept)
            .put(VERSION)
            .putLong(watermarks.logStart())
            .putLong(watermarks.lastStable())
            .putLong(watermarks.high())
            .putInt(highestClaim == null ? -1 : highestClaim.epoch())
            .putLong(highestClaim == null ? -1 : highestClaim.endOffset())
            .putLong(writtenAtMs)
            .putLong(compactedAtMs)
            .putInt(partitionCount)
            .put((byte) KINDS.indexOf(policy.kind()))
            .putLong(policy.deleteRetentionMs());
    times.encode(out);
    return out.put(servers, 0, kept).array();
  }

  /** The notes, or null if this version cannot read them. */
  public static @Nullable PartitionNotes decode(byte[] bytes) {
    try {
      ByteBuffer in = ByteBuffer.wrap(bytes);
      byte version = in.get();
      return version < 1 || version > VERSION ? null : decode(in, version);
    } catch (BufferUnderflowException | IndexOutOfBoundsException malformed) {
      return null;
    }
  }

  private static PartitionNotes decode(ByteBuffer in, byte version) {
    Watermarks watermarks = new Watermarks(in.getLong(), in.getLong(), in.getLong());
    EpochEnd highestClaim = new EpochEnd(in.getInt(), in.getLong());
    long writtenAtMs = in.getLong();
    long compactedAtMs = in.getLong();
    int partitionCount = in.getInt();
    CleanupPolicy policy =
        version == 1
            ? CleanupPolicy.APPEND_ONLY
            : new CleanupPolicy(KINDS.get(in.get()), in.getLong());
    return new PartitionNotes(
        watermarks,
        highestClaim.epoch() < 0 ? null : highestClaim,
        writtenAtMs,
        compactedAtMs,
        partitionCount,
        policy,
        version == 1 ? TimeIndex.EMPTY : TimeIndex.decode(in),
        StandardCharsets.UTF_8.decode(in).toString());
  }
}
