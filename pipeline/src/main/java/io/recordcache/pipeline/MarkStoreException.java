package io.recordcache.pipeline;

import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** A {@link MarkStore} could not be opened, read or written. */
public final class MarkStoreException extends KafkaException {
  private static final long serialVersionUID = 1L;

  private final boolean retriable;

  /**
   * A failure of a store.
   *
   * @param retriable whether trying again may help; a {@link Source} then does so by itself
   */
  public MarkStoreException(String message, @Nullable Throwable cause, boolean retriable) {
    super(message, cause);
    this.retriable = retriable;
  }

  /** Whether the failure may pass, unlike a corrupt file or a missing table. */
  public boolean isRetriable() {
    return retriable;
  }
}
