package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.BatchSource;
import io.recordcache.internal.cursor.ForwardingReader;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.read.Chunk;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads the records that an index named at one moment, a partition at a time and in offset order.
 * It decompresses only batches that hold one. A record that compaction erases first is replaced by
 * its key's later one, which comes at the end.
 */
final class LatestReader extends ForwardingReader {
  /** The most that it holds for a key: its {@link LiveRecords}, and its offset once more. */
  static final int KEY_BYTES = 28;

  private static final int FIRST_READ_BYTES = 16 << 10;

  private final IndexedLogs logs;
  private final TableContext context;
  private final Deque<LiveRecords> unread;
  private @Nullable Part part;

  /** Notes the live keys' addresses. */
  LatestReader(TableContext context, IndexedLogs logs) {
    this.logs = logs;
    this.context = context;
    unread = new ArrayDeque<>(LiveRecords.of(logs.index().keys()));
  }

  @Override
  public boolean next() {
    leaveRecord();
    RecordReader record = advance();
    if (record == null) {
      return false;
    }
    show(record);
    return true;
  }

  /** Moves on, and returns the reader that is on the record; null at the end. */
  @Nullable RecordReader advance() {
    while (!unread.isEmpty()) {
      Part current = part != null ? part : new Part(unread.element());
      part = current;
      if (current.next()) {
        return current.records;
      }
      unread.addAll(current.successorsOfErased());
      unread.remove();
      part = null;
    }
    return null;
  }

  /** One partition's records, and the source of the batches that hold them. */
  private final class Part implements BatchSource {
    final RecordReader records;
    private final LiveRecords live;
    private final ConfirmedIndex.Log firstLog;
    private final TopicPartition partition;
    private final long[] offsets;
    private final BitSet found = new BitSet();

    /** The first of the offsets that has not been passed. */
    private int wanted;

    private @Nullable Slice batches;
    private int readBytes = FIRST_READ_BYTES;

    Part(LiveRecords live) {
      this.live = live;
      firstLog = logs.log(live.partition);
      partition = firstLog.partition();
      offsets = live.sortedOffsets();
      records =
          context.decoder().forward(partition, this, offsets[0], offsets[offsets.length - 1] + 1);
    }

    boolean next() {
      while (records.next()) {
        long offset = records.offset();
        skipTo(offset);
        if (wanted < offsets.length && offsets[wanted] == offset) {
          found.set(wanted++);
          return true;
        }
      }
      return false;
    }

    private void skipTo(long offset) {
      while (wanted < offsets.length && offsets[wanted] < offset) {
        wanted++;
      }
    }

    /** The one batch that holds the next wanted record. */
    @Override
    public @Nullable Slice read(long position) {

      skipTo(position);
      while (wanted < offsets.length) {
        long offset = offsets[wanted];
        Slice held = batches;
        if (held != null && held.covers(offset)) {
          logs.check();
          batches = held.startingAt(offset);
          return batches.limit(1, true);
        }
        // Reads grow while little lies between them, and start small again after a leap.
        boolean near = held != null && offset - held.to() < 2 * (held.to() - held.from());
        readBytes = near ? Math.min(context.fetchBytes(), 4 * readBytes) : FIRST_READ_BYTES;
        load(offset);
      }
      return null;
    }

    private void load(long offset) {
      batches = null;
      Chunk chunk = logs.load(live.partition, offset, readBytes);
      if (chunk != null && chunk.slices().isEmpty()) {
        skipTo(Math.max(offset + 1, chunk.watermarks().logStart()));
      } else if (chunk != null) {
        batches = chunk.slices().get(0);
      }
    }

    Collection<LiveRecords> successorsOfErased() {
      if (found.cardinality() == offsets.length) {
        return List.of();
      } else if (context.offline() || logs.log(live.partition).staleSinceMs() >= 0) {
        throw KeyLookups.notCached(partition, offsets[found.nextClearBit(0)]);
      }
      long[] erased =
          IntStream.range(0, offsets.length)
              .filter(i -> !found.get(i))
              .mapToLong(i -> offsets[i])
              .toArray();
      logs.refresh();
      return live.successors(erased, logs.index().keys(), this::mayStillExist);
    }

    /** Whether a record that was not found, and has no successor, is worth another look. */
    private boolean mayStillExist() {
      if (!logs.log(live.partition).equals(firstLog)) {
        return true; // A new leader may have what the last one had erased.
      } else if (!context.logs().readCommitted()) {
        logs.rebuild();
      }
      return false;
    }

    @Override
    public boolean isCurrent() {
      return true;
    }

    @Override
    public void close() {
      batches = null;
      logs.dropBatches();
    }
  }

  @Override
  protected void release() {
    unread.clear();
    logs.close();
    if (part != null) {
      part.records.close();
      part = null;
    }
  }
}
