package io.recordcache.pipeline;

/**
 * Handles one virtual partition of one real partition, round after round, for as long as that is
 * assigned. Calls may come on different threads, but each ends before the next begins.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
@FunctionalInterface
public interface VirtualPartitionHandler<K, V> {

  /** Handles a round's records. To throw is to have the round's unmarked records retried. */
  void handle(VirtualPartition<K, V> partition) throws Exception;

  /** Called once, when the assignment and the last round have ended. Marks no longer count. */
  default void close() {}
}
