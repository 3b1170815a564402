package io.recordcache.pipeline.internal.write;

import io.recordcache.pipeline.WriteException;
import io.recordcache.pipeline.WriteException.Reason;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Settles writes, counts them, and keeps them until they are taken. An outcome may come from the
 * producer's callback, from an exception of {@code send} and from the timeout, in any combination:
 * the first one counts.
 *
 * <p>Thread-safe. Its lock is not the {@link WriteBuffer}'s, so that the producer's I/O thread does
 * not contend with the callers for each record.
 */
final class WriteOutcomes {
  final WriteExceptionFactory errors;

  private final Runnable listener;
  private final Map<Reason, Long> failures = new EnumMap<>(Reason.class);
  private List<PendingWrite> settled = new ArrayList<>();
  private long records;
  private long batches;
  private long payloadBytes;
  private @Nullable Future<RecordMetadata> lastConfirmed;
  private @Nullable TopicPartition lastPartition;
  private long lastOffset;

  /** The listener is run after each outcome, outside the lock. */
  WriteOutcomes(WriteExceptionFactory errors, Runnable listener) {
    this.errors = errors;
    this.listener = listener;
  }

  void confirm(PendingWrite write, long offset) {
    if (offset < 0) {
      // The producer's answer to a retry of a batch that the broker has, but no longer remembers.
      fail(
          write,
          errors.create(
              Reason.REJECTED,
              false,
              "the broker of " + write.partition + " gave no offset",
              null));
      return;
    }
    synchronized (this) {
      if (write.settled) {
        return;
      }
      write.offset = offset;
      records++;
      payloadBytes += write.payloadBytes;
      countBatch(write);
      settle(write);
    }
    listener.run();
  }

  /**
   * The producer counts no batches. But it runs all the callbacks of a batch before it completes
   * the batch's futures, so a record begins a new batch if the previous record's future is done.
   */
  private void countBatch(PendingWrite write) {
    boolean follows = write.offset == lastOffset + 1 && write.partition.equals(lastPartition);
    if (!follows || lastConfirmed == null || lastConfirmed.isDone()) {
      batches++;
    }
    lastConfirmed = write.sent;
    lastPartition = write.partition;
    lastOffset = write.offset;
  }

  void fail(PendingWrite write, WriteException failure) {
    synchronized (this) {
      if (write.settled) {
        return;
      }
      write.failure = failure;
      failures.merge(failure.reason(), 1L, Long::sum);
      settle(write);
    }
    listener.run();
  }

  private void settle(PendingWrite write) {
    write.record = null;
    write.sent = null;
    write.settled = true;
    settled.add(write);
  }

  /** Counts writes that were never admitted. */
  synchronized void refused(Reason reason, long count) {
    failures.merge(reason, count, Long::sum);
  }

  /** The writes that were settled since the last call, in order. */
  synchronized List<PendingWrite> take() {
    List<PendingWrite> taken = settled;
    settled = new ArrayList<>();
    return taken;
  }

  /** The first write that {@link #take} would return, if any. */
  synchronized @Nullable PendingWrite peek() {
    return settled.isEmpty() ? null : settled.get(0);
  }

  synchronized WriteCounts counts(long compressedBytes, long bufferedBytes) {
    return new WriteCounts(
        records, batches, payloadBytes, compressedBytes, bufferedBytes, new EnumMap<>(failures));
  }
}
