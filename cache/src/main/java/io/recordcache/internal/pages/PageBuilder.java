package io.recordcache.internal.pages;

import io.recordcache.internal.codec.Bytes;
import io.recordcache.internal.cursor.Positions;
import io.recordcache.internal.cursor.RecordCursor;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.pages.fsst.SymbolEncoder;
import io.recordcache.internal.pages.fsst.SymbolTrainer;
import io.recordcache.storage.internal.BatchHeader;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Cuts one decompressed magic 2 batch into pages for the tier. One thread. */
final class PageBuilder {
  /** A larger array may take a region of G1's to itself, and so far more heap than its size. */
  private static final int MAX_PAGE_BYTES = 256 << 10;

  /** A full tier takes this part of a batch at a time, so a scan decompresses it only so often. */
  private static final int PARTS_OF_A_BATCH = 8;

  private final DecodedTier tier;
  private final RecordCursor cursor;
  private final Provenance provenance;
  private final byte[] raw;
  private final int at;
  private final String topic;
  private final int shift;
  private final Positions records = new Positions();
  private byte[] scratch = {};

  /** Reads all of {@code raw[at]}, which the cursor has just opened, and throws if it is flawed. */
  PageBuilder(DecodedTier tier, RecordCursor cursor, Provenance provenance, byte[] raw, int at) {
    this.tier = tier;
    this.cursor = cursor;
    this.provenance = provenance;
    this.raw = raw;
    this.at = at;
    // Or each caller's copy of the name would stay in the heap, uncounted.
    topic = cursor.partition().topic().intern();
    int start = cursor.nextPosition();
    records.addRecords(cursor);
    shift = DecodedTier.shiftFor(records.size(), cursor.nextPosition() - start);
  }

  /**
   * Keeps the page of an offset, and the batch's other pages while the tier has room to spare.
   *
   * @return whether there is a record at the offset, which the cursor is then on
   */
  boolean keepAround(long wanted) {
    long batchFrom = BatchHeader.baseOffset(raw, at);
    long batchTo = BatchHeader.nextOffset(raw, at);
    long mask = (1L << shift) - 1;
    long part = (batchTo - batchFrom) / PARTS_OF_A_BATCH;
    int found = -1;
    for (int first = 0, next; first < records.size(); first = next) {
      long offset = offsetOf(first);
      long from = Math.max(batchFrom, offset & ~mask);
      long last = Math.min(batchTo - 1, offset | mask);
      for (next = first; next < records.size() && offsetOf(next) <= (offset | mask); next++) {
        found = cursor.offset() == wanted ? next : found;
      }
      if (from <= last && ((last >= wanted && from - wanted <= part) || tier.hasRoomToSpare())) {
        keep(
            new Page.Range(topic, cursor.partition().partition(), from, last + 1, shift),
            first,
            next);
      }
    }
    return found >= 0 && offsetOf(found) == wanted;
  }

  private long offsetOf(int record) {
    cursor.readAt(records.get(record));
    return cursor.offset();
  }

  private void keep(Page.Range range, int first, int next) {
    Page kept = tier.get(topic, range.partition(), range.from());
    int plainBytes = cursor.readAt(records.get(next - 1)) - records.get(first);
    if ((kept != null && kept.isFrom(provenance)) || plainBytes > MAX_PAGE_BYTES) {
      return;
    }
    SymbolTrainer trainer = tier.trainer(topic);
    for (int record = first; trainer != null && record < next; record++) {
      trainer.observe(cursor.array(), records.get(record), cursor.readAt(records.get(record)));
    }
    int indexEnd = Page.indexEntry((int) (range.to() - range.from()) + 1);
    if (scratch.length < indexEnd + 2 * plainBytes) {
      scratch = new byte[indexEnd + 2 * plainBytes];
    }
    SymbolEncoder encoder = trainer == null ? null : trainer.encoder();
    Page page = write(range, first, next, encoder);
    if (encoder != null && page.arrayBytes() - indexEnd > plainBytes - plainBytes / 8) {
      page = write(range, first, next, null); // Too little was saved to pay for decoding.
    }
    tier.put(page);
  }

  private Page write(Page.Range range, int first, int next, @Nullable SymbolEncoder encoder) {
    int offsets = (int) (range.to() - range.from());
    System.arraycopy(raw, at, scratch, 0, BatchHeader.SIZE);
    int size = Page.indexEntry(offsets + 1);
    int longest = 0;
    int record = first;
    for (int n = 0; n < offsets; n++) {
      Bytes.putInt32(scratch, Page.indexEntry(n), size);
      while (record < next && offsetOf(record) < range.from() + n) {
        record++;
      }
      if (record < next && cursor.offset() == range.from() + n) {
        int start = records.get(record);
        int end = cursor.readAt(start);
        longest = Math.max(longest, end - start);
        if (encoder == null) {
          System.arraycopy(cursor.array(), start, scratch, size, end - start);
          size += end - start;
        } else {
          size = encoder.encode(cursor.array(), start, end, scratch, size);
        }
        record++;
      }
    }
    Bytes.putInt32(scratch, Page.indexEntry(offsets), size);
    return new Page(
        range,
        provenance,
        Arrays.copyOf(scratch, size),
        encoder == null ? null : encoder.table(),
        longest);
  }
}
