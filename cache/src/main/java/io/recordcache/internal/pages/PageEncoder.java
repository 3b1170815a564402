package io.recordcache.internal.pages;

import io.recordcache.internal.cursor.Positions;
import io.recordcache.internal.cursor.RecordCursor;
import io.recordcache.internal.pages.fsst.SymbolEncoder;
import io.recordcache.internal.pages.fsst.SymbolTrainer;
import io.recordcache.internal.stored.StoredPages;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Cuts one decompressed magic 2 batch into the bytes of {@link Page}s. One thread. */
final class PageEncoder {
  /** A larger array may take a region of G1's to itself, and so far more heap than its size. */
  private static final int MAX_PAGE_BYTES = 256 << 10;

  /**
   * The plain records of a page usually take no more than this. A lookup on disk reads a whole
   * page, and each page costs about 180 bytes beside its records.
   */
  private static final int USUAL_PAGE_BYTES = 6 << 10;

  private static final byte LOG_APPEND_TIME = 0x08;

  private final RecordCursor cursor;
  private final byte[] raw;
  private final int at;
  private final int shift;
  private final Positions records = new Positions();
  private byte[] scratch = {};

  /** Reads all of {@code raw[at]}, which the cursor has just opened, and throws if it is flawed. */
  PageEncoder(RecordCursor cursor, byte[] raw, int at) {
    this.cursor = cursor;
    this.raw = raw;
    this.at = at;
    int start = cursor.nextPosition();
    records.addRecords(cursor);
    shift = shiftFor(records.size(), cursor.nextPosition() - start);
  }

  /** The longest span that the batch fills half of, and that makes pages of a usual size. */
  private static int shiftFor(int records, int recordsBytes) {
    int shift = HeapPages.LONGEST_SHIFT;
    while (shift > 0
        && (records < 1 << (shift - 1) || recordsBytes / records > USUAL_PAGE_BYTES >> shift)) {
      shift -= HeapPages.SHIFT_STEP;
    }
    return shift;
  }

  /** Shows each record to a trainer. */
  void train(SymbolTrainer trainer) {
    for (int record = 0; record < records.size(); record++) {
      trainer.observe(cursor.array(), records.get(record), cursor.readAt(records.get(record)));
    }
  }

  /**
   * Hands over, in order, the pages that have any of the offsets {@code [from, to)}. Spans without
   * a record, and those whose records are too large, get none.
   */
  void encode(long from, long to, @Nullable SymbolEncoder symbols, Consumer<byte[]> pages) {
    long batchFrom = BatchHeader.baseOffset(raw, at);
    long batchLast = BatchHeader.nextOffset(raw, at) - 1;
    long mask = (1L << shift) - 1;
    for (int first = 0, next; first < records.size(); first = next) {
      long offset = offsetOf(first);
      next = first + 1;
      while (next < records.size() && offsetOf(next) <= (offset | mask)) {
        next++;
      }
      long pageFrom = Math.max(batchFrom, offset & ~mask);
      long pageLast = Math.min(batchLast, offset | mask);
      int plainBytes = cursor.readAt(records.get(next - 1)) - records.get(first);
      if (pageFrom <= pageLast
          && pageLast >= from
          && pageFrom < to
          && plainBytes <= MAX_PAGE_BYTES) {
        int offsets = (int) (pageLast - pageFrom) + 1;
        int indexEnd = Page.indexEntry(offsets + 1);
        if (scratch.length < indexEnd + 2 * plainBytes) {
          scratch = new byte[indexEnd + 2 * plainBytes];
        }
        int size = write(pageFrom, offsets, first, next, symbols);
        if (symbols != null && size - indexEnd > plainBytes - plainBytes / 8) {
          size =
              write(pageFrom, offsets, first, next, null); // Too little saved to pay for decoding.
        }
        pages.accept(
            StoredPages.frame(Run.PAGES_FROM + pageFrom, offsets, Arrays.copyOf(scratch, size)));
      }
    }
  }

  private long offsetOf(int record) {
    cursor.readAt(records.get(record));
    return cursor.offset();
  }

  /** Writes a page of the records {@code [first, next)} to the scratch array; returns its size. */
  private int write(long from, int offsets, int first, int next, @Nullable SymbolEncoder symbols) {
    ByteBuffer page = ByteBuffer.wrap(scratch).put(raw, at, BatchHeader.SIZE);
    int size = Page.indexEntry(offsets + 1);
    int longest = 0;
    int count = 0;
    int record = first;
    for (int n = 0; n < offsets; n++) {
      page.putInt(Page.indexEntry(n), size);
      while (record < next && offsetOf(record) < from + n) {
        record++;
      }
      if (record < next && cursor.offset() == from + n) {
        int start = records.get(record++);
        int end = cursor.readAt(start);
        longest = Math.max(longest, end - start);
        count++;
        if (symbols == null) {
          System.arraycopy(cursor.array(), start, scratch, size, end - start);
          size += end - start;
        } else {
          size = symbols.encode(cursor.array(), start, end, scratch, size);
        }
      }
    }
    page.putInt(Page.indexEntry(offsets), size)
        .putShort(
            BatchHeader.ATTRIBUTES, (short) (BatchHeader.attributes(raw, at) & LOG_APPEND_TIME))
        .putLong(Page.SYMBOLS_ID, symbols == null ? 0 : symbols.table().id())
        .put(Page.SHIFT, (byte) shift)
        .put(Page.VERSION, Page.CURRENT_VERSION)
        .putInt(Page.BATCH_BYTES, BatchHeader.sizeInBytes(raw, at))
        .putInt(Page.RECORD_COUNT, count)
        .putInt(Page.LONGEST_RECORD, longest);
    return size;
  }
}
