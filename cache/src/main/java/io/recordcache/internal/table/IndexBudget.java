package io.recordcache.internal.table;

import org.apache.kafka.common.KafkaException;

/** The heap that all indexes of one cache may take together. Thread-safe. */
public final class IndexBudget {
  /** An index needs more than is left. */
  static final class ExceededException extends KafkaException {
    private static final long serialVersionUID = 1L;

    ExceededException(String message) {
      super(message);
    }
  }

  private final long maxBytes;
  private long usedBytes;

  public IndexBudget(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  synchronized long freeBytes() {
    return maxBytes - usedBytes;
  }

  /** Takes bytes, or with a negative number gives them back. */
  synchronized void take(long bytes) {
    if (bytes > maxBytes - usedBytes) {
      throw new ExceededException(
          "this cache's tables would take more than indexBytes, which is " + maxBytes);
    }
    usedBytes += bytes;
  }
}
