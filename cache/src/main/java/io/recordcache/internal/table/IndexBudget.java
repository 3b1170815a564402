package io.recordcache.internal.table;

import io.recordcache.internal.memory.MemoryAccount;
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

  private final MemoryAccount.Pool pool;

  public IndexBudget(MemoryAccount account, long maxBytes) {
    pool = account.newPool(maxBytes);
  }

  long freeBytes() {
    return pool.limitBytes() - pool.usedBytes();
  }

  /** Takes bytes, or with a negative number gives them back. */
  void take(long bytes) {
    if (!pool.tryAdd(bytes)) {
      throw new ExceededException(
          "this cache's tables would take more than indexBytes, which is " + pool.limitBytes());
    }
  }
}
