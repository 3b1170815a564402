package io.recordcache.pipeline;

import io.recordcache.pipeline.WriteException.Reason;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The writes that have no outcome yet, oldest first, and their weight. An outcome may come from the
 * producer's callback, from an exception of {@code send} and from the timeout, in any combination:
 * the first one settles the write and releases its bytes. Thread-safe.
 */
final class WriteBuffer {
  private final long maxBytes;
  private final long maxRecordBytes;
  private final Completions completions;
  private final Map<Reason, Long> failures = new EnumMap<>(Reason.class);
  private @Nullable PendingWrite oldest;
  private @Nullable PendingWrite newest;
  private long bytes;
  private boolean closed;
  private long records;
  private long batches;
  private long payloadBytes;
  private @Nullable Future<RecordMetadata> lastConfirmed;
  private @Nullable TopicPartition lastPartition;
  private long lastOffset;

  WriteBuffer(long maxBytes, long maxRecordBytes, Completions completions) {
    this.maxBytes = maxBytes;
    this.maxRecordBytes = maxRecordBytes;
    this.completions = completions;
  }

  /** Admits all of a call's writes, or fails all of them and returns false. */
  boolean admit(PendingWrite... writes) {
    long total = 0;
    long largest = 0;
    for (PendingWrite write : writes) {
      total += write.weight;
      largest = Math.max(largest, write.weight);
    }
    long now = System.nanoTime();
    Reason reason =
        largest > maxRecordBytes || total > maxBytes ? Reason.TOO_LARGE : Reason.BUFFER_FULL;
    synchronized (this) {
      if (closed) {
        throw new IllegalStateException("the writer is closed");
      }
      if (reason != Reason.TOO_LARGE && total <= maxBytes - bytes) {
        bytes += total;
        for (PendingWrite write : writes) {
          link(write, now);
        }
        return true;
      }
      failures.merge(reason, (long) writes.length, Long::sum);
    }
    String why =
        largest > maxRecordBytes
            ? "a record of " + largest + " bytes is larger than max.request.size, " + maxRecordBytes
            : total
                + " bytes do not fit in "
                + (total > maxBytes ? "" : "what is free of ")
                + "maxBufferedBytes, "
                + maxBytes;
    WriteException refusal =
        new WriteException(
            reason, true, "cannot write to " + writes[0].partition + ": " + why, null);
    for (PendingWrite write : writes) {
      write.record = null;
      write.completeExceptionally(refusal);
    }
    return false;
  }

  private void link(PendingWrite write, long now) {
    write.admittedAt = now;
    write.older = newest;
    if (newest == null) {
      oldest = write;
    } else {
      newest.newer = write;
    }
    newest = write;
  }

  void confirm(PendingWrite write, long offset) {
    if (offset < 0) {
      // The producer's answer to a retry of a batch that the broker has, but no longer remembers.
      fail(
          write,
          new WriteException(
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
    completions.wake();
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
    completions.wake();
  }

  private void settle(PendingWrite write) {
    if (write.older == null) {
      oldest = write.newer;
    } else {
      write.older.newer = write.newer;
    }
    if (write.newer == null) {
      newest = write.older;
    } else {
      write.newer.older = write.older;
    }
    write.older = null;
    write.newer = null;
    write.record = null;
    write.sent = null;
    write.settled = true;
    bytes -= write.weight;
    // Under the lock, so that a write is always either here or there when the writer closes.
    completions.add(write);
  }

  /**
   * Fails the writes that were admitted a timeout ago. The producer has a timeout too, but that
   * starts only when it takes the record, and is not checked while it waits for a producer id.
   */
  void expire(long timeoutNanos) {
    long now = System.nanoTime();
    WriteException failure = null;
    TopicPartition failed = null;
    for (PendingWrite write = oldest();
        write != null && now - write.admittedAt >= timeoutNanos;
        write = oldest()) {
      // Shared, because a stack trace for each of a full buffer's records would take seconds.
      if (failure == null
          || !write.partition.equals(failed)
          || failure.isCertainlyUnwritten() != write.unsent) {
        failed = write.partition;
        failure =
            new WriteException(
                Reason.TIMED_OUT,
                write.unsent,
                "no broker confirmed the write to "
                    + failed
                    + " within the writeTimeout of "
                    + TimeUnit.NANOSECONDS.toMillis(timeoutNanos)
                    + " ms",
                null);
      }
      fail(write, failure);
    }
  }

  private synchronized @Nullable PendingWrite oldest() {
    return oldest;
  }

  synchronized void close() {
    closed = true;
  }

  synchronized boolean isClosed() {
    return closed;
  }

  synchronized boolean isEmpty() {
    return oldest == null;
  }

  synchronized WriterStats stats(long compressedBytes) {
    return new WriterStats(records, batches, payloadBytes, compressedBytes, bytes, failures);
  }
}
