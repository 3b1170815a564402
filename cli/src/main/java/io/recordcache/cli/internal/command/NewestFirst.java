package io.recordcache.cli.internal.command;

import io.recordcache.RecordReader;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Merges backward readers by timestamp. Each partition's records keep their reversed order. */
final class NewestFirst {
  private record Source(int index, RecordReader reader, long from) {}

  private final Queue<Source> atARecord =
      new PriorityQueue<>(
          Comparator.comparingLong((Source source) -> source.reader().timestamp())
              .thenComparingInt(Source::index)
              .reversed());
  private boolean started;

  /** Adds a reader that is at its first record. Those at or above {@code from} count. */
  void add(RecordReader backward, long from) {
    offer(new Source(atARecord.size(), backward, from));
  }

  boolean next() {
    if (started) {
      Source source = atARecord.remove();
      // Looking below the range would fetch for nothing, and offline it would fail.
      if (source.reader().offset() > source.from() && source.reader().next()) {
        offer(source);
      }
    }
    started = true;
    return !atARecord.isEmpty();
  }

  ConsumerRecord<byte[], byte[]> copy() {
    return atARecord.element().reader().copy();
  }

  private void offer(Source source) {
    if (source.reader().offset() >= source.from()) {
      atARecord.add(source);
    }
  }
}
