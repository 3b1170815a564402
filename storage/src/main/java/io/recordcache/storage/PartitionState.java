package io.recordcache.storage;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The small record that a storage keeps for each partition. Immutable. */
public final class PartitionState {
  /** The most metadata that a state may carry. */
  public static final int MAX_METADATA_BYTES = 4096;

  private final long generation;
  private final byte[] metadata;

  /**
   * Creates a state, copying the metadata.
   *
   * @throws IllegalArgumentException if there is more than {@link #MAX_METADATA_BYTES} of it
   */
  public PartitionState(long generation, byte[] metadata) {
    if (metadata.length > MAX_METADATA_BYTES) {
      throw new IllegalArgumentException(
          "metadata of " + metadata.length + " bytes is over " + MAX_METADATA_BYTES);
    }
    this.generation = generation;
    this.metadata = metadata.clone();
  }

  /**
   * Names the runs that count. Generations have no order: the cache draws each at random and never
   * uses one again, so a lost state cannot bring old runs back.
   */
  public long generation() {
    return generation;
  }

  /** A copy of the cache's own notes, such as the last known bounds. Opaque to a storage. */
  public byte[] metadata() {
    return metadata.clone();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof PartitionState that
        && generation == that.generation
        && Arrays.equals(metadata, that.metadata);
  }

  @Override
  public int hashCode() {
    return 31 * Long.hashCode(generation) + Arrays.hashCode(metadata);
  }

  @Override
  public String toString() {
    return "PartitionState[generation=" + generation + ", " + metadata.length + " bytes]";
  }
}
