package io.recordcache.pipeline.internal.write;

import io.recordcache.pipeline.internal.support.PipelineThreads;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Completes futures away from the producer's I/O thread, where a caller's callback would hold up
 * every write. One thread does it, in order; if a callback blocks that thread, another takes over.
 */
final class Completions implements AutoCloseable {
  private static final long STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  // This thread completes futures faster than the producer confirms records, so it would run out
  // of work and be woken again several times in each batch. With this much in flight it pauses
  // instead, which costs less than the wake-ups and adds little latency.
  private static final long GATHER_ABOVE_BYTES = 1 << 20;
  private static final long GATHER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  /** Set on the threads that complete futures, which end with their owner. */
  private static final ThreadLocal<@Nullable Completions> OWNER = new ThreadLocal<>();

  private final WriteOutcomes outcomes;
  private final WriteBuffer buffer;

  /** Released from the buffer, and next to be completed. Refilled under this object's monitor. */
  private final Queue<PendingWrite> queue = new ConcurrentLinkedQueue<>();

  private final ExecutorService threads =
      Executors.newCachedThreadPool(PipelineThreads.named("completion", true));

  /** The token of the task that is draining the queue, if one is. */
  private final AtomicReference<@Nullable Object> drainer = new AtomicReference<>();

  // For the thread that calls watch.
  private @Nullable PendingWrite watchedHead;
  private long watchedSince = System.nanoTime();

  Completions(long maxBufferedBytes, long maxRecordBytes, WriteExceptionFactory errors) {
    this.outcomes = new WriteOutcomes(errors, this::wake);
    this.buffer = new WriteBuffer(maxBufferedBytes, maxRecordBytes, outcomes);
  }

  /** Where writes are settled, to be completed here. */
  WriteOutcomes outcomes() {
    return outcomes;
  }

  /** Where writes are admitted, to be released here. */
  WriteBuffer buffer() {
    return buffer;
  }

  private void wake() {
    if (drainer.get() == null) {
      replace(null);
    }
  }

  private void replace(@Nullable Object expected) {
    Object token = new Object();
    if (drainer.compareAndSet(expected, token)) {
      try {
        threads.execute(() -> drain(token));
      } catch (RejectedExecutionException e) {
        // Closed, which happens only after everything was completed.
        drainer.set(null);
      }
    }
  }

  private void drain(Object token) {
    OWNER.set(this);
    while (drainer.get() == token) {
      PendingWrite write = queue.poll();
      if (write != null) {
        write.announce();
      } else if (!refill()
          && (!drainer.compareAndSet(token, null)
              || !hasWaiting()
              || !drainer.compareAndSet(null, token))) {
        return;
      }
    }
  }

  /** Takes all settled writes at once, so the callers' lock is not taken for each. */
  private boolean refill() {
    if (buffer.bytes() > GATHER_ABOVE_BYTES) {
      LockSupport.parkNanos(GATHER_NANOS);
    }
    synchronized (this) {
      if (!queue.isEmpty()) {
        return true; // A thread that was replaced has just done it.
      }
      List<PendingWrite> settled = outcomes.take();
      buffer.release(settled);
      return queue.addAll(settled);
    }
  }

  private synchronized @Nullable PendingWrite head() {
    PendingWrite head = queue.peek();
    return head != null ? head : outcomes.peek();
  }

  /** Replaces a blocked thread, and returns whether every future has been completed. */
  boolean watch() {
    PendingWrite head = head();
    long now = System.nanoTime();
    if (head != watchedHead) {
      watchedHead = head;
      watchedSince = now;
    }
    boolean stalled = now - watchedSince >= STALL_NANOS;
    if (head != null && stalled) {
      watchedSince = now;
      replace(drainer.get());
    }
    return head == null && drainer.get() == null;
  }

  /** Whether the caller is a callback of one of these futures. */
  boolean isCallback() {
    return OWNER.get() == this;
  }

  boolean hasWaiting() {
    return head() != null;
  }

  @Override
  public void close() {
    threads.shutdown();
  }
}
