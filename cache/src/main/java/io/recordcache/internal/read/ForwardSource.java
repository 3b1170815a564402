package io.recordcache.internal.read;

import io.recordcache.OffsetRange;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Failures;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads a range in order: from the storage where it can, else in growing, overlapped downloads. */
public final class ForwardSource extends LogSource {
  private final OffsetRange range;
  private final ReadAhead ahead;
  private final Deque<Slice> inHand = new ArrayDeque<>();
  private long bytesDownloaded;

  private ForwardSource(
      ReadContext context,
      TopicPartition partition,
      Bounds bounds,
      OffsetRange range,
      boolean exact) {
    super(context, partition, bounds);
    this.range = range;
    ahead = new ReadAhead(context, partition, key, range.to(), exact);
  }

  /**
   * Opens a range, cut off at the log's end as of now.
   *
   * @param from an offset, or -1 for the log's start
   * @param exact whether to download around even the smallest stored stretch
   */
  public static ForwardSource open(
      ReadContext context, TopicPartition partition, long from, long to, boolean exact) {
    Logs logs = context.logs();
    Bounds bounds = from < 0 ? null : logs.peekBounds(partition);
    if (bounds == null
        || from < bounds.watermarks().logStart()
        || to > bounds.watermarks().end(logs.readCommitted())) {
      bounds = Failures.await(logs.bounds(partition, null));
    }
    Watermarks watermarks = bounds.watermarks();
    long start = from < 0 ? watermarks.logStart() : from;
    if (start < watermarks.logStart()) {
      throw Failures.outOfRange(partition, start, watermarks, logs.readCommitted());
    }
    long end = Math.max(start, Math.min(to, watermarks.end(logs.readCommitted())));
    return new ForwardSource(context, partition, bounds, new OffsetRange(start, end), exact);
  }

  public OffsetRange range() {
    return range;
  }

  public PartitionKey key() {
    return key;
  }

  public long bytesDownloaded() {
    return bytesDownloaded;
  }

  @Override
  public @Nullable Slice read(long position) {
    if (position >= range.to()) {
      return null;
    }
    Slice slice = takeInHand(position);
    while (slice == null) {
      Chunk early = ahead.take(position);
      Chunk chunk = early != null ? early : readNow(position);
      if (!checkSameLog(chunk, position)) {
        ahead.reset();
        continue;
      }
      if (chunk.slices().isEmpty()) {
        if (position < chunk.watermarks().logStart()) {
          throw Failures.outOfRange(partition, position, chunk.watermarks(), logs.readCommitted());
        }
        return null;
      }
      for (Slice next : chunk.slices()) {
        bytesDownloaded += next.wasDownloaded() ? next.sizeInBytes() : 0;
        inHand.add(next);
      }
      slice = early != null ? takeInHand(position) : inHand.remove();
    }
    Slice batches = hand(slice);
    if (position < logStart) {
      Watermarks watermarks = Failures.await(logs.bounds(partition, null)).watermarks();
      throw Failures.outOfRange(partition, position, watermarks, logs.readCommitted());
    }
    return batches;
  }

  private Chunk readNow(long position) {
    Chunk stored = logs.peek(partition, position, LOAD_BYTES);
    return stored != null ? stored : ahead.download(position);
  }

  private @Nullable Slice takeInHand(long position) {
    Slice next = inHand.peek();
    if (next == null) {
      return null;
    }
    if (next.covers(position) && isStillGood(next)) {
      return inHand.remove();
    }
    inHand.clear();
    ahead.reset();
    return null;
  }

  @Override
  @Nullable EpochEnd passed(long position) {
    Slice last = current();
    return last == null || position <= range.from() ? null : last.claimBelow(position);
  }

  @Override
  public void close() {
    inHand.clear();
    ahead.reset();
  }
}
