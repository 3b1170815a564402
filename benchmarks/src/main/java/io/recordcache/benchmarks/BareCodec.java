package io.recordcache.benchmarks;

import com.github.luben.zstd.ZstdDecompressCtx;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;
import org.xerial.snappy.Snappy;

/**
 * The least that a replay must do: the libraries that the cache uses, decompressing the Java
 * producer's batches with one context into one buffer. It verifies no checksum and parses no
 * record.
 */
final class BareCodec implements AutoCloseable {
  private static final int GZIP_HEADER_BYTES = 10;
  private static final int LZ4_HEADER_BYTES = 7;
  private static final int SNAPPY_HEADER_BYTES = 16;

  private final LZ4SafeDecompressor lz4 = LZ4Factory.fastestInstance().safeDecompressor();
  private final ZstdDecompressCtx zstd = new ZstdDecompressCtx();
  private final Inflater inflater = new Inflater(true);
  private final byte[] out = new byte[16 << 20];
  private final String codec;

  BareCodec(String codec) {
    this.codec = codec;
  }

  /** Decompresses a batch's records into {@link #output}, and returns their size. */
  int decompress(byte[] batch) throws IOException {
    int at = BatchHeader.SIZE;
    return switch (codec) {
      case "lz4" -> lz4(batch, at + LZ4_HEADER_BYTES);
      case "zstd" -> zstd.decompressByteArray(out, 0, out.length, batch, at, batch.length - at);
      case "snappy" -> snappy(batch, at + SNAPPY_HEADER_BYTES);
      case "gzip" -> gzip(batch, at + GZIP_HEADER_BYTES);
      default -> throw new IllegalArgumentException("There is nothing to decompress in " + codec);
    };
  }

  byte[] output() {
    return out;
  }

  private int lz4(byte[] batch, int start) {
    ByteBuffer blocks = ByteBuffer.wrap(batch).order(ByteOrder.LITTLE_ENDIAN);
    int size = 0;
    for (int at = start; blocks.getInt(at) != 0; ) {
      int word = blocks.getInt(at);
      int length = word & Integer.MAX_VALUE;
      at += Integer.BYTES;
      if (word < 0) {
        System.arraycopy(batch, at, out, size, length);
        size += length;
      } else {
        size += lz4.decompress(batch, at, length, out, size);
      }
      at += length;
    }
    return size;
  }

  private int snappy(byte[] batch, int start) throws IOException {
    ByteBuffer chunks = ByteBuffer.wrap(batch);
    int size = 0;
    for (int at = start; at < batch.length; at += Integer.BYTES + chunks.getInt(at)) {
      size += Snappy.uncompress(batch, at + Integer.BYTES, chunks.getInt(at), out, size);
    }
    return size;
  }

  private int gzip(byte[] batch, int start) throws IOException {
    inflater.reset();
    inflater.setInput(batch, start, batch.length - start);
    try {
      return inflater.inflate(out);
    } catch (DataFormatException e) {
      throw new IOException(e);
    }
  }

  @Override
  public void close() {
    zstd.close();
    inflater.end();
  }
}
