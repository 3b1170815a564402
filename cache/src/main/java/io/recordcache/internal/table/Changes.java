package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.BatchSource;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.read.CallTimeout;
import io.recordcache.internal.read.Chunk;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Reads the records that a table applied between two points, one partition after another. A call
 * that throws passes nothing. One thread.
 *
 * <p>That order is right unless a key has records in several partitions. Where one may, each record
 * is held against the index, which has got at least as far, and is left out if the key's latest
 * lies in another partition.
 */
final class Changes {
  private static final int READ_BYTES = 1 << 20;

  private final TableContext context;
  private final IndexedLogs logs;
  private final Applied from;
  private final Applied to;
  private final CallTimeout timeout;
  private final boolean keysMaySpan;
  private final Entry entry = new Entry();

  /** The logs as they were when this pass over the partitions began. */
  private List<ConfirmedIndex.Log> passLogs;

  /** Whether an earlier pass has given records, so that only keys' latest may come now. */
  private boolean repeating;

  private int partition;
  private @Nullable RecordReader reader;
  private long records;

  Changes(TableContext context, IndexedLogs logs, Applied from, Applied to, CallTimeout timeout) {
    this.context = context;
    this.logs = logs;
    this.from = from;
    this.to = to;
    this.timeout = timeout;
    passLogs = logs.index().logs();
    // An index that has forgotten a key cannot notice when that turns up in another partition.
    keysMaySpan =
        to.keysSpanPartitions() || (to.next().length > 1 && to.removals() != from.removals());
  }

  /** Moves on, and returns the reader that is on the record; null at the end. */
  @Nullable RecordReader next() {
    do {
      for (; partition < to.next().length; partition++) {
        RecordReader record = nextOfPartition();
        if (record != null) {
          return record;
        }
      }
    } while (mustRepeat());
    return null;
  }

  private @Nullable RecordReader nextOfPartition() {
    RecordReader open = reader;
    if (open == null) {
      long start = Math.max(from.next(partition), to.logStarts()[partition]);
      if (start >= to.next(partition)) {
        return null;
      }
      open =
          context
              .decoder()
              .forward(logs.log(partition).partition(), new Source(), start, to.next(partition));
      reader = open;
    }
    while (open.next()) {
      ByteBuffer key = open.key();
      if (key != null) {
        records++;
        if (!(keysMaySpan || repeating) || isChange(open, key)) {
          return open;
        }
      }
      timeout.check();
    }
    close();
    return null;
  }

  private boolean isChange(RecordReader record, ByteBuffer key) {
    byte[] bytes = new byte[key.remaining()];
    key.get(bytes);
    to.keys().hash(bytes, bytes.length, entry);
    entry.partition = -1; // It stays so if the index has forgotten the key, which is then absent.
    boolean live = to.keys().find(entry);
    if (entry.partition < 0) {
      return record.value() == null;
    }
    return entry.partition == partition
        && (!repeating || (live && entry.offset == record.offset()));
  }

  private boolean missedRecords() {
    return records != to.records() - from.records();
  }

  /**
   * A record that compaction has erased has a successor, which the table reads now. But a new
   * leader may lack that successor, and have the record.
   */
  private boolean mustRepeat() {
    if (!missedRecords()) {
      return false;
    }
    if (to.keysSpanPartitions() && !context.logs().readCommitted()) {
      // An aborted record is erased with no successor. What was left out in its favour is then
      // its key's latest, and may lie anywhere behind this reader.
      throw new KafkaException(
          "Compaction has overtaken a reader that follows the table of %s; read it again"
              .formatted(logs.log(0).partition().topic()));
    }
    logs.refresh();
    if (logs.index().logs().equals(passLogs)) {
      return false;
    }
    passLogs = logs.index().logs();
    repeating = true;
    partition = 0;
    records = 0;
    return true;
  }

  /**
   * Once all have been read: for each partition, the offset below which a record that was given may
   * have lost its key without a tombstone being given. Null if none may have.
   */
  long @Nullable [] suspectBelow() {
    boolean expired = to.expiries() != from.expiries();
    if (missedRecords() || repeating || (expired && to.keysSpanPartitions())) {
      return to.next();
    }
    return expired ? to.logStarts() : null;
  }

  void close() {
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }

  private final class Source implements BatchSource {
    @Override
    public @Nullable Slice read(long position) {
      for (long offset = position; offset < to.next(partition); ) {
        Chunk chunk = logs.load(partition, offset, Math.min(READ_BYTES, context.fetchBytes()));
        if (chunk != null && !chunk.slices().isEmpty()) {
          return chunk.slices().get(0);
        } else if (chunk != null && offset < chunk.watermarks().logStart()) {
          offset = chunk.watermarks().logStart();
        } else if (chunk != null) {
          logs.refresh(); // The log has been cut, which the table now finds too.
        }
      }
      return null;
    }

    @Override
    public boolean isCurrent() {
      logs.check();
      return true;
    }

    @Override
    public void close() {
      logs.dropBatches();
    }
  }
}
