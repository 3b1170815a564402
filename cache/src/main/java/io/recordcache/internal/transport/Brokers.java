package io.recordcache.internal.transport;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A transport that can also find its way around the cluster. */
public interface Brokers extends Transport, AutoCloseable {
  /** The timestamp that asks {@link #listOffset} for the log's end. */
  long LATEST = -1;

  /** The timestamp that asks {@link #listOffset} for the log's start. */
  long EARLIEST = -2;

  /** Asks any broker for a topic's partitions, in order. It never creates the topic. */
  CompletableFuture<List<Route>> describe(String topic);

  /** Asks the leader for the first offset at or after a time; -1 if there is none. */
  CompletableFuture<Long> listOffset(Route route, long timestamp, boolean readCommitted);

  /** Asks the leader for the latest timestamp in any of a log's segments; -1 if it has none. */
  default CompletableFuture<Long> maxTimestamp(Route route) {
    return CompletableFuture.completedFuture(-1L);
  }

  /** Fails what is in flight and ends the I/O thread. */
  @Override
  void close();
}
