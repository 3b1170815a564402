package io.recordcache.storage.contract;

import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.zip.CRC32C;

/**
 * Builds a run for a test of a storage. Its batches have true magic 2 headers and CRCs, and noise
 * in place of records. Not thread-safe.
 */
public final class RunBuilder {
  private static final int PADDING = 7;

  private final ByteArrayOutputStream batches = new ByteArrayOutputStream();
  private final long from;
  private final long version;
  private long next;
  private byte[] metadata;

  /**
   * Starts a run that covers offsets from {@code from}.
   *
   * @param version decides the noise and the metadata: the same version, offsets and size give the
   *     same batch
   */
  public RunBuilder(long from, long version) {
    this.from = from;
    this.version = version;
    this.next = from;
    this.metadata = ByteBuffer.allocate(Long.BYTES).putLong(version).array();
  }

  /** Leaves offsets out before the next batch, as compaction does. */
  public RunBuilder gap(long offsets) {
    next += offsets;
    return this;
  }

  /** Adds a batch that spans some offsets. Its size includes the 61 bytes of its header. */
  public RunBuilder batch(int offsets, int sizeInBytes) {
    byte[] bytes = new byte[sizeInBytes];
    new SplittableRandom(version * 1_000_003 + next).nextBytes(bytes);
    Arrays.fill(bytes, 0, BatchHeader.SIZE, (byte) 0);
    ByteBuffer batch = ByteBuffer.wrap(bytes);
    batch.putLong(0, next).putInt(8, sizeInBytes - BatchHeader.LOG_OVERHEAD).put(16, (byte) 2);
    batch.putInt(23, offsets - 1).putLong(43, -1).putInt(57, offsets);
    CRC32C crc = new CRC32C();
    crc.update(bytes, 21, sizeInBytes - 21);
    batch.putInt(17, (int) crc.getValue());
    batches.writeBytes(bytes);
    next += offsets;
    return this;
  }

  /** Adds several batches, as {@link #batch} does. */
  public RunBuilder batches(int count, int offsets, int sizeInBytes) {
    for (int i = 0; i < count; i++) {
      batch(offsets, sizeInBytes);
    }
    return this;
  }

  /** Replaces the metadata, which is otherwise the version's eight bytes. */
  public RunBuilder metadata(byte[] metadata) {
    this.metadata = metadata.clone();
    return this;
  }

  /** The run, as a slice of a larger array, like one from the network. */
  public Run build() {
    byte[] array = new byte[batches.size() + 2 * PADDING];
    System.arraycopy(batches.toByteArray(), 0, array, PADDING, batches.size());
    return new Run(from, next, metadata, array, PADDING, batches.size());
  }
}
