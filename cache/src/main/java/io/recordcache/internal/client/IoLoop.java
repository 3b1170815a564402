package io.recordcache.internal.client;

import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.transport.Failures;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps an {@link Outbox} polled, on a thread that starts with the first request. Thread-safe. */
final class IoLoop {
  private static final Logger LOG = LoggerFactory.getLogger(IoLoop.class);
  private static final long POLL_MS = 1000;

  private final Outbox outbox;
  private final Runnable closeClient;
  private final Thread thread;
  private volatile boolean started;
  private volatile boolean closed;

  IoLoop(Outbox outbox, ThreadFactory threads, Runnable closeClient) {
    this.outbox = outbox;
    this.closeClient = closeClient;
    thread = threads.newThread(this::run);
  }

  /** As {@link Outbox#submit}. */
  CompletableFuture<ClientResponse> submit(
      @Nullable Node node, AbstractRequest.Builder<?> request, int timeoutMs) {
    CompletableFuture<ClientResponse> response = outbox.submit(node, request, timeoutMs);
    if (!started) {
      start();
    }
    return response;
  }

  private synchronized void start() {
    if (!started && !closed) {
      started = true;
      thread.start();
    }
  }

  private void run() {
    try {
      while (!closed) {
        outbox.poll(() -> POLL_MS, System.currentTimeMillis());
      }
      end(Failures.closed());
    } catch (RuntimeException | Error e) {
      LOG.error("The network client failed, so this cache cannot reach its brokers", e);
      end(new KafkaException("The cache's network client failed: " + e, e));
    }
  }

  private void end(RuntimeException reason) {
    try {
      outbox.close(reason);
    } finally {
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
    } else {
      end(Failures.closed());
    }
  }
}
