package io.recordcache.internal.codec;

import io.recordcache.internal.memory.MemoryAccount;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Decompresses with pooled contexts, and lends out buffers. Thread-safe.
 *
 * <p>A native context is borrowed for one call and never by a reader. So a reader that is dropped
 * without being closed leaks nothing, and closing this cannot free a context that is in use.
 */
public final class Codecs implements AutoCloseable {
  public static final int NONE = 0;
  static final int GZIP = 1;
  static final int SNAPPY = 2;
  static final int LZ4 = 3;
  public static final int ZSTD = 4;

  private static final int DEFLATE_MAX_RATIO = 1032;

  private final MemoryAccount account;
  private final Lock overLimit = new ReentrantLock();
  private final ObjectPool<GzipCodec> gzips = new ObjectPool<>();
  private final ObjectPool<ZstdCodec> zstds = new ObjectPool<>();
  private final ObjectPool<OutputBuffer> buffers = new ObjectPool<>();
  private volatile boolean closed;

  public Codecs(MemoryAccount account) {
    this.account = account;
  }

  /** The account in which callers count the large buffers that they fill. */
  public MemoryAccount account() {
    return account;
  }

  /** Held by the one lookup that may exceed the limit of the memory account for a large batch. */
  public Lock overLimit() {
    return overLimit;
  }

  /**
   * Decompresses {@code in[start, end)} into the empty buffer {@code out}.
   *
   * @param stop heeded only if the whole output is sure to fit the limit, so that a batch that is
   *     too large is so for each of its records
   * @throws IOException if the data is bad or too large
   */
  public void decompress(
      int codec,
      byte magic,
      byte[] in,
      int start,
      int end,
      OutputBuffer out,
      @Nullable EarlyStop stop)
      throws IOException {
    int safeRatio = out.limit() / Math.max(1, end - start);
    switch (codec) {
      case GZIP -> gzip(in, start, end, out, safeRatio >= DEFLATE_MAX_RATIO ? stop : null);
      case SNAPPY ->
          SnappyCodec.decompress(
              in, start, end, out, safeRatio >= SnappyCodec.MAX_RATIO ? stop : null);
      case LZ4 ->
          Lz4Codec.decompress(
              in, start, end, magic, out, safeRatio >= Lz4Codec.MAX_RATIO ? stop : null);
      case ZSTD -> zstd(in, start, end, out);
      default -> throw new IOException("unknown codec " + codec);
    }
  }

  /**
   * The size that {@link #decompress} would produce, found without keeping any of it.
   *
   * @throws IOException if the data is bad, or holds more than {@code maxBytes}
   */
  public static int measure(int codec, byte magic, byte[] in, int start, int end, int maxBytes)
      throws IOException {
    OutputBuffer counter = OutputBuffer.counting(maxBytes);
    InputStream bytes = new ByteArrayInputStream(in, start, end - start);
    switch (codec) {
      case GZIP -> counter.count(new GZIPInputStream(bytes));
      case SNAPPY -> SnappyCodec.decompress(in, start, end, counter, null);
      case LZ4 -> Lz4Codec.decompress(in, start, end, magic, counter, null);
      default -> counter.count(ZstdCodec.stream(bytes));
    }
    return counter.size();
  }

  private void gzip(byte[] in, int start, int end, OutputBuffer out, @Nullable EarlyStop stop)
      throws IOException {
    GzipCodec idle = gzips.take();
    GzipCodec gzip = idle == null ? new GzipCodec() : idle;
    try {
      gzip.decompress(in, start, end, out, stop);
    } finally {
      if (!gzips.offer(gzip)) {
        gzip.close();
      }
      freeIfClosed();
    }
  }

  private void zstd(byte[] in, int start, int end, OutputBuffer out) throws IOException {
    ZstdCodec idle = zstds.take();
    ZstdCodec zstd = idle == null ? new ZstdCodec() : idle;
    try {
      zstd.decompress(in, start, end, out);
    } finally {
      if (!zstds.offer(zstd)) {
        zstd.close();
      }
      freeIfClosed();
    }
  }

  public OutputBuffer takeBuffer() {
    OutputBuffer idle = buffers.take();
    return idle == null ? new OutputBuffer() : idle;
  }

  public void release(OutputBuffer buffer) {
    if (buffer.array().length > OutputBuffer.RETAINED_BYTES) {
      // The caller's stack may hold the buffer still when the next lookup needs the array's room.
      buffer.dropArray();
    } else if (buffers.offer(buffer)) {
      freeIfClosed();
    }
  }

  public void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The cache is closed");
    }
  }

  @Override
  public void close() {
    closed = true;
    freeIfClosed();
  }

  /** Follows every offer: either this sees the flag, or {@link #close} sees what was offered. */
  private void freeIfClosed() {
    if (!closed) {
      return;
    }
    for (GzipCodec gzip = gzips.take(); gzip != null; gzip = gzips.take()) {
      gzip.close();
    }
    for (ZstdCodec zstd = zstds.take(); zstd != null; zstd = zstds.take()) {
      zstd.close();
    }
    while (buffers.take() != null) {
      // Left to the garbage collector.
    }
  }
}
