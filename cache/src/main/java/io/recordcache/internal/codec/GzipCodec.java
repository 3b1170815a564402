package io.recordcache.internal.codec;

import java.io.IOException;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/**
 * Reads gzip members (RFC 1952) with one reused inflater.
 *
 * <pre>
 * 1f 8b 08, flags, 6 bytes, [extra] [name] [comment] [header CRC], deflate data, CRC32, size
 * </pre>
 */
final class GzipCodec implements AutoCloseable {
  private static final int HEADER_BYTES = 10;
  private static final int TRAILER_BYTES = 8;
  private static final int HEADER_CRC = 2;
  private static final int EXTRA = 4;
  private static final int NAME = 8;
  private static final int COMMENT = 16;
  private static final int MIN_STEP_BYTES = 2048;
  private static final int NONE = -1;

  private final Inflater inflater = new Inflater(true);
  private final CRC32 crc = new CRC32();
  private final byte[] overflow = new byte[1];

  void decompress(byte[] in, int start, int end, OutputBuffer out, @Nullable EarlyStop stop)
      throws IOException {
    int at = skipHeader(in, start, end);
    if (at == NONE) {
      throw new IOException("no gzip header");
    }
    // Like the consumer's GZIPInputStream, ignore trailing bytes that do not start a member.
    while (at != NONE) {
      int memberStart = out.size();
      try {
        inflater.setInput(in, at, end - at);
        if (!inflate(out, stop)) {
          return;
        }
        at = end - inflater.getRemaining();
      } catch (DataFormatException e) {
        throw new IOException("bad gzip data: " + e.getMessage(), e);
      } finally {
        inflater.reset();
      }
      int size = out.size() - memberStart;
      if (end - at < TRAILER_BYTES
          || Bytes.littleInt32(in, at) != checksum(out.array(), memberStart, size)
          || Bytes.littleInt32(in, at + 4) != size) {
        throw new IOException("the gzip trailer does not match the data");
      }
      at = skipHeader(in, at + TRAILER_BYTES, end);
    }
  }

  /** Inflates one member, and returns false if it was stopped early. */
  private boolean inflate(OutputBuffer out, @Nullable EarlyStop stop)
      throws IOException, DataFormatException {
    while (!inflater.finished()) {
      if (out.remaining() == 0) {
        out.growBy(
            Math.max(OutputBuffer.firstSize(inflater.getRemaining()), inflater.getRemaining()));
      }
      int step =
          stop == null
              ? out.remaining()
              : Math.min(out.remaining(), Math.max(MIN_STEP_BYTES, out.size() / 8));
      int count =
          step == 0 ? inflater.inflate(overflow) : inflater.inflate(out.array(), out.size(), step);
      if (count > step) {
        throw new OutputBuffer.LimitException();
      }
      if (count == 0 && !inflater.finished()) {
        throw new IOException("the gzip data is cut off");
      }
      out.advance(count);
      if (stop != null && stop.isSatisfiedBy(out)) {
        return false;
      }
    }
    return true;
  }

  /** Where the deflate data starts, or {@code NONE} if there is no whole, valid header. */
  private int skipHeader(byte[] in, int start, int end) {
    if (end - start < HEADER_BYTES || Bytes.int32(in, start) >>> 8 != 0x1F8B08) {
      return NONE;
    }
    int flags = in[start + 3];
    long at = (long) start + HEADER_BYTES;
    if ((flags & EXTRA) != 0) {
      at += 2 + (end - at < 2 ? 0 : Bytes.little(in, (int) at, 2));
    }
    for (int strings = Integer.bitCount(flags & (NAME | COMMENT)); strings > 0; strings--) {
      while (at < end && in[(int) at] != 0) {
        at++;
      }
      at++;
    }
    if ((flags & HEADER_CRC) != 0) {
      if (end - at < 2
          || Bytes.little(in, (int) at, 2) != (checksum(in, start, (int) at - start) & 0xFFFF)) {
        return NONE;
      }
      at += 2;
    }
    return at <= end ? (int) at : NONE;
  }

  private int checksum(byte[] array, int at, int length) {
    crc.reset();
    crc.update(array, at, length);
    return (int) crc.getValue();
  }

  @Override
  public void close() {
    inflater.end();
  }
}
