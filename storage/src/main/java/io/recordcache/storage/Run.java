package io.recordcache.storage;

import io.recordcache.storage.internal.BatchHeader;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One or more consecutive, whole magic 2 batches, and the offsets that they cover.
 *
 * <p>A run covers {@code [from, to)}: every record that the log had there is in it. Compaction
 * leaves gaps, so {@code from} can lie below the first batch; {@code to} is the last batch's end. A
 * batch covers its own span and the gap before it.
 *
 * <p>A run shares its arrays with whoever made it and whoever reads it. Nobody may write to them,
 * but for a caller that lent its own array to a load.
 */
public final class Run {
  /** The most metadata that a run may carry. A few dozen bytes are usual. */
  public static final int MAX_METADATA_BYTES = 1024;

  /**
   * Runs from this offset on are no part of the log. They are pages: a form of its records that the
   * cache makes for lookups, framed as batches. A storage need not treat them apart, but one that
   * must evict does best to drop them first, oldest first, since they can be made again.
   */
  public static final long PAGES_FROM = 1L << 62;

  private final long from;
  private final long to;
  private final byte[] metadata;
  private final byte[] array;
  private final int offset;
  private final int length;

  /**
   * Wraps batches without copying or parsing them.
   *
   * @param from the first offset covered, at or below the first batch's base offset
   * @param to the offset after the last batch's span
   * @throws IllegalArgumentException if the range is empty, the bytes are too few for a batch, or
   *     there is more than {@link #MAX_METADATA_BYTES} of metadata
   */
  public Run(long from, long to, byte[] metadata, byte[] array, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, array.length);
    if (from < 0 || to <= from) {
      throw new IllegalArgumentException("not a range of offsets: [" + from + ", " + to + ")");
    }
    if (length < BatchHeader.SIZE) {
      throw new IllegalArgumentException(length + " bytes are too few for a batch");
    }
    if (metadata.length > MAX_METADATA_BYTES) {
      throw new IllegalArgumentException(
          "metadata of " + metadata.length + " bytes is over " + MAX_METADATA_BYTES);
    }
    this.from = from;
    this.to = to;
    this.metadata = metadata;
    this.array = array;
    this.offset = offset;
    this.length = length;
  }

  /** The first offset covered. */
  public long from() {
    return from;
  }

  /** The offset after the last one covered. */
  public long to() {
    return to;
  }

  /** The cache's own notes, opaque to a storage. They hold for every part of the run. */
  public byte[] metadata() {
    return metadata;
  }

  /** The array that holds the batches. */
  public byte[] array() {
    return array;
  }

  /** Where in the array the first batch starts. */
  public int offset() {
    return offset;
  }

  /** The size of the batches in bytes. */
  public int length() {
    return length;
  }

  /**
   * The part of this run inside {@code [start, end)}, over the same array: the batches that lie
   * wholly there, and as much of the gap before them as does.
   *
   * @return null if no batch lies wholly there
   */
  public @Nullable Run within(long start, long end) {
    if (start <= from && to <= end) {
      return this;
    }
    int limit = offset + length;
    int first = offset;
    long covered = from;
    while (first < limit && BatchHeader.baseOffset(array, first) < start) {
      covered = BatchHeader.nextOffset(array, first);
      first += BatchHeader.sizeInBytes(array, first);
    }
    int last = first;
    long next = covered;
    while (last < limit && BatchHeader.nextOffset(array, last) <= end) {
      next = BatchHeader.nextOffset(array, last);
      last += BatchHeader.sizeInBytes(array, last);
    }
    return last == first
        ? null
        : new Run(Math.max(covered, start), next, metadata, array, first, last - first);
  }

  @Override
  public String toString() {
    return "Run[" + from + ", " + to + "), " + length + " bytes";
  }
}
