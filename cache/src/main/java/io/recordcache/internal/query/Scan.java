package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.BatchSource;
import io.recordcache.internal.log.Slice;
import org.jspecify.annotations.Nullable;

/**
 * A query's search for the records that its filter accepts. That may pass over gigabytes within one
 * call of {@code next}, so it stops between two batches when the call's time is up. One thread.
 */
final class Scan {
  /** Ends a call whose time is up. The next call goes on at the same batch. */
  static final class TimeIsUp extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private TimeIsUp() {
      super(null, null, false, false);
    }
  }

  private final @Nullable RecordFilter filter;
  private long timeoutNanos = Long.MAX_VALUE;
  private boolean started;
  private long startNanos;

  /** Takes null for a query that gives every record, and so never searches. */
  Scan(@Nullable RecordFilter filter) {
    this.filter = filter;
  }

  /** Begins a call. Its time counts from its first batch, so every call gets on by at least one. */
  void allow(long nanos) {
    timeoutNanos = nanos;
    started = false;
  }

  boolean accepts(RecordReader record) {
    return filter == null || filter.accepts(record);
  }

  /** How many offsets will probably be read to find so many records. */
  long offsetsFor(long records) {
    return filter == null || filter.key() == null ? records : Selection.ALL;
  }

  /** The same batches, for a reader that skips those which the filter rules out and keeps time. */
  BatchSource over(BatchSource source) {
    return filter == null ? source : new Scanned(source, filter);
  }

  private void checkTime() {
    if (!started) {
      started = true;
      startNanos = System.nanoTime();
    } else if (System.nanoTime() - startNanos >= timeoutNanos) {
      throw new TimeIsUp();
    }
  }

  private final class Scanned implements BatchSource {
    private final BatchSource source;
    private final RecordFilter wanted;

    Scanned(BatchSource source, RecordFilter wanted) {
      this.source = source;
      this.wanted = wanted;
    }

    @Override
    public @Nullable Slice read(long position) {
      checkTime();
      return source.read(position);
    }

    @Override
    public boolean isCurrent() {
      checkTime();
      return source.isCurrent();
    }

    @Override
    public boolean isWanted(byte[] array, int at) {
      return wanted.mayAccept(array, at);
    }

    @Override
    public void allowArrayReuse() {
      source.allowArrayReuse();
    }

    @Override
    public long logStartOffset() {
      return source.logStartOffset();
    }

    @Override
    public void close() {
      source.close();
    }
  }
}
