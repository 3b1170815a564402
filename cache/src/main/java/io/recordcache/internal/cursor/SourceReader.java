package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.codec.OutputBuffer;
import io.recordcache.internal.log.Slice;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.jspecify.annotations.Nullable;

/**
 * Takes batches from a source, one after another. For each read of the source it makes a plan from
 * the headers alone: the batches that hold wanted records, in the order of delivery. Nothing
 * outside the plan is ever decompressed, here or ahead.
 */
abstract class SourceReader extends CursorReader {
  final BatchSource source;

  /** Where the reader stands, as {@link BatchSource#read} defines it for its direction. */
  long position;

  private final Codecs codecs;
  private final @Nullable DecodeAhead ahead;
  private final Positions plan = new Positions();
  private @Nullable Slice batches;
  private int planned;
  private int taken;
  private boolean justRead;
  private boolean exhausted;

  SourceReader(
      TopicPartition partition,
      BatchSource source,
      long position,
      Codecs codecs,
      int maxBatchBytes,
      @Nullable DecodeAhead ahead) {
    super(partition, codecs, maxBatchBytes);
    this.source = source;
    this.position = position;
    this.codecs = codecs;
    this.ahead = ahead;
    if (ahead == null) { // A worker may still be reading batches that the reader has dropped.
      source.allowArrayReuse();
    }
  }

  /** Whether the position has reached the end of what is wanted. */
  abstract boolean isAtEnd();

  /**
   * Lists the batches to enter, in order, from those at {@code start} and after.
   *
   * @param enough how many will do for now
   * @return where to go on from, which is the batches' end if the plan is complete
   */
  abstract int plan(Slice read, int start, int enough, Positions into);

  /** The position once everything that these batches cover has been passed. */
  abstract long positionAfter(Slice read);

  /** The position once everything before this batch in the plan has been passed. */
  abstract long positionBefore(byte[] array, int at);

  /** Called with the cursor at the batch's start. If it throws, the batch is entered again. */
  abstract void entered(byte[] array, int at);

  /**
   * Opens the next batch of the plan, reading the source as needed. Returns false at the end.
   *
   * <p>Keep it above 325 bytes of bytecode. JDK 17 inlines a shorter one into {@code next}, which
   * is then too large to be inlined into the user's loop, and an lz4 replay loses 5%.
   */
  final boolean enterBatch() {
    while (!exhausted && !isAtEnd()) {
      Slice current = batches;
      if (current != null && taken == plan.size()) {
        if (planned < current.end()) {
          planMore(current);
        } else {
          position = positionAfter(current);
          drop();
        }
        continue;
      }
      codecs.requireOpen();
      if (current == null) {
        Slice read = source.read(position);
        if (read == null) {
          return finish();
        }
        if (positionAfter(read) == position) {
          throw new IllegalStateException(
              "Offsets [%d, %d) of %s lead nowhere from offset %d"
                  .formatted(read.from(), read.to(), cursor.partition(), position));
        }
        batches = read;
        planned = read.start();
        justRead = true;
        planMore(read);
        continue;
      }
      byte[] array = current.array();
      int at = plan.get(taken);
      position = positionBefore(array, at);
      if (!justRead && !source.isCurrent()) {
        drop();
      } else if (!isAtEnd()) {
        justRead = false;
        OutputBuffer records = ahead == null ? null : ahead.take(array, plan, taken);
        if (records != null) {
          cursor.open(array, at, records.array(), 0, records.size());
        } else {
          int size = opener.open(array, at, null);
          if (ahead != null) {
            ahead.expect(size);
          }
        }
        entered(array, at);
        taken++;
        return true;
      }
    }
    return finish();
  }

  /** Gives everything back at the end, since a finished reader is often left unclosed. */
  final boolean finish() {
    exhausted = true;
    letGoOfBatch();
    opener.close();
    release();
    return false;
  }

  /**
   * Walking all the headers at once waits on memory for each, which costs a fast codec a tenth of
   * its time. So a reader that decompresses nothing ahead plans one batch at a time.
   */
  private void planMore(Slice current) {
    plan.clear();
    taken = 0;
    try {
      planned = plan(current, planned, ahead == null ? 1 : Integer.MAX_VALUE, plan);
    } catch (CorruptRecordException e) {
      drop();
      throw e;
    }
  }

  private void drop() {
    letGoOfBatch();
    batches = null;
    if (ahead != null) {
      ahead.cancel();
    }
  }

  @Override
  final void release() {
    batches = null;
    if (ahead != null) {
      ahead.close();
    }
    source.close();
  }
}
