package io.recordcache.internal.transport;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Fetches from brokers with one set of credentials. Thread-safe. A future fails if the whole
 * request does, and may complete on an I/O thread, so whatever depends on it must not block.
 */
public interface Transport {

  /** A reply for each part, in the parts' order. */
  CompletableFuture<List<Reply>> fetch(Fetch fetch);

  /**
   * Asks a broker, in one request, how topics are cleaned. It may leave out any that it refuses.
   */
  CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(int broker, Set<String> topics);

  /**
   * Whether some thread is carrying its requests at this moment. A classic consumer's move only
   * inside its own calls.
   */
  default boolean isMoving() {
    return true;
  }

  /** Whether a broker has told it to hold off, so that a request would wait to be read. */
  default boolean isThrottled(int broker) {
    return false;
  }

  /**
   * How long a broker may hold a poll for only some of a reader's partitions. Records of another
   * partition may end the reader's fetch, and the poll is then in the way of its next request
   * unless there is a spare connection.
   */
  default long maxPartialPollNanos() {
    return Long.MAX_VALUE;
  }

  /**
   * A count of the bytes that have arrived from brokers, whole responses or not; 0 if not known.
   */
  default long receivedBytes() {
    return 0;
  }

  /** What kind of client it works for, in a word for the log; empty for the user's own program. */
  default String clientKind() {
    return "";
  }
}
