package io.recordcache.internal.client;

import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.failure.UnreachableException;
import io.recordcache.internal.transport.ClientSettings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps an {@link Outbox} polled, on a thread that starts with the first request. A network client
 * that throws is in an unknown state: its requests fail with the cause, and the next request gets a
 * new one, after a backoff if they keep failing. Thread-safe.
 */
final class IoLoop {
  private static final Logger LOG = LoggerFactory.getLogger(IoLoop.class);
  private static final long POLL_MS = 1000;

  /** A client that has lasted this long ends a series of failures. */
  private static final long HEALTHY_NANOS = TimeUnit.SECONDS.toNanos(30);

  private final Supplier<PrivateClient> clients;
  private final ConnectionDiagnosis diagnosis;
  private final ClientSettings settings;
  private final Outbox outbox;
  private final Thread thread;
  private volatile boolean started;
  private volatile boolean closed;

  /** Null from a failure until its replacement. Once the thread has started, only it writes. */
  private volatile @Nullable PrivateClient client;

  IoLoop(
      PrivateClient first,
      Supplier<PrivateClient> clients,
      ConnectionDiagnosis diagnosis,
      ClientSettings settings,
      ThreadFactory threads) {
    this.clients = clients;
    this.diagnosis = diagnosis;
    this.settings = settings;
    client = first;
    outbox = new Outbox(first.network());
    thread = threads.newThread(this::run);
  }

  /** As {@link Outbox#submit}. */
  CompletableFuture<ClientResponse> submit(
      @Nullable Node node, AbstractRequest.Builder<?> request, int timeoutMs) {
    CompletableFuture<ClientResponse> response = outbox.submit(node, request, timeoutMs);
    if (!started) {
      start();
    } else if (!outbox.isPolled()) {
      LockSupport.unpark(thread);
    }
    return response;
  }

  boolean isCurrentThread() {
    return Thread.currentThread() == thread;
  }

  private synchronized void start() {
    if (!started && !closed) {
      started = true;
      thread.start();
    }
  }

  private void run() {
    int failures = 0;
    while (!closed) {
      long began = System.nanoTime();
      try {
        serve();
      } catch (RuntimeException | Error e) {
        failures = System.nanoTime() - began > HEALTHY_NANOS ? 0 : failures;
        try {
          recover(e);
        } catch (RuntimeException | Error again) {
          // Most likely the heap is still full. What has not been failed yet waits for a new
          // client.
          LOG.debug("Could not clean up after the network client", again);
        }
        awaitNextTry(settings.backoffNanos(failures++));
      }
    }
    end();
  }

  private void serve() {
    diagnosis.checkListener();
    if (client == null && !closed) {
      PrivateClient replacement = clients.get();
      client = replacement;
      outbox.use(replacement.network());
    }
    while (!closed) {
      outbox.poll(() -> POLL_MS, System.currentTimeMillis());
    }
  }

  private void recover(Throwable failure) {
    if (failure instanceof UnreachableException unreachable) {
      outbox.failAll(unreachable);
      return;
    }
    PrivateClient broken = client;
    client = null;
    try (broken) {
      LOG.error("The network client failed, and will be replaced", failure);
      outbox.failAll(new KafkaException("The cache's network client failed: " + failure, failure));
    }
  }

  private void awaitNextTry(long backoffNanos) {
    long end = System.nanoTime() + backoffNanos;
    while (!closed && (System.nanoTime() - end < 0 || !outbox.hasSubmitted())) {
      Thread.interrupted(); // Parking would not wait otherwise, and only close ends this thread.
      long left = end - System.nanoTime();
      LockSupport.parkNanos(left > 0 ? left : TimeUnit.MILLISECONDS.toNanos(POLL_MS));
    }
  }

  private void end() {
    PrivateClient last = client;
    try (last) {
      outbox.close(Failures.closed());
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

  /** As {@link io.recordcache.internal.transport.Transport#receivedBytes}. */
  long receivedBytes() {
    PrivateClient now = client;
    return now == null ? 0 : now.receivedBytes();
  }
}
