package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.read.BackwardSource;
import io.recordcache.internal.read.ForwardSource;
import io.recordcache.internal.read.ReadContext;
import io.recordcache.simulation.Oracle.Call;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.TopicPartition;

/** One {@code read} or {@code readBackward}, checked record by record. Its methods block. */
final class Reading implements AutoCloseable {
  private final Caller caller;
  private final Oracle oracle;
  private final int partition;
  private final int direction;
  private final RecordReader reader;

  /** The offset, in the direction of reading, that the reader must not reach. */
  private final long limit;

  private final long opened;
  private final Rebuild rebuild;

  /** Whether it reads from the log's end, or up to it. */
  private final boolean reachesEnd;

  private long expected;
  private long lastSerial = NONE;

  /** The call that entered the current batch. A reader asks nothing again inside a batch. */
  private Call entered;

  /** Opens any range, in either direction. */
  static Reading any(Caller caller, Decoder decoder) {
    return new Reading(caller, decoder, caller.plan.below(caller.plan.partitions), false);
  }

  /** Opens a partition to read all of it forward. */
  static Reading whole(Caller caller, Decoder decoder, int partition) {
    return new Reading(caller, decoder, partition, true);
  }

  private Reading(Caller caller, Decoder decoder, int partition, boolean whole) {
    ReadContext context = caller.readContext;
    this.caller = caller;
    oracle = caller.oracle;
    Plan plan = caller.plan;
    this.partition = partition;
    rebuild = new Rebuild(caller.world, caller.connection, partition);
    TopicPartition at = Client.topicPartition(partition);
    entered = oracle.begin(caller.connection, partition);
    opened = entered.began();
    long to = whole || plan.oneIn(2) ? Long.MAX_VALUE : caller.world.someOffset(partition);
    long end;
    if (!whole && plan.oneIn(3)) {
      caller.timeline.note(() -> "a reader opens " + at + " backward from " + to);
      BackwardSource source = BackwardSource.open(context, at, to);
      end = source.to();
      direction = -1;
      expected = end - 1;
      limit = -1;
      reader = decoder.backward(at, source, end);
    } else {
      long from = whole || plan.oneIn(2) ? -1 : Math.min(to, caller.world.someOffset(partition));
      caller.timeline.note(() -> "a reader opens " + at + " from " + from + " to " + to);
      ForwardSource source = ForwardSource.open(context, at, from, to, plan.oneIn(2));
      end = source.range().to();
      direction = 1;
      expected = source.range().from();
      limit = end;
      reader = decoder.forward(at, source, expected, end);
    }
    reachesEnd = end < to;
    if (reachesEnd) {
      oracle.checkOutside(entered, end);
    }
  }

  /** Reads and checks one record, or returns false at the end. */
  boolean next() {
    Call call = oracle.begin(caller.connection, partition);
    if (!advance()) {
      caller.timeline.note(() -> "the reader ends");
      checkEnd();
      if (reachesEnd) {
        rebuild.checkState();
      }
      return false;
    }
    long offset = reader.offset();
    long serial = reader.timestamp();
    caller.timeline.note(() -> "the reader has #" + serial + " at " + offset);
    if ((offset - expected) * direction < 0 || (limit - offset) * direction <= 0) {
      throw oracle.wrong(call, "read offset " + offset + " in place of " + expected);
    }
    if (lastSerial != NONE && direction > 0) {
      oracle.checkOneLog(call, expected - 1, lastSerial, offset, serial);
    } else if (lastSerial != NONE) {
      oracle.checkOneLog(call, offset, serial, expected + 1, lastSerial);
    }
    for (; expected != offset; expected += direction) {
      oracle.checkOffset(entered, expected, NONE);
      rebuild.got(expected, NONE);
    }
    entered = serial == lastSerial ? entered : call;
    oracle.checkOffset(entered, offset, serial);
    rebuild.got(offset, serial);
    expected += direction;
    lastSerial = serial;
    return true;
  }

  private boolean advance() {
    try {
      return reader.next();
    } catch (LogTruncationException e) {
      if (!rebuild.wasTruncated()) {
        rebuild.checkFailure();
      }
      throw e;
    }
  }

  /** A reader ends early only where the log does: at its start, or where it has been cut off. */
  private void checkEnd() {
    for (; expected != limit; expected += direction) {
      if (!oracle.isRight(entered, expected, NONE)) {
        long began = opened - caller.plan.maxStalenessNanos;
        oracle.checkOutside(new Call(caller.connection, partition, began, 0), expected);
        return;
      }
      rebuild.got(expected, NONE);
    }
  }

  @Override
  public void close() {
    reader.close();
  }
}
