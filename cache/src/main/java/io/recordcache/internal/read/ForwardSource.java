package io.recordcache.internal.read;

import io.recordcache.OffsetRange;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.StoredLog;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads a range in order: from the storage where it can, else in growing, overlapped downloads. */
public final class ForwardSource extends LogSource {
  private static final byte[] NO_ARRAY = {};

  private final long start;
  private final ReadAhead ahead;
  private final Deque<Slice> inHand = new ArrayDeque<>();
  private OffsetRange range;
  private @Nullable EpochEnd passed;
  private long bytesDownloaded;
  private boolean reusesArray;

  /** The array that was lent to the storage. It is kept only while the room counts it. */
  private byte[] lent = NO_ARRAY;

  /**
   * Opens a range that the caller has fitted to these bounds. For {@code exact}, see {@link #open}.
   */
  public ForwardSource(
      ReadContext context,
      TopicPartition partition,
      Bounds bounds,
      OffsetRange range,
      @Nullable Replay replay,
      boolean exact) {
    super(context, partition, bounds, replay);
    this.range = range;
    start = range.from();
    ahead = new ReadAhead(context, new PacedReads(context, partition, replay), key, share, exact);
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
    Stamp began = context.cache().stamp();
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
    Replay replay = new Replay(began, to >= watermarks.end(logs.readCommitted()));
    return new ForwardSource(
        context, partition, bounds, new OffsetRange(start, end), replay, exact);
  }

  /**
   * Once the range has been read, makes what a fetch at its end brought the next range. That is
   * empty if the leader has changed: the log is then compared, and must be fetched again.
   */
  public void follow(QueryAnswer answer) {
    long end = range.to();
    close();
    range = new OffsetRange(end, end);
    Route route = logs.lastRoute(partition);
    boolean stale = answer.slices().stream().anyMatch(each -> StoredLog.fetched(each) != null);
    if (!stale && (route == null || !isAt(route))) {
      Bounds now = Failures.await(logs.bounds(partition, null));
      checkSameLog(new Chunk(now.key(), now.leaderEpoch(), now.watermarks(), List.of()), end);
    } else if (!answer.slices().isEmpty()) {
      Chunk chunk =
          new Chunk(
              key, route == null ? -1 : route.leaderEpoch(), answer.watermarks(), answer.slices());
      inHand.addAll(chunk.keptIn(room).slices());
      range = new OffsetRange(end, inHand.getLast().to());
    }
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
  public void allowArrayReuse() {
    reusesArray = true;
  }

  @Override
  public @Nullable Slice read(long position) {
    if (position >= range.to()) {
      return null;
    }
    Failures.checkInterrupt();
    pass(position);
    Slice slice = takeInHand(position);
    while (slice == null) {
      room.close();
      ahead.stopAt(position + Math.min(range.to() - position, offsetsWanted(position - start)));
      Chunk early = ahead.take(position, room);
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
    if (batches.array() != lent) {
      lent = NO_ARRAY;
    }
    if (position < logStart) {
      Watermarks watermarks = Failures.await(logs.bounds(partition, null)).watermarks();
      throw Failures.outOfRange(partition, position, watermarks, logs.readCommitted());
    }
    return batches;
  }

  private Chunk readNow(long position) {
    room = share.take(LOAD_BYTES);
    Chunk chunk =
        logs.peek(partition, position, room.fetchBytes(), replay, reusesArray ? this::lend : null);
    if (chunk == null) {
      lent = NO_ARRAY;
      room.close();
      room = share.take(ahead.nextWindow(position));
      try {
        chunk = ahead.download(position, room.fetchBytes());
      } finally {
        if (chunk == null) {
          room.close();
        }
      }
    }
    return chunk.keptIn(room);
  }

  /** An array that grew for one huge batch is not kept for the usual ones after it. */
  private byte[] lend(int length) {
    if (lent.length < length || lent.length > Math.max(length, room.bytes())) {
      lent = new byte[length];
    }
    return lent;
  }

  /** Lets go of the batches last read, keeping what the reader has relied on in them. */
  private void pass(long position) {
    Slice last = takeBack();
    EpochEnd claim = last == null || position <= start ? null : last.claimBelow(position);
    passed = claim != null ? claim : passed;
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
    return passed;
  }

  @Override
  public void close() {
    pass(range.to());
    room.close();
    inHand.clear();
    lent = NO_ARRAY;
    ahead.reset();
  }
}
