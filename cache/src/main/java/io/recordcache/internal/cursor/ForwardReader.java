package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.log.Slice;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads {@code [from, to)} in order. Its position is the lowest offset not yet passed. */
final class ForwardReader extends SourceReader {
  private final long to;
  private long batchEnd = Long.MIN_VALUE;

  ForwardReader(
      TopicPartition partition,
      BatchSource source,
      long from,
      long to,
      Codecs codecs,
      int maxBatchBytes,
      @Nullable DecodeAhead ahead) {
    super(partition, source, from, codecs, maxBatchBytes, ahead);
    this.to = to;
  }

  @Override
  boolean advance() {
    while (position < to) {
      if (cursor.hasNext()) {
        cursor.readNext();
        long offset = cursor.offset();
        if (offset >= to) {
          position = to;
        } else if (offset >= position) {
          position = offset + 1;
          return true;
        }
      } else {
        position = Math.max(position, batchEnd);
        if (!enterBatch()) {
          return false;
        }
      }
    }
    return finish();
  }

  @Override
  boolean isAtEnd() {
    return position >= to;
  }

  @Override
  int plan(Slice read, int start, int enough, Positions into) {
    byte[] array = read.array();
    int at = start;
    while (at < read.end() && into.size() < enough) {
      int size = RawBatch.checkedSize(cursor.partition(), array, at, read.end());
      if (RawBatch.startsAtOrAfter(array, at, to)) {
        return read.end();
      }
      long reached = Slice.nextOffset(array, at);
      if (reached > position && RawBatch.isVisible(read, at) && source.isWanted(array, at)) {
        into.add(at);
      }
      at = reached < to ? at + size : read.end();
    }
    return at;
  }

  @Override
  long positionAfter(Slice read) {
    return Math.max(position, read.to());
  }

  @Override
  long positionBefore(byte[] array, int at) {
    return position;
  }

  @Override
  void entered(byte[] array, int at) {
    batchEnd = Slice.nextOffset(array, at);
  }
}
