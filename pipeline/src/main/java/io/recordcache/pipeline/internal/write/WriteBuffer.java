package io.recordcache.pipeline.internal.write;

import io.recordcache.pipeline.WriteException;
import io.recordcache.pipeline.WriteException.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The admitted writes, oldest first, and their weight. A write stays until its future is about to
 * be completed, so slow callbacks fill the buffer and not the heap. Thread-safe.
 */
final class WriteBuffer {
  private final long maxBytes;
  private final long maxRecordBytes;
  private final WriteOutcomes outcomes;
  private @Nullable PendingWrite oldest;
  private @Nullable PendingWrite newest;
  private long bytes;
  private boolean closed;

  WriteBuffer(long maxBytes, long maxRecordBytes, WriteOutcomes outcomes) {
    this.maxBytes = maxBytes;
    this.maxRecordBytes = maxRecordBytes;
    this.outcomes = outcomes;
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
    }
    outcomes.refused(reason, writes.length);
    String why =
        largest > maxRecordBytes
            ? "a record of " + largest + " bytes is larger than max.request.size, " + maxRecordBytes
            : total
                + " bytes do not fit in "
                + (total > maxBytes ? "" : "what is free of ")
                + "maxBufferedBytes, "
                + maxBytes;
    WriteException refusal =
        outcomes.errors.create(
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

  /** Frees the bytes of settled writes. Each must be given once. */
  synchronized void release(List<PendingWrite> writes) {
    for (PendingWrite write : writes) {
      unlink(write);
      bytes -= write.weight;
    }
  }

  private void unlink(PendingWrite write) {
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
  }

  /**
   * Fails the writes that were admitted a timeout ago. The producer has a timeout too, but that
   * starts only when it takes the record, and is not checked while it waits for a producer id.
   */
  void expire(long timeoutNanos) {
    WriteException failure = null;
    TopicPartition failed = null;
    for (PendingWrite write : admittedBy(System.nanoTime() - timeoutNanos)) {
      // Shared, because a stack trace for each of a full buffer's records would take seconds.
      if (failure == null
          || !write.partition.equals(failed)
          || failure.isCertainlyUnwritten() != write.unsent) {
        failed = write.partition;
        failure =
            outcomes.errors.create(
                Reason.TIMED_OUT,
                write.unsent,
                "no broker confirmed the write to "
                    + failed
                    + " within the writeTimeout of "
                    + TimeUnit.NANOSECONDS.toMillis(timeoutNanos)
                    + " ms",
                null);
      }
      outcomes.fail(write, failure);
    }
  }

  private synchronized List<PendingWrite> admittedBy(long time) {
    List<PendingWrite> writes = new ArrayList<>();
    for (PendingWrite write = oldest;
        write != null && time - write.admittedAt >= 0;
        write = write.newer) {
      writes.add(write);
    }
    return writes;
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

  synchronized long bytes() {
    return bytes;
  }
}
