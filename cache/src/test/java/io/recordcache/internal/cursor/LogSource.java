package io.recordcache.internal.cursor;

import io.recordcache.internal.log.Slice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Serves a log from an array a few batches at a time, and records what it is asked. */
public final class LogSource implements BatchSource {
  final List<Long> reads = new ArrayList<>();
  long[] aborted = Slice.NONE_ABORTED;
  long logStartOffset;
  BooleanSupplier current = () -> true;
  Runnable beforeRead = () -> {};
  int closes;

  private final byte[] array;
  private final boolean forward;
  private final int batchesPerRead;

  /** Batch {@code i} lies in {@code [starts[i], starts[i + 1])} and covers offsets likewise. */
  private final List<Integer> starts = new ArrayList<>(List.of(3));

  private final List<Long> edges = new ArrayList<>(List.of(0L));

  private LogSource(byte[] log, boolean forward, int batchesPerRead) {
    this.array = Logs.concat(new byte[3], log, new byte[] {-1, -1});
    this.forward = forward;
    this.batchesPerRead = batchesPerRead;
    for (byte[] batch : Logs.split(log)) {
      ByteBuffer header = ByteBuffer.wrap(batch);
      starts.add(starts.get(starts.size() - 1) + batch.length);
      edges.add(header.getLong(0) + 1 + (batch[16] == 2 ? header.getInt(23) : 0));
    }
  }

  static LogSource forward(byte[] log, int batchesPerRead) {
    return new LogSource(log, true, batchesPerRead);
  }

  static LogSource backward(byte[] log, int batchesPerRead) {
    return new LogSource(log, false, batchesPerRead);
  }

  public static Slice whole(byte[] log, long... aborted) {
    LogSource source = forward(log, 1);
    source.aborted = aborted;
    return source.batches(0, source.edges.size() - 1);
  }

  public record Origin(
      long generation, int leaderEpoch, long fetchedAtMs, boolean downloaded, long latestLogStart)
      implements Slice.Origin {
    @Override
    public int replica() {
      return 0;
    }
  }

  @Override
  public Slice read(long position) {
    reads.add(position);
    beforeRead.run();
    int count = edges.size() - 1;
    long wanted = forward ? position : position - 1;
    int index = 0;
    while (index < count && edges.get(index + 1) <= wanted) {
      index++;
    }
    if (forward) {
      return index == count ? null : batches(index, Math.min(count, index + batchesPerRead));
    }
    int end = Math.min(count, index + 1);
    return wanted < logStartOffset ? null : batches(Math.max(0, end - batchesPerRead), end);
  }

  private Slice batches(int first, int end) {
    return new Slice(
        array, starts.get(first), starts.get(end), edges.get(first), edges.get(end), aborted, null);
  }

  @Override
  public boolean isCurrent() {
    return current.getAsBoolean();
  }

  @Override
  public long logStartOffset() {
    return logStartOffset;
  }

  @Override
  public void close() {
    closes++;
  }
}
