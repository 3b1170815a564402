package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.ForwardingReader;
import io.recordcache.internal.read.CallTimeout;
import io.recordcache.internal.read.ReadContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The reader of a query. It shows the record that one of the partitions' readers is on. */
public final class QueryReader extends ForwardingReader {
  private final CallTimeout callTimeout;
  private final PartitionReads reads;
  private final PartitionOrder order;
  private final @Nullable Tail tail;

  /** The partitions whose failures were last thrown, which the next call tries again. */
  private final List<PartitionRead> failed = new ArrayList<>();

  private long wanted;

  /** Lists the partitions and asks for their ends, but downloads nothing yet. */
  public QueryReader(ReadContext context, Decoder decoder, Selection selection) {
    callTimeout = new CallTimeout(context.cache().environment());
    Scan scan = new Scan(selection.filter(), callTimeout);
    reads = new PartitionReads(context, decoder, selection, scan);
    order =
        selection.isMerge()
            ? new ByTimestamp(reads, selection.isBackward())
            : new ByPartition(reads);
    tail = selection.follow() ? new Tail(context.logs(), reads, order) : null;
    wanted = selection.limit();
    enqueue(reads.all());
  }

  private void enqueue(List<PartitionRead> confirming) {
    if (tail != null) {
      tail.add(confirming);
    } else {
      confirming.forEach(order::add);
    }
  }

  @Override
  public boolean next() {
    callTimeout.begin();
    return nextAtHand() || awaitNext();
  }

  @Override
  public boolean next(Duration timeout) {
    callTimeout.begin(timeout);
    try {
      return nextAtHand() || awaitNext();
    } catch (CallTimeout.TimeIsUp e) {
      if (tail != null) {
        return false;
      }
      // False would say that the reader has ended.
      throw new TimeoutException(
          "No matching record was found within "
              + timeout.toMillis()
              + " ms; call next again to go on");
    }
  }

  /** Moves to a record that was written before the logs' ends were last heard, if there is one. */
  private boolean nextAtHand() {
    leaveRecord();
    if (wanted > 0) {
      if (!failed.isEmpty()) {
        reads.confirm(failed);
        enqueue(failed);
        failed.clear();
      }
      RecordReader record = order.next(wanted);
      if (record != null) {
        show(record);
        wanted--;
        return true;
      }
    } else {
      reads.close();
    }
    reads.throwFailures(failed);
    return false;
  }

  private boolean awaitNext() {
    if (tail == null || wanted == 0) {
      return false;
    }
    do {
      tail.awaitMore(Math.max(0, callTimeout.leftNanos()));
      if (nextAtHand()) {
        return true;
      }
    } while (callTimeout.leftNanos() > 0);
    return false;
  }

  @Override
  protected void release() {
    reads.close();
  }
}
