package io.recordcache.internal.codec;

import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.xerial.snappy.Snappy;

/**
 * Reads one raw snappy block, as librdkafka and sarama write, or the Java producer's framing.
 *
 * <pre>
 * 82 "SNAPPY" 00, two int32 versions, then chunks of: int32 length, raw block
 * </pre>
 *
 * <p>The header may come again between chunks. Its versions are ignored, because some clients write
 * them little-endian.
 */
final class SnappyCodec {
  /** The densest element takes 3 bytes to copy 64. */
  static final int MAX_RATIO = 22;

  private static final long MAGIC = 0x82534E4150505900L;
  private static final int HEADER_BYTES = 16;

  private SnappyCodec() {}

  static void decompress(byte[] in, int start, int end, OutputBuffer out, @Nullable EarlyStop stop)
      throws IOException {
    if (!isHeader(in, start, end)) {
      block(in, start, end - start, out);
      return;
    }
    int at = start;
    while (end - at >= Integer.BYTES) {
      if (isHeader(in, at, end)) {
        at += HEADER_BYTES;
        continue;
      }
      int length = Bytes.int32(in, at);
      at += Integer.BYTES;
      if (length < 0 || length > end - at) {
        throw new IOException("a snappy chunk declares " + length + " bytes of " + (end - at));
      }
      block(in, at, length, out);
      at += length;
      if (stop != null && stop.isSatisfiedBy(out)) {
        return;
      }
    }
  }

  private static boolean isHeader(byte[] in, int at, int end) {
    return end - at >= HEADER_BYTES && Bytes.int64(in, at) == MAGIC;
  }

  private static void block(byte[] in, int at, int length, OutputBuffer out) throws IOException {
    long size = declaredSize(in, at, length);
    if (size > (long) length * MAX_RATIO) {
      throw new IOException("a snappy block of " + length + " bytes cannot hold " + size);
    }
    if (out.isCounting()) {
      out.count(size);
      return;
    }
    // The native code trusts that the declared size fits, so this check guards the heap itself.
    out.require(size);
    if (size > 0) {
      try {
        out.advance(Snappy.uncompress(in, at, length, out.array(), out.size()));
      } catch (IOException e) {
        throw new IOException("bad snappy block: " + e.getMessage(), e);
      }
    }
  }

  /** The unsigned varint that a block starts with. */
  private static long declaredSize(byte[] in, int at, int length) throws IOException {
    long size = 0;
    for (int i = 0; i < Math.min(length, 5); i++) {
      size |= (in[at + i] & 0x7FL) << (7 * i);
      if (in[at + i] >= 0) {
        return size;
      }
    }
    throw new IOException("a snappy block does not start with its size");
  }
}
