package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.BatchSource;
import io.recordcache.internal.cursor.ForwardingReader;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.read.Chunk;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads the records that an index named at one moment, a partition at a time and in offset order.
 * It decompresses only batches that hold one. A record that compaction erases first is replaced by
 * its key's later one, which comes at the end.
 */
final class LatestReader extends ForwardingReader {
  private static final int FIRST_READ_BYTES = 16 << 10;

  private final KeyLookups lookups;
  private final TableContext context;
  private final Runnable checkOpen;
  private final Deque<LiveRecords> unread;
  private final Reservation inHand;
  private @Nullable ConfirmedIndex index;
  private @Nullable Part part;

  /**
   * Notes the live keys' addresses, once the index is current.
   *
   * @param checkOpen throws if the table has been closed
   */
  LatestReader(KeyLookups lookups, Runnable checkOpen) {
    this.lookups = lookups;
    this.checkOpen = checkOpen;
    context = lookups.context;
    index = lookups.current();
    unread = new ArrayDeque<>(LiveRecords.of(index().keys()));
    inHand = context.cache().account().newShare().take(0);
  }

  @Override
  public boolean next() {
    leaveRecord();
    while (!unread.isEmpty()) {
      Part current = part != null ? part : new Part(unread.element());
      part = current;
      if (current.next()) {
        show(current.records);
        return true;
      }
      unread.addAll(current.successorsOfErased());
      unread.remove();
      part = null;
    }
    return false;
  }

  private ConfirmedIndex index() {
    return Objects.requireNonNull(index);
  }

  /** Moves on to a later confirmation of the same index. */
  private void adopt(ConfirmedIndex later) {
    if (later.keys() != index().keys()) {
      throw new KafkaException(
          "The table of %s was built anew while being read; read it again"
              .formatted(index().logs().get(0).partition().topic()));
    }
    index = later;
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
    private long checkedAtNanos;

    Part(LiveRecords live) {
      this.live = live;
      if (live.partition >= index().logs().size()) { // The partition is being added.
        adopt(lookups.refreshed());
      }
      firstLog = index().logs().get(live.partition);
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
      checkOpen.run();
      Failures.checkInterrupt();
      skipTo(position);
      while (wanted < offsets.length) {
        long offset = offsets[wanted];
        Slice held = batches;
        if (held != null && held.covers(offset)) {
          if (context.environment().nanoTime() - checkedAtNanos
              >= context.settings().maxStalenessNanos()) {
            adopt(lookups.current());
          }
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
      adopt(lookups.current());
      checkedAtNanos = index().refresh().startNanos();
      Chunk chunk = context.logs().peek(partition, offset, readBytes);
      if (chunk == null) {
        chunk = lookups.awaiter.await(context.logs().read(partition, offset, readBytes));
      }
      if (!index().logs().get(live.partition).isBeingRead(context)) {
        adopt(lookups.refreshed());
      } else if (chunk.slices().isEmpty()) {
        skipTo(Math.max(offset + 1, chunk.watermarks().logStart()));
      } else {
        batches = chunk.slices().get(0);
        inHand.resize(batches.array().length);
      }
    }

    Collection<LiveRecords> successorsOfErased() {
      if (found.cardinality() == offsets.length) {
        return List.of();
      } else if (context.offline()) {
        throw KeyLookups.notCached(partition, offsets[found.nextClearBit(0)]);
      }
      long[] erased =
          IntStream.range(0, offsets.length)
              .filter(i -> !found.get(i))
              .mapToLong(i -> offsets[i])
              .toArray();
      adopt(lookups.refreshed());
      return live.successors(erased, index().keys(), this::mayStillExist);
    }

    /** Whether a record that was not found, and has no successor, is worth another look. */
    private boolean mayStillExist() {
      if (!index().logs().get(live.partition).equals(firstLog)) {
        return true; // A new leader may have what the last one had erased.
      } else if (!context.logs().readCommitted()) {
        adopt(lookups.rebuilt());
      }
      return false;
    }

    @Override
    public boolean isCurrent() {
      return true;
    }

    @Override
    public long logStartOffset() {
      return 0;
    }

    @Override
    public void close() {
      batches = null;
      inHand.close();
    }
  }

  @Override
  protected void release() {
    unread.clear();
    index = null; // It would outlive its table, and count against no limit.
    if (part != null) {
      part.records.close();
      part = null;
    }
  }
}
