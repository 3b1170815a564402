package io.recordcache.internal.kafka;

import io.recordcache.internal.read.Failures;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps an {@link Outbox} polled. An I/O thread does that, except that it stands by while blocking
 * calls come in quick succession and nothing else is under way. Such a caller then polls for
 * itself, which saves waking a thread on the way out and another on the way back.
 *
 * <p>A caller never opens a connection, since looking up a host may outlast its timeout. It also
 * steps aside for any request that is not of its call: the JDK keeps, for each thread that reads a
 * socket, a direct buffer as large as the largest response that it has read.
 */
final class IoLoop {
  private static final Logger LOG = LoggerFactory.getLogger(IoLoop.class);
  private static final long POLL_MS = 1000;
  private static final long STANDBY_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final Outbox outbox;
  private final Runnable closeClient;
  private final Thread thread;

  /** Held by whoever polls. */
  private final ReentrantLock turn = new ReentrantLock();

  /** A caller that is making its requests, and will see to their sending right after. */
  private volatile @Nullable Thread caller;

  private volatile long lastCallNanos = System.nanoTime() - STANDBY_NANOS;
  private volatile boolean started;
  private volatile boolean closed;
  private volatile @Nullable Throwable failure;

  IoLoop(Outbox outbox, ThreadFactory threads, Runnable closeClient) {
    this.outbox = outbox;
    this.closeClient = closeClient;
    thread = threads.newThread(this::run);
  }

  /** As {@link Outbox#submit}, and sees to it that some thread polls. */
  CompletableFuture<ClientResponse> submit(
      @Nullable Node node, AbstractRequest.Builder<?> request, int timeoutMs) {
    Thread current = Thread.currentThread();
    Thread owner = caller == current ? current : null;
    CompletableFuture<ClientResponse> response = outbox.submit(node, request, timeoutMs, owner);
    if (!started) {
      start();
    } else if (owner == null && !turn.isHeldByCurrentThread()) {
      LockSupport.unpark(thread);
    }
    return response;
  }

  private synchronized void start() {
    if (!started && !closed) {
      started = true;
      thread.start();
    }
  }

  /** Makes a call and waits for it, polling meanwhile if no other thread is. */
  <T> T await(Supplier<CompletableFuture<T>> call) {
    if (Thread.currentThread() instanceof ForkJoinWorkerThread) {
      // Its pool makes up for a thread that waits on a future, but not for one that polls.
      return Failures.await(call.get());
    }
    CompletableFuture<T> result;
    boolean idle = false;
    caller = Thread.currentThread();
    try {
      result = call.get();
      lastCallNanos = System.nanoTime();
      idle = pollFor(result);
    } finally {
      caller = null;
      if (!idle) {
        LockSupport.unpark(thread);
      }
    }
    return Failures.await(result);
  }

  /** Returns whether it has left nothing for the I/O thread to do. */
  private boolean pollFor(CompletableFuture<?> result) {
    if (!turn.tryLock()) {
      return false;
    }
    try {
      CompletableFuture<?> unused = result.whenComplete((value, error) -> outbox.wakeUp());
      boolean polled = true;
      while (polled && isRunning() && !result.isDone() && !Thread.currentThread().isInterrupted()) {
        polled = outbox.pollOwn(() -> result.isDone() ? 0 : POLL_MS, System.currentTimeMillis());
      }
      return result.isDone() && outbox.isIdle();
    } catch (RuntimeException | Error e) {
      failure = e;
      return false;
    } finally {
      lastCallNanos = System.nanoTime();
      turn.unlock();
    }
  }

  private boolean isRunning() {
    return !closed && failure == null;
  }

  private void run() {
    try {
      while (isRunning()) {
        if (!pollUnlessStandingBy()) {
          LockSupport.parkNanos(this, STANDBY_NANOS);
        }
      }
    } finally {
      end();
    }
  }

  private boolean pollUnlessStandingBy() {
    turn.lock();
    try {
      if (System.nanoTime() - lastCallNanos < STANDBY_NANOS && outbox.isIdle()) {
        return false;
      }
      if (isRunning()) {
        outbox.poll(() -> POLL_MS, System.currentTimeMillis());
      }
    } catch (RuntimeException | Error e) {
      failure = e;
    } finally {
      turn.unlock();
    }
    return true;
  }

  private void end() {
    turn.lock();
    try {
      Throwable cause = failure;
      if (cause == null) {
        outbox.close(Failures.closed());
      } else {
        LOG.error("The network client failed, so this cache cannot reach its brokers", cause);
        outbox.close(new KafkaException("The cache's network client failed: " + cause, cause));
      }
    } finally {
      turn.unlock();
      closeClient.run();
    }
  }

  /** The I/O thread ends soon after; whoever made it waits for that. */
  synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    if (started) {
      outbox.wakeUp();
      LockSupport.unpark(thread);
    } else {
      end();
    }
  }
}
