package io.recordcache.internal.read;

import io.recordcache.internal.cursor.BatchSource;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.memory.Share;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.Map;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.jspecify.annotations.Nullable;

/** What forward and backward readers share: keeping to one log, and checking what is in hand. */
abstract class LogSource implements BatchSource {
  /** How much of the storage a reader takes at a time. */
  static final int LOAD_BYTES = 1 << 20;

  final ReadContext context;
  final Logs logs;
  final TopicPartition partition;
  final PartitionKey key;
  final Share share;

  /** Null if it only searches for an offset. */
  final @Nullable Replay replay;

  /** Counts the batches in hand. */
  Reservation room;

  long logStart;
  private long expectedOffsets = Long.MAX_VALUE;
  private int leaderEpoch;
  private @Nullable Slice current;

  LogSource(ReadContext context, TopicPartition partition, Bounds bounds, @Nullable Replay replay) {
    this.replay = replay;
    this.context = context;
    this.logs = context.logs();
    this.partition = partition;
    share = context.cache().account().newShare();
    room = share.take(0);
    key = bounds.key();
    logStart = bounds.watermarks().logStart();
    leaderEpoch = bounds.leaderEpoch();
  }

  /** Says that the reader will probably stop after so many offsets, so little more is fetched. */
  public final void expect(long offsets) {
    expectedOffsets = offsets;
  }

  /** How many more offsets are worth fetching for a reader that has passed so many. */
  final long offsetsWanted(long passed) {
    return passed < expectedOffsets ? expectedOffsets - passed : Math.max(1, passed / 2);
  }

  /** The highest part of the log that the reader has passed on its way to this position. */
  abstract @Nullable EpochEnd passed(long position);

  /**
   * Makes sure that a chunk continues the log that has been read so far.
   *
   * @return false if the leader has changed again, so that the chunk must be read anew
   */
  final boolean checkSameLog(Chunk chunk, long position) {
    checkSameTopic(chunk.key(), position);
    if (chunk.leaderEpoch() == leaderEpoch) {
      return true;
    }
    EpochEnd claim = passed(position);
    if (claim != null) {
      Bounds bounds = Failures.await(logs.bounds(partition, claim));
      checkSameTopic(bounds.key(), position);
      if (bounds.diverged()) {
        throw new LogTruncationException(
            "The log of "
                + partition
                + " was truncated below offset "
                + claim.endOffset()
                + ", so it no longer has records that this reader has passed",
            Map.of(partition, position),
            Map.of());
      }
      if (bounds.leaderEpoch() != chunk.leaderEpoch()) {
        return false;
      }
    }
    leaderEpoch = chunk.leaderEpoch();
    return true;
  }

  /** Whether the log that has been read so far is known to be the one behind this route. */
  final boolean isAt(Route route) {
    return route.key().equals(key) && route.leaderEpoch() == leaderEpoch;
  }

  private void checkSameTopic(PartitionKey found, long position) {
    if (!found.equals(key)) {
      throw new UnknownTopicIdException(
          "The topic of " + partition + " was recreated while being read at offset " + position);
    }
  }

  /** Whether a slice that has waited may be served, learning the log's start on the way. */
  final boolean isStillGood(Slice slice) {
    Watermarks watermarks = logs.recheck(partition, slice);
    if (watermarks == null) {
      return false;
    }
    logStart = Math.max(logStart, watermarks.logStart());
    return true;
  }

  final Slice hand(Slice slice) {
    current = slice;
    logStart = Math.max(logStart, slice.latestLogStart());
    return slice;
  }

  /** Forgets the batches last handed out, and returns them. */
  final @Nullable Slice takeBack() {
    Slice last = current;
    current = null;
    return last;
  }

  @Override
  public final boolean isCurrent() {
    Failures.checkInterrupt();
    long before = logStart;
    return current != null
        && isStillGood(current)
        && (logStart == before || logStart <= current.from());
  }

  @Override
  public final long logStartOffset() {
    return logStart;
  }
}
