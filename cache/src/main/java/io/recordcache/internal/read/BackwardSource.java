package io.recordcache.internal.read;

import io.recordcache.NotCachedException;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.download.Density;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Stamp;
import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a log newest first. Brokers and storages read forward only, so it steps back by a growing
 * span, reads up to where it was, and hands that out from the top.
 */
public final class BackwardSource extends LogSource {
  private final long to;
  private final PacedReads pace;
  private final Deque<Slice> stack = new ArrayDeque<>();
  private @Nullable EpochEnd newest;

  /** How many offsets the last step covered; 0 makes the next a single batch. */
  private long covered;

  /** The bytes that those offsets took. */
  private long coveredBytes;

  /** Opens a range that the caller has fitted to these bounds. */
  public BackwardSource(
      ReadContext context,
      TopicPartition partition,
      Bounds bounds,
      long from,
      long to,
      @Nullable Replay replay) {
    super(context, partition, bounds, replay);
    if (replay != null) {
      replay.goBackward();
    }
    logStart = Math.max(logStart, from);
    pace = new PacedReads(context, partition, replay);
    this.to = Math.min(to, bounds.watermarks().end(logs.readCommitted()));
  }

  /** Opens the log below an offset, or below its end as of now if that is lower. */
  public static BackwardSource open(ReadContext context, TopicPartition partition, long to) {
    Logs logs = context.logs();
    Stamp began = context.cache().stamp();
    Bounds bounds = logs.peekBounds(partition);
    if (bounds == null || to > bounds.watermarks().end(logs.readCommitted())) {
      bounds = Failures.await(logs.bounds(partition, null));
    }
    Replay replay = new Replay(began, to >= bounds.watermarks().end(logs.readCommitted()));
    return new BackwardSource(context, partition, bounds, 0, to, replay);
  }

  public long to() {
    return to;
  }

  @Override
  public @Nullable Slice read(long position) {
    Failures.checkInterrupt();
    takeBack();
    Slice top = stack.peek();
    if (top == null || !top.covers(position - 1) || !isStillGood(top)) {
      stack.clear();
      while (stack.isEmpty() && position > logStart) {
        try {
          fill(position);
        } catch (NotCachedException | CorruptRecordException e) {
          if (covered == 0) {
            throw e;
          }
          // The fault may lie below records that can be read, and those come first.
          covered = 0;
        } finally {
          room.resize(stack.stream().mapToLong(slice -> slice.array().length).sum());
        }
      }
    }
    if (position <= logStart) {
      return null;
    }
    Slice slice = hand(stack.pop());
    if (newest == null) {
      newest = slice.claimBelow(position);
    }
    return slice;
  }

  /** Stacks slices up to the position, or none if the log's start or its leader has moved. */
  private void fill(long position) {
    long wanted =
        Math.min(context.windows().maxBytes(), Math.max(Windows.FIRST_BYTES, 4 * coveredBytes));
    // Room for two windows that are kept, and one that is arriving.
    room.close();
    room = share.take(3 * wanted);
    int maxBytes = Math.max(1, room.fetchBytes() / 3);
    double growth = Math.min(4, (double) maxBytes / Math.max(1, coveredBytes));
    long span =
        covered == 0
            ? 1
            : Math.min(offsetsWanted(to - position), (long) Math.max(2, covered * growth));
    long start = Math.max(logStart, position - span);
    Deque<Slice> read = new ArrayDeque<>();
    long held = 0;
    long total = 0;
    long at = start;
    while (at < position) {
      Density density = context.cache().density(key);
      int bytes = Windows.fitted(span == 1 ? 1 : maxBytes, position - at, density);
      Chunk stored = logs.peek(partition, at, Math.min(bytes, LOAD_BYTES), replay, null);
      Chunk chunk = stored != null ? stored : Failures.await(pace.read(at, bytes));
      if (!checkSameLog(chunk, position)) {
        return;
      }
      if (chunk.slices().isEmpty()) {
        if (at >= chunk.watermarks().logStart()) {
          throw Failures.outOfRange(
              partition, position - 1, chunk.watermarks(), logs.readCommitted());
        }
        logStart = chunk.watermarks().logStart();
        return;
      }
      logStart = Math.max(logStart, chunk.watermarks().logStart());
      for (Slice slice : chunk.trimmed().slices()) {
        if (at < position) {
          read.push(slice);
          Slice used = slice.below(position);
          total += used == null ? 0 : used.sizeInBytes();
          held += slice.sizeInBytes();
          at = slice.to();
        }
      }
      // If the span was a bad guess, its lower part is read again later.
      while (held > 2L * maxBytes && read.size() > 1) {
        held -= read.removeLast().sizeInBytes();
      }
    }
    covered = position - Math.min(start, read.getLast().from());
    coveredBytes = total;
    stack.addAll(read);
  }

  @Override
  @Nullable EpochEnd passed(long position) {
    return newest;
  }

  @Override
  public void close() {
    takeBack();
    room.close();
    stack.clear();
  }
}
