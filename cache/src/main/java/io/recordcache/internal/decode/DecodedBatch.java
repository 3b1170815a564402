package io.recordcache.internal.decode;

import io.recordcache.storage.internal.BatchHeader;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A magic 2 batch made ready for lookups: its decompressed records, and where each starts. For an
 * uncompressed batch it is only the table. The header is always read from the raw batch.
 */
final class DecodedBatch {
  /** This object, two array headers, the key, and its places in the tier's map and queue. */
  private static final int OVERHEAD_BYTES = 160;

  private final byte @Nullable [] records;
  private final int[] positions;

  /** Whether it was used since the tier last looked. A hint, so races are harmless. */
  private boolean used;

  private DecodedBatch(byte @Nullable [] records, int[] positions) {
    this.records = records;
    this.positions = positions;
  }

  /** Reads all of the batch that the cursor has just opened, which has {@code size} bytes. */
  static DecodedBatch of(RecordCursor cursor, int size, boolean compressed) {
    Positions positions = new Positions();
    positions.addRecords(cursor, cursor.nextPosition());
    return new DecodedBatch(
        compressed ? Arrays.copyOf(cursor.array(), size) : null, positions.toArray());
  }

  long weight() {
    return OVERHEAD_BYTES + 4L * positions.length + (records == null ? 0 : records.length);
  }

  void markUsed() {
    if (!used) { // Writing every time would bounce the cache line between readers.
      used = true;
    }
  }

  boolean clearUsed() {
    boolean was = used;
    used = false;
    return was;
  }

  /** Puts the cursor on the record with this offset, if there is one. */
  boolean seek(RecordCursor cursor, byte[] raw, int at, long offset) {
    int origin = records == null ? at + BatchHeader.SIZE : 0;
    if (records == null) {
      cursor.open(raw, at, raw, origin, at + BatchHeader.sizeInBytes(raw, at));
    } else {
      cursor.open(raw, at, records, origin, records.length);
    }
    int low = 0;
    int high = positions.length - 1;
    // The first guess is right unless compaction has removed an earlier record.
    int guess = (int) Math.min(high, offset - BatchHeader.baseOffset(raw, at));
    for (; low <= high; guess = (low + high) >>> 1) {
      cursor.readAt(origin + positions[guess]);
      if (cursor.offset() == offset) {
        return true;
      } else if (cursor.offset() < offset) {
        low = guess + 1;
      } else {
        high = guess - 1;
      }
    }
    return false;
  }
}
