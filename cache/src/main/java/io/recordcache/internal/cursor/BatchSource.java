package io.recordcache.internal.cursor;

import io.recordcache.internal.log.Slice;
import org.jspecify.annotations.Nullable;

/** Where one reader gets its batches. Used by that reader's thread only. */
public interface BatchSource extends AutoCloseable {

  /**
   * The next batches, waiting for them if need be. After an exception it may be called again.
   *
   * @param position for a forward reader, the lowest offset not yet passed, which the result
   *     covers; for a backward reader, the lowest offset passed, and the result covers the one
   *     below it. The result may reach past the position on either side.
   * @return null if there are no more
   */
  @Nullable Slice read(long position);

  /** Promises that nothing uses one read's batches once the next read begins. */
  default void allowArrayReuse() {}

  /** Whether the batch at this position is worth decompressing, judged by its header. */
  default boolean isWanted(byte[] array, int at) {
    return true;
  }

  /**
   * Whether the batches last read may still be served. A reader asks before it enters each batch
   * but the first that it takes from them; on false it drops them and reads again at its position.
   */
  boolean isCurrent();

  /** The log's start as of the batches last read, where a backward reader stops. */
  default long logStartOffset() {
    return 0;
  }

  /** Gives back what it holds. Called when the reader ends, and again when that is closed. */
  @Override
  void close();
}
