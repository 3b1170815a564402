package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.log.Slice;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads down to the log's start, newest first. Its position is the lowest offset passed. */
final class BackwardReader extends SourceReader {
  /** Records can only be parsed forwards, so a batch's are listed on entering it. */
  private final Positions records = new Positions();

  private int unread;
  private boolean hasRead;
  private long logStartOffset = Long.MIN_VALUE;

  BackwardReader(
      TopicPartition partition,
      BatchSource source,
      long to,
      Codecs codecs,
      int maxBatchBytes,
      @Nullable DecodeAhead ahead) {
    super(partition, source, to, codecs, maxBatchBytes, ahead);
  }

  @Override
  boolean advance() {
    do {
      while (unread > 0) {
        cursor.readAt(records.get(--unread));
        long offset = cursor.offset();
        if (offset < position) {
          position = offset;
          if (offset >= logStartOffset) {
            return true;
          }
          unread = 0;
        }
      }
    } while (enterBatch());
    return false;
  }

  @Override
  boolean isAtEnd() {
    if (hasRead) {
      logStartOffset = Math.max(logStartOffset, source.logStartOffset());
    }
    return position <= logStartOffset;
  }

  @Override
  int plan(Slice read, int start, int enough, Positions into) {
    hasRead = true;
    long floor = source.logStartOffset();
    byte[] array = read.array();
    long reached = Long.MIN_VALUE;
    for (int at = start; at < read.end() && reached < position; ) {
      int size = RawBatch.checkedSize(cursor.partition(), array, at, read.end());
      if (RawBatch.startsAtOrAfter(array, at, position)) {
        break;
      }
      reached = Slice.nextOffset(array, at);
      if (reached > floor && RawBatch.isVisible(read, at) && source.isWanted(array, at)) {
        into.add(at);
      }
      at += size;
    }
    into.reverse();
    return read.end();
  }

  @Override
  long positionAfter(Slice read) {
    return Math.min(position, read.from());
  }

  @Override
  long positionBefore(byte[] array, int at) {
    return Math.min(position, Slice.nextOffset(array, at));
  }

  @Override
  void entered(byte[] array, int at) {
    records.clear();
    records.addRecords(cursor);
    unread = records.size();
  }
}
