package io.recordcache.internal.stored;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionState;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the cache keeps in a partition's state record. It may lag behind the runs after a crash.
 *
 * <pre>
 * version int8 = 3, logStart int64, lastStable int64, high int64,
 * highestClaim (epoch int32, or -1 for none; endOffset int64), writtenAtMs int64,
 * compactedAtMs int64, partitionCount int32,
 * in version 2: cleanup policy int8 (2 if it could not be read), deleteRetentionMs int64
 * in version 3: flags int8 (1 hasUnscannedRuns, 2 a check follows, 4 a confirmation follows),
 *   the {@link LastCheck}, the {@link LastConfirmation}
 * since version 2: the {@link TimeIndex}
 * bootstrapServers (UTF-8, to the end): addresses with commas; in version 3 also earlier ones,
 *   each with a space and the time in milliseconds at which it was last used
 * </pre>
 *
 * @param watermarks the last known bounds, for use offline
 * @param highestClaim the highest claim of any run
 * @param compactedAtMs see {@link TopicCleaning#compactedAtMs}
 * @param partitionCount how many partitions the topic had, or 0
 * @param hasUnscannedRuns whether some runs are of a release that did not look for gaps in them
 */
public record PartitionNotes(
    Watermarks watermarks,
    @Nullable EpochEnd highestClaim,
    long writtenAtMs,
    long compactedAtMs,
    int partitionCount,
    boolean hasUnscannedRuns,
    @Nullable LastCheck lastCheck,
    @Nullable LastConfirmation confirmation,
    TimeIndex times,
    String bootstrapServers) {
  private static final byte VERSION = 3;
  private static final int FIXED_BYTES = 58;
  private static final int UNSCANNED_RUNS = 1;
  private static final int HAS_CHECK = 2;
  private static final int HAS_CONFIRMATION = 4;
  private static final byte UNREADABLE_POLICY = 2;
  private static final int MAX_EARLIER_ADDRESSES = 8;
  private static final Pattern EARLIER_ADDRESS = Pattern.compile(",([^, ]+) (\\d{1,18})");

  /** The addresses through which the partition was last read. */
  List<String> addresses() {
    return Stream.of(bootstrapServers.split(",")).filter(part -> part.matches("\\S+")).toList();
  }

  /** Those and the earlier addresses, newest first, with the time at which each was last used. */
  Map<String, Long> usedAtMs() {
    Map<String, Long> times = new LinkedHashMap<>();
    addresses().forEach(address -> times.put(address, writtenAtMs));
    for (Matcher earlier = EARLIER_ADDRESS.matcher(bootstrapServers); earlier.find(); ) {
      times.putIfAbsent(earlier.group(1), Long.valueOf(earlier.group(2)));
    }
    return times;
  }

  /** The {@link #bootstrapServers} of the next notes, which are written through these servers. */
  String bootstrapServersAfter(String servers) {
    List<String> current = List.of(servers.split(","));
    return usedAtMs().entrySet().stream()
        .filter(earlier -> !current.contains(earlier.getKey()))
        .limit(MAX_EARLIER_ADDRESSES)
        .map(earlier -> "," + earlier.getKey() + " " + earlier.getValue())
        .collect(Collectors.joining("", servers, ""));
  }

  PartitionNotes withoutConfirmation() {
    return new PartitionNotes(
        watermarks,
        highestClaim,
        writtenAtMs,
        compactedAtMs,
        partitionCount,
        hasUnscannedRuns,
        lastCheck,
        null,
        times,
        bootstrapServers);
  }

  byte[] encode() {
    byte[] servers = bootstrapServers.getBytes(StandardCharsets.UTF_8);
    int before =
        FIXED_BYTES
            + (lastCheck == null ? 0 : LastCheck.BYTES)
            + (confirmation == null ? 0 : LastConfirmation.BYTES)
            + times.sizeInBytes();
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
            .put(
                (byte)
                    ((hasUnscannedRuns ? UNSCANNED_RUNS : 0)
                        | (lastCheck == null ? 0 : HAS_CHECK)
                        | (confirmation == null ? 0 : HAS_CONFIRMATION)));
    if (lastCheck != null) {
      lastCheck.encode(out);
    }
    if (confirmation != null) {
      out.putLong(confirmation.credentials()).putLong(confirmation.atMs());
    }
    times.encode(out);
    return out.put(servers, 0, kept).array();
  }

  /** The notes, or null if this version cannot read them. */
  public static @Nullable PartitionNotes decode(byte[] bytes) {
    try {
      ByteBuffer in = ByteBuffer.wrap(bytes);
      byte version = in.get();
      return version < 1 || version > VERSION ? null : decode(in, version);
    } catch (BufferUnderflowException malformed) {
      return null;
    }
  }

  private static PartitionNotes decode(ByteBuffer in, byte version) {
    Watermarks watermarks = new Watermarks(in.getLong(), in.getLong(), in.getLong());
    EpochEnd highestClaim = new EpochEnd(in.getInt(), in.getLong());
    long writtenAtMs = in.getLong();
    long compactedAtMs = in.getLong();
    int partitionCount = in.getInt();
    if (version == 2) {
      compactedAtMs = in.get() == UNREADABLE_POLICY ? writtenAtMs : compactedAtMs;
      in.getLong();
    }
    int flags = version == VERSION ? in.get() : UNSCANNED_RUNS;
    return new PartitionNotes(
        watermarks,
        highestClaim.epoch() < 0 ? null : highestClaim,
        writtenAtMs,
        compactedAtMs,
        partitionCount,
        (flags & UNSCANNED_RUNS) != 0,
        (flags & HAS_CHECK) == 0 ? null : LastCheck.decode(in),
        (flags & HAS_CONFIRMATION) == 0 ? null : new LastConfirmation(in.getLong(), in.getLong()),
        version == 1 ? TimeIndex.EMPTY : TimeIndex.decode(in),
        StandardCharsets.UTF_8.decode(in).toString());
  }
}
