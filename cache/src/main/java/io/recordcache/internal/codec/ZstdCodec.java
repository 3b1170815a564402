package io.recordcache.internal.codec;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.IOException;
import java.io.InputStream;

/**
 * Reads zstd frames (RFC 8878) in one native call, straight into the output. Unlike streaming, that
 * copies nothing and allocates no window, whatever size a frame asks for. The Java producer
 * declares no content size, so a batch that outgrows the buffer is started again in a larger one.
 */
final class ZstdCodec implements AutoCloseable {
  private static final int MAGIC = 0xFD2FB528;
  private static final int SKIPPABLE_MAGIC = 0x184D2A50;
  private static final int MAX_BLOCK_BYTES = 128 << 10;
  private static final int RUN_BLOCK = 1;
  private static final int COMPRESSED_BLOCK = 2;

  private final ZstdDecompressCtx context = new ZstdDecompressCtx();

  void decompress(byte[] in, int start, int end, OutputBuffer out) throws IOException {
    out.growBy(Math.max(OutputBuffer.firstSize(end - start), 2L * (end - start)));
    while (true) {
      int room = out.remaining();
      try {
        out.advance(context.decompressByteArray(out.array(), 0, room, in, start, end - start));
        return;
      } catch (ZstdException e) {
        // Damage can look like too little room, so grow only as far as the blocks could fill.
        long bound =
            e.getErrorCode() == Zstd.errDstSizeTooSmall() ? bound(in, start, end, out.limit()) : 0;
        if (bound <= room) {
          throw new IOException("bad zstd data: " + e.getMessage(), e);
        }
        if (room == out.limit()) {
          throw new OutputBuffer.LimitException();
        }
        out.growBy(Math.min(bound, 4L * room));
      }
    }
  }

  /** The slow way, which needs no room on the heap for the output. */
  static InputStream stream(InputStream frames) throws IOException {
    return new ZstdInputStreamNoFinalizer(frames);
  }

  /**
   * The most that these frames can hold, going by their headers.
   *
   * <pre>
   * magic, descriptor, [window], [dictionary id], [content size]
   * blocks of: 3 bytes (last flag, 2-bit type, length), data
   * [checksum]
   * </pre>
   */
  private static long bound(byte[] in, int start, int end, int limit) throws IOException {
    long bound = 0;
    long at = start;
    while (at < end) {
      int magic = (int) field(in, at, 4, end);
      if ((magic & ~0xF) == SKIPPABLE_MAGIC) {
        at += 8 + field(in, at + 4, 4, end);
        continue;
      }
      if (magic != MAGIC) {
        throw new IOException("no zstd frame header");
      }
      int descriptor = (int) field(in, at + 4, 1, end);
      int singleSegment = (descriptor >> 5) & 1;
      int sizeBytes = descriptor >> 6 == 0 ? singleSegment : 1 << (descriptor >> 6);
      at += 6 - singleSegment + ((1 << (descriptor & 3)) >> 1);
      if (Long.compareUnsigned(field(in, at, sizeBytes, end), limit) > 0) {
        throw new OutputBuffer.LimitException();
      }
      at += sizeBytes;
      int block;
      do {
        block = (int) field(in, at, 3, end);
        int type = (block >> 1) & 3;
        bound += type == COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : block >> 3;
        at += 3 + (type == RUN_BLOCK ? 1 : block >> 3);
      } while ((block & 1) == 0);
      at += (descriptor & 4) == 0 ? 0 : 4;
    }
    return bound;
  }

  private static long field(byte[] in, long at, int width, int end) throws IOException {
    if (width > end - at) {
      throw new IOException("the zstd frame is cut off");
    }
    return Bytes.little(in, (int) at, width);
  }

  @Override
  public void close() {
    context.close();
  }
}
