package io.recordcache.internal.codec;

import java.io.IOException;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * Reads one lz4 frame. Numbers are little-endian.
 *
 * <pre>
 * magic, flags, block size code, [int64 content size], header checksum
 * blocks of: int32 length (top bit: stored as is), data, [int32 checksum]
 * int32 zero, [int32 content checksum]
 * </pre>
 *
 * <p>Like the consumer, it verifies neither the content size nor the content checksum.
 */
final class Lz4Codec {
  /** One more byte of a match's length copies 255 more. */
  static final int MAX_RATIO = 255;

  private static final int MAGIC = 0x184D2204;
  private static final int VERSION_AND_RESERVED = 0xC3;
  private static final int VERSION_1 = 0x40;
  private static final int INDEPENDENT_BLOCKS = 0x20;
  private static final int BLOCK_CHECKSUMS = 0x10;
  private static final int CONTENT_SIZE = 0x08;
  private static final int CONTENT_CHECKSUM = 0x04;

  private static final LZ4SafeDecompressor BLOCKS = LZ4Factory.fastestInstance().safeDecompressor();
  private static final XXHash32 HASH = XXHashFactory.fastestInstance().hash32();

  /** For the few bytes of a header, a native call would cost more than the hashing. */
  private static final XXHash32 HEADER_HASH = XXHashFactory.safeInstance().hash32();

  private Lz4Codec() {}

  /** Under magic 0 the header checksum is ignored: Kafka then computed it over the wrong bytes. */
  static void decompress(
      byte[] in, int start, int end, byte magic, OutputBuffer out, @Nullable EarlyStop stop)
      throws IOException {
    need(7, start, end);
    int flags = in[start + 4];
    int sizeCode = in[start + 5];
    if (Bytes.littleInt32(in, start) != MAGIC
        || (flags & VERSION_AND_RESERVED) != VERSION_1
        || (sizeCode & 0xCF) != 0x40) {
      throw new IOException("no lz4 frame header of a supported kind");
    }
    if ((flags & INDEPENDENT_BLOCKS) == 0) {
      throw new IOException("the lz4 frame has linked blocks, which Kafka does not support");
    }
    int descriptorBytes = (flags & CONTENT_SIZE) == 0 ? 2 : 10;
    need(5 + descriptorBytes, start, end);
    int at = start + 5 + descriptorBytes;
    if (magic != 0
        && in[at - 1] != (byte) (HEADER_HASH.hash(in, start + 4, descriptorBytes, 0) >> 8)) {
      throw new IOException("the lz4 header checksum does not match");
    }
    int maxBlockBytes = 1 << (8 + 2 * (sizeCode >> 4));
    int checksumBytes = (flags & BLOCK_CHECKSUMS) == 0 ? 0 : 4;
    while (stop == null || !stop.isSatisfiedBy(out)) {
      need(4, at, end);
      int word = Bytes.littleInt32(in, at);
      int length = word & Integer.MAX_VALUE;
      at += 4;
      if (length == 0) {
        need((flags & CONTENT_CHECKSUM) == 0 ? 0 : 4, at, end);
        return;
      }
      if (length > maxBlockBytes) {
        throw new IOException("an lz4 block of " + length + " bytes exceeds " + maxBlockBytes);
      }
      need(length + checksumBytes, at, end);
      if (checksumBytes > 0 && Bytes.littleInt32(in, at + length) != HASH.hash(in, at, length, 0)) {
        throw new IOException("an lz4 block checksum does not match");
      }
      if (out.isCounting()) {
        out.count(word < 0 ? length : measure(in, at, at + length));
      } else if (word < 0) {
        out.require(length);
        System.arraycopy(in, at, out.array(), out.size(), length);
        out.advance(length);
      } else {
        block(in, at, length, maxBlockBytes, out);
      }
      at += length + checksumBytes;
    }
  }

  private static void need(int bytes, int at, int end) throws IOException {
    if (bytes > end - at) {
      throw new IOException("the lz4 frame is cut off");
    }
  }

  private static void block(byte[] in, int at, int length, int maxBlockBytes, OutputBuffer out)
      throws IOException {
    out.growBy(OutputBuffer.firstSize(length));
    while (true) {
      int room = Math.min(out.remaining(), maxBlockBytes);
      try {
        out.advance(BLOCKS.decompress(in, at, length, out.array(), out.size(), room));
        return;
      } catch (LZ4Exception e) {
        // The library fails the same way for too little room as for damage.
        long size = measure(in, at, at + length);
        if (size <= room || size > maxBlockBytes) {
          throw new IOException("bad lz4 block", e);
        }
        out.require(size);
      }
    }
  }

  /**
   * The size that a block's sequences add up to. Each is a token of two 4-bit lengths, the rest of
   * the literal length, the literals, a 2-byte distance and the rest of the match length.
   */
  private static long measure(byte[] in, int start, int end) {
    long size = 0;
    long at = start;
    while (at < end) {
      int token = in[(int) at++] & 0xFF;
      long literals = (token & 0xF0L) >> 4;
      for (int more = literals == 15 ? 255 : 0; more == 255 && at < end; literals += more) {
        more = in[(int) at++] & 0xFF;
      }
      size += literals;
      at += literals + 2;
      if (at <= end) {
        size += (token & 15) + 4;
        for (int more = (token & 15) == 15 ? 255 : 0; more == 255 && at < end; size += more) {
          more = in[(int) at++] & 0xFF;
        }
      }
    }
    return size;
  }
}
