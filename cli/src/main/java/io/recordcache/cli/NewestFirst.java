package io.recordcache.cli;

import io.recordcache.RecordReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Merges backward readers by timestamp. Each partition's records keep their reversed order. */
final class NewestFirst implements AutoCloseable {
  private record Source(int index, RecordReader reader, long from) {}

  private final List<Source> sources = new ArrayList<>();
  private final Queue<Source> atARecord =
      new PriorityQueue<>(
          Comparator.comparingLong((Source source) -> source.reader().timestamp())
              .thenComparingInt(Source::index)
              .reversed());
  private boolean started;

  /** Takes over a reader, of which the records at or above {@code from} count. */
  void add(RecordReader backward, long from) {
    sources.add(new Source(sources.size(), backward, from));
  }

  boolean next() {
    if (started) {
      Source source = atARecord.remove();
      // Looking below the range would fetch for nothing, and offline it would fail.
      if (source.reader().offset() > source.from()) {
        advance(source);
      }
    } else {
      started = true;
      sources.forEach(this::advance);
    }
    return !atARecord.isEmpty();
  }

  ConsumerRecord<byte[], byte[]> copy() {
    return atARecord.element().reader().copy();
  }

  private void advance(Source source) {
    if (source.reader().next() && source.reader().offset() >= source.from()) {
      atARecord.add(source);
    }
  }

  @Override
  public void close() {
    sources.forEach(source -> source.reader().close());
  }
}
