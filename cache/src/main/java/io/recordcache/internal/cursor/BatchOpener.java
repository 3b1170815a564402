package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.codec.EarlyStop;
import io.recordcache.internal.codec.OutputBuffer;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.util.zip.CRC32;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.jspecify.annotations.Nullable;

/**
 * Puts a cursor at the start of a raw batch, decompressing into a borrowed buffer if need be. One
 * thread; what it opened is valid until it opens another or is closed.
 */
public final class BatchOpener implements AutoCloseable {
  /** No larger array is even tried: the rest of the heap is in use for other things. */
  private static final long HEAP_LIMIT_BYTES = Runtime.getRuntime().maxMemory() / 4 * 3;

  /**
   * Before Java 22 no collection can run while another thread is in a native codec, and the JVM
   * gives up on an allocation that has waited for that a few times, however much is garbage.
   */
  private static final int ALLOCATION_ATTEMPTS = 4;

  /** What an opener does about a large batch that the memory account cannot cover. */
  enum WithoutRoom {
    /** For a reader, which keeps its batch for as long as the user likes, and so never waits. */
    GO_ON,
    /** For a lookup, which must close it on the same thread before any user code runs. */
    TAKE_TURNS,
    /** For work that nobody waits for, which must not take the heap that a caller needs. */
    REFUSE
  }

  private final Codecs codecs;
  private final int maxBatchBytes;
  private final RecordCursor cursor;
  private @Nullable OutputBuffer buffer;
  private @Nullable CRC32 legacyCrc;
  private final WithoutRoom withoutRoom;
  private @Nullable Reservation room;
  private boolean holdsLock;

  BatchOpener(Codecs codecs, int maxBatchBytes, RecordCursor cursor, WithoutRoom withoutRoom) {
    this.withoutRoom = withoutRoom;
    this.codecs = codecs;
    this.maxBatchBytes = maxBatchBytes;
    this.cursor = cursor;
  }

  /**
   * Opens a whole batch, and returns the size of its records. On failure the cursor has none.
   *
   * @param stop may move the cursor over the records of a magic 2 batch while they appear
   */
  public int open(byte[] raw, int at, @Nullable EarlyStop stop) {
    cursor.stop();
    if (RawBatch.isLegacy(raw, at)) {
      return openLegacy(raw, at);
    }
    int start = at + BatchHeader.SIZE;
    int end = at + BatchHeader.sizeInBytes(raw, at);
    int codec = BatchHeader.codec(raw, at);
    if (codec == Codecs.NONE) {
      requireWithinLimit(raw, at, end - start);
      cursor.open(raw, at, raw, start, end);
      return end - start;
    }
    if (stop != null) {
      cursor.open(raw, at, raw, 0, 0);
    }
    OutputBuffer records = decompress(raw, at, codec, start, end, stop);
    if (stop != null) {
      cursor.extend(records.array(), records.size());
    } else {
      cursor.open(raw, at, records.array(), 0, records.size());
    }
    return records.size();
  }

  private int openLegacy(byte[] raw, int at) {
    long offset = LegacyMessage.offset(raw, at);
    checkMessage(raw, at, offset);
    int codec = LegacyMessage.codec(raw, at);
    if (codec == Codecs.NONE) {
      int size = BatchHeader.sizeInBytes(raw, at);
      requireWithinLimit(raw, at, size);
      cursor.openLegacy(raw, at, raw, at, 1, 0);
      return size;
    }
    int start = LegacyMessage.valueStart(raw, at);
    int size = LegacyMessage.sizeOfField(raw, start);
    if (codec == Codecs.ZSTD || size < 0) {
      throw BatchErrors.invalid(
          cursor.partition(), offset, size < 0 ? "it wraps no value" : "zstd needs magic 2");
    }
    OutputBuffer messages = decompress(raw, at, codec, start, start + size, null);
    openWrapped(raw, at, messages.array(), messages.size());
    return messages.size();
  }

  private void openWrapped(byte[] raw, int wrapper, byte[] messages, int end) {
    long offset = LegacyMessage.offset(raw, wrapper);
    int count = 0;
    long last = 0;
    for (int at = 0; at < end; count++) {
      int size = end - at < LegacyMessage.MIN_SIZE ? 0 : BatchHeader.sizeInBytes(messages, at);
      if (size < LegacyMessage.MIN_SIZE || size > end - at) {
        // A consumer drops such a tail without a word, and then miscounts the others' offsets.
        throw BatchErrors.invalid(cursor.partition(), offset, "it wraps a cut-off message");
      }
      checkMessage(messages, at, offset);
      if (LegacyMessage.codec(messages, at) != Codecs.NONE) {
        throw BatchErrors.invalid(cursor.partition(), offset, "it wraps a compressed message");
      }
      last = LegacyMessage.offset(messages, at);
      at += size;
    }
    if (count == 0) {
      throw BatchErrors.invalid(cursor.partition(), offset, "it wraps no messages");
    }
    // Some producers leave the wrapper's offset at zero; only a broker's is sure to be the last.
    boolean relative = BatchHeader.magic(raw, wrapper) == 1 && offset != 0;
    if (relative && offset < last) {
      throw BatchErrors.invalid(cursor.partition(), offset, "it wraps the later offset " + last);
    }
    cursor.openLegacy(raw, wrapper, messages, 0, count, relative ? offset - last : 0);
  }

  private void checkMessage(byte[] array, int at, long batchOffset) {
    if (legacyCrc == null) {
      legacyCrc = new CRC32();
    }
    if (!LegacyMessage.crcMatches(array, at, legacyCrc)) {
      throw BatchErrors.corrupt(cursor.partition(), batchOffset, "its CRC does not match");
    }
    String flaw = LegacyMessage.flaw(array, at);
    if (flaw != null) {
      throw BatchErrors.invalid(cursor.partition(), batchOffset, flaw);
    }
  }

  private void requireWithinLimit(byte[] raw, int at, int size) {
    if (size > maxBatchBytes) {
      throw BatchErrors.tooLarge(
          cursor.partition(), BatchHeader.baseOffset(raw, at), maxBatchBytes);
    }
  }

  private OutputBuffer decompress(
      byte[] raw, int at, int codec, int start, int end, @Nullable EarlyStop stop) {
    OutputBuffer out = buffer;
    if (out == null) {
      out = codecs.takeBuffer();
      out.beforeLargeArray(withoutRoom == WithoutRoom.GO_ON ? null : this::reserve);
      buffer = out;
    }
    if (out.array().length > OutputBuffer.RETAINED_BYTES) {
      cursor.extend(raw, 0); // Or the cursor would hold the large array while it is replaced.
    }
    out.reset(maxBatchBytes);
    try {
      try {
        codecs.decompress(codec, BatchHeader.magic(raw, at), raw, start, end, out, stop);
      } catch (OutputBuffer.OutgrownException e) {
        decompressLarge(raw, at, codec, start, end, out);
      }
      return out;
    } catch (IOException e) {
      close();
      long offset = BatchHeader.baseOffset(raw, at);
      throw e instanceof OutputBuffer.LimitException
          ? BatchErrors.tooLarge(cursor.partition(), offset, maxBatchBytes)
          : BatchErrors.invalid(cursor.partition(), offset, e);
    }
  }

  private void decompressLarge(byte[] raw, int at, int codec, int start, int end, OutputBuffer out)
      throws IOException {
    byte magic = BatchHeader.magic(raw, at);
    int size = Codecs.measure(codec, magic, raw, start, end, maxBatchBytes);
    cursor.extend(raw, 0);
    if (size > HEAP_LIMIT_BYTES || !allocate(out, size)) {
      close();
      throw BatchErrors.tooLargeForHeap(cursor.partition(), BatchHeader.baseOffset(raw, at), size);
    }
    codecs.decompress(codec, magic, raw, start, end, out, null);
  }

  /** Only trying tells whether the heap has room. One array that is refused harms nothing else. */
  private static boolean allocate(OutputBuffer out, int size) {
    for (int attempt = 0; attempt < ALLOCATION_ATTEMPTS; attempt++) {
      try {
        out.resetExactly(size);
        return true;
      } catch (OutOfMemoryError e) {
        // The next attempt may get its collection.
      }
    }
    return false;
  }

  /** Reserves a large array in the account. To take turns is to wait until no other is over it. */
  @SuppressWarnings("LockNotBeforeTry") // Unlocked by close.
  private void reserve(int arrayBytes) {
    if (room == null) {
      room = codecs.account().newReservation();
    }
    if (!holdsLock && !room.tryResize(arrayBytes)) {
      if (withoutRoom == WithoutRoom.REFUSE) {
        throw new RecordTooLargeException("No room to decompress " + arrayBytes + " bytes");
      }
      codecs.overLimit().lock();
      holdsLock = true;
    }
  }

  /** Gives the buffer back. The opener may be used again. */
  @Override
  public void close() {
    cursor.clear();
    OutputBuffer borrowed = buffer;
    if (borrowed != null) {
      buffer = null;
      borrowed.beforeLargeArray(null);
      codecs.release(borrowed);
    }
    if (room != null) {
      room.close();
    }
    if (holdsLock) {
      holdsLock = false;
      codecs.overLimit().unlock();
    }
  }
}
