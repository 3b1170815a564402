package io.recordcache.internal.read;

import io.recordcache.NotCachedException;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Slice;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a read that goes to the log's end from ending with a deleted key, though no leader has
 * checked its batches for compaction. A gap may be the tombstone of a value in any batch that was
 * downloaded before the read that found the gap. Thread-safe.
 */
final class StaleReplays {
  /** What a read has been given from the storage, in milliseconds since the epoch. */
  private record Given(long oldestBatchMs, long newestGapMs) {}

  private final Map<Replay, Given> replays = new WeakHashMap<>();

  /** Throws unless a read may be given these stored batches. */
  synchronized void checkStored(
      @Nullable Replay replay,
      TopicPartition partition,
      long offset,
      Slice batches,
      Fetched fetched) {
    if (replay == null || !replay.goesToEnd()) {
      return;
    }
    Given before = replays.getOrDefault(replay, new Given(replay.sinceMs(), -1));
    Given after =
        new Given(
            Math.min(before.oldestBatchMs, fetched.atMs()),
            batches.hasGapFrom(offset)
                ? Math.max(before.newestGapMs, fetched.readSinceMs())
                : before.newestGapMs);
    if (after.newestGapMs > after.oldestBatchMs) {
      throw new NotCachedException(
          "The batches of "
              + partition
              + " at offset "
              + offset
              + " must be checked for compaction, and its leader cannot be reached");
    }
    replays.put(replay, after);
  }

  /** The error for a read that had stored batches and now meets a gap at the leader, or null. */
  synchronized @Nullable KafkaException checkLive(
      @Nullable Replay replay, TopicPartition partition, long offset, List<Slice> slices) {
    return replays.containsKey(replay)
            && slices.stream().anyMatch(each -> each.hasGapFrom(Math.max(offset, each.from())))
        ? new LogTruncationException(
            "Compaction may have erased tombstones of "
                + partition
                + " at offset "
                + offset
                + " while its leader could not be reached; read it again from its start",
            Map.of(partition, offset),
            Map.of())
        : null;
  }
}
