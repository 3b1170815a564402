package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import io.recordcache.internal.decode.Copies;
import io.recordcache.internal.decode.Decoder;
import io.recordcache.internal.read.ReadContext;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/** The reader of a query. It shows the record that one of the partitions' readers is on. */
public final class QueryReader implements RecordReader {
  private final PartitionReads reads;
  private final Turns turns;
  private final @Nullable Tail tail;

  /** The partitions whose failures were last thrown, which the next call tries again. */
  private final List<PartitionRead> failed = new ArrayList<>();

  private @Nullable RecordReader record;
  private long wanted;
  private boolean closed;

  /** Lists the partitions and asks for their ends, but downloads nothing yet. */
  public QueryReader(ReadContext context, Decoder decoder, Selection selection) {
    reads = new PartitionReads(context, decoder, selection);
    turns =
        selection.isMerge()
            ? new ByTimestamp(reads, selection.isBackward())
            : new ByPartition(reads);
    tail = selection.follow() ? new Tail(context.logs(), reads, turns) : null;
    wanted = selection.limit();
    giveTurns(reads.all());
  }

  private void giveTurns(List<PartitionRead> confirming) {
    if (tail != null) {
      tail.add(confirming);
    } else {
      confirming.forEach(turns::add);
    }
  }

  @Override
  public boolean next() {
    return nextAtHand() || awaitNext(Long.MAX_VALUE);
  }

  @Override
  public boolean next(Duration timeout) {
    if (timeout.isNegative()) {
      throw new IllegalArgumentException("timeout must not be negative: " + timeout);
    }
    return nextAtHand() || awaitNext(TimeUnit.NANOSECONDS.convert(timeout));
  }

  /** Moves to a record that was written before the logs' ends were last heard, if there is one. */
  private boolean nextAtHand() {
    record = null;
    if (closed) {
      throw misuse();
    }
    if (wanted > 0) {
      if (!failed.isEmpty()) {
        reads.confirm(failed);
        giveTurns(failed);
        failed.clear();
      }
      record = turns.next(wanted);
      if (record != null) {
        wanted--;
        return true;
      }
    } else {
      reads.close();
    }
    reads.throwFailures(failed);
    return false;
  }

  private boolean awaitNext(long timeoutNanos) {
    if (tail == null || wanted == 0) {
      return false;
    }
    long start = System.nanoTime();
    long left = timeoutNanos;
    do {
      tail.awaitMore(left);
      if (nextAtHand()) {
        return true;
      }
      left = timeoutNanos - (System.nanoTime() - start);
    } while (left > 0);
    return false;
  }

  @Override
  public TopicPartition topicPartition() {
    return record().topicPartition();
  }

  @Override
  public long offset() {
    return record().offset();
  }

  @Override
  public long timestamp() {
    return record().timestamp();
  }

  @Override
  public TimestampType timestampType() {
    return record().timestampType();
  }

  @Override
  public Optional<Integer> leaderEpoch() {
    return record().leaderEpoch();
  }

  @Override
  public @Nullable ByteBuffer key() {
    return record().key();
  }

  @Override
  public @Nullable ByteBuffer value() {
    return record().value();
  }

  @Override
  public Headers headers() {
    return record().headers();
  }

  @Override
  public ConsumerRecord<byte[], byte[]> copy() {
    return record().copy();
  }

  @Override
  public Stream<ConsumerRecord<byte[], byte[]>> stream() {
    if (closed) {
      throw misuse();
    }
    return Copies.of(this);
  }

  @Override
  public void close() {
    closed = true;
    record = null;
    reads.close();
  }

  private RecordReader record() {
    if (record == null) {
      throw misuse();
    }
    return record;
  }

  private IllegalStateException misuse() {
    return new IllegalStateException(
        closed ? "The reader is closed" : "The reader is on no record: next() must return true");
  }
}
