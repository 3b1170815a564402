package io.recordcache;

import org.jspecify.annotations.Nullable;

/**
 * An entry of a fetch's list of aborted transactions. It means something only beside the batches
 * that it came with: from {@link #firstOffset} on, the producer's transactional batches among them
 * are aborted, up to its next abort marker. Immutable.
 */
public final class AbortedTransaction {
  private final long producerId;
  private final long firstOffset;

  /** Creates one from its parts, which the accessors describe. */
  public AbortedTransaction(long producerId, long firstOffset) {
    this.producerId = producerId;
    this.firstOffset = firstOffset;
  }

  /** The producer whose transaction was aborted. */
  public long producerId() {
    return producerId;
  }

  /** Where to start skipping. The transaction itself may have begun before the batches do. */
  public long firstOffset() {
    return firstOffset;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof AbortedTransaction that
        && producerId == that.producerId
        && firstOffset == that.firstOffset;
  }

  @Override
  public int hashCode() {
    return 31 * Long.hashCode(producerId) + Long.hashCode(firstOffset);
  }

  @Override
  public String toString() {
    return "AbortedTransaction[producerId=" + producerId + ", firstOffset=" + firstOffset + "]";
  }
}
