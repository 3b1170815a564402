package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.BatchSource;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.read.CallTimeout;
import org.jspecify.annotations.Nullable;

/**
 * A query's search for the records that its filter accepts. That may pass over gigabytes within one
 * call of {@code next}, so it stops between two batches when the call's time is up. One thread.
 */
final class Scan {
  private final @Nullable RecordFilter filter;
  private final CallTimeout timeout;

  /** Takes null for a query that gives every record, and so never searches. */
  Scan(@Nullable RecordFilter filter, CallTimeout timeout) {
    this.filter = filter;
    this.timeout = timeout;
  }

  boolean accepts(RecordReader record) {
    return filter == null || filter.accepts(record);
  }

  boolean skipsAllBefore(long timestamp) {
    return filter != null && filter.minTimestamp() >= timestamp;
  }

  /** How many offsets will probably be read to find so many records. */
  long offsetsFor(long records) {
    return filter == null || filter.key() == null ? records : Selection.ALL;
  }

  /** The same batches, for a reader that skips those which the filter rules out and keeps time. */
  BatchSource over(BatchSource source) {
    return filter == null ? source : new Scanned(source, filter);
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
      timeout.check();
      return source.read(position);
    }

    @Override
    public boolean isCurrent() {
      timeout.check();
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
