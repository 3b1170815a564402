package io.recordcache.internal.cursor;

import io.recordcache.RecordReader;
import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.codec.OutputBuffer;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.apache.kafka.common.errors.CorruptRecordException;

/** Reads every record in a buffer of unchecked batches, whatever their offsets. */
public final class BufferReader extends CursorReader {
  /** No cache owns these readers, so they share one small pool that is never closed. */
  private static final Codecs CODECS = new Codecs(new MemoryAccount());

  private static final int LENGTH = 8;
  private static final int MAGIC = 16;
  private static final int CRC_COVERS_FROM = 21;
  private static final byte[] EMPTY = {};

  private final int maxBatchBytes;
  private final CRC32C crc = new CRC32C();
  private ByteBuffer input;
  private int position;

  /** The current batch, if the buffer does not expose an array. */
  private byte[] staged = EMPTY;

  private BufferReader(ByteBuffer input, int maxBatchBytes) {
    super(BatchErrors.NO_PARTITION, CODECS, maxBatchBytes);
    this.input = input;
    this.maxBatchBytes = maxBatchBytes;
  }

  /** See {@link RecordReader#of(ByteBuffer, int)}. */
  public static RecordReader over(ByteBuffer batches, int maxBatchBytes) {
    return new BufferReader(batches.slice(), Decoder.checkedLimit(maxBatchBytes));
  }

  @Override
  boolean advance() {
    while (!cursor.hasNext()) {
      int size = wholeBatchSize();
      if (size == 0) {
        return false;
      }
      if (input.hasArray()) {
        enter(input.array(), input.arrayOffset() + position, size);
      } else {
        enter(stage(size), 0, size);
      }
      position += size;
    }
    cursor.readNext();
    return true;
  }

  /** The size of the next batch, or 0 if there is none or it is cut off. */
  private int wholeBatchSize() {
    int available = input.limit() - position;
    if (available < BatchHeader.LOG_OVERHEAD) {
      return 0;
    }
    long size = BatchHeader.LOG_OVERHEAD + (long) input.getInt(position + LENGTH);
    if (size < LegacyMessage.MIN_SIZE) {
      throw corrupt("its length is impossible");
    }
    byte magic = available > MAGIC ? input.get(position + MAGIC) : 0;
    if (magic < 0 || magic > 2) {
      throw corrupt("it has the unknown magic " + magic);
    }
    if (size > available) {
      return 0;
    }
    if (magic == 2 && size < BatchHeader.SIZE) {
      throw corrupt("its length is impossible");
    }
    return (int) size;
  }

  private byte[] stage(int size) {
    // Records within the limit can take a little more than it once framed; snappy adds the most.
    if (size > maxBatchBytes + maxBatchBytes / 4L + 1024) {
      throw BatchErrors.tooLarge(BatchErrors.NO_PARTITION, input.getLong(position), maxBatchBytes);
    }
    if (size > staged.length || staged.length > Math.max(OutputBuffer.RETAINED_BYTES, 8L * size)) {
      cursor.clear();
      staged = new byte[Math.max(size, (int) Math.min(2L * size, OutputBuffer.RETAINED_BYTES))];
    }
    input.get(position, staged, 0, size);
    return staged;
  }

  private void enter(byte[] array, int at, int size) {
    if (!RawBatch.isLegacy(array, at)) {
      crc.reset();
      crc.update(array, at + CRC_COVERS_FROM, size - CRC_COVERS_FROM);
      if ((int) crc.getValue() != BatchHeader.crc(array, at)) {
        throw corrupt("its CRC does not match");
      }
    }
    if (RawBatch.hasData(array, at)) {
      opener.open(array, at, null);
    }
  }

  private CorruptRecordException corrupt(String reason) {
    return BatchErrors.corrupt(
        BatchErrors.NO_PARTITION, input.getLong(position), reason + " (at byte " + position + ")");
  }

  @Override
  void release() {
    input = ByteBuffer.wrap(EMPTY);
    staged = EMPTY;
  }
}
