package io.recordcache.pipeline.internal.rounds;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Records of one partition that run together. The next round waits for all of this one. */
final class Round<K, V> {
  final List<Delivery<K, V>> deliveries;
  final boolean collapsed;
  final long startedAt;

  /** How many of its virtual partitions have yet to end. */
  final AtomicInteger running = new AtomicInteger();

  volatile boolean failed;

  /** Whether it failed, and its one record went to the dead-letter handler. */
  volatile boolean givenUp;

  Round(List<Delivery<K, V>> deliveries, boolean collapsed, long startedAt) {
    this.deliveries = deliveries;
    this.collapsed = collapsed;
    this.startedAt = startedAt;
  }

  long endOffset() {
    return deliveries.get(deliveries.size() - 1).offset + 1;
  }
}
