package io.recordcache.internal.read;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.failure.UnreachableException;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.internal.transport.Environment;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** Runs calls that need a broker: retries them with backoff, and ends them in time. Thread-safe. */
final class Calls {
  /** A topic that was just created takes a moment to reach every broker's metadata. */
  private static final long UNKNOWN_TOPIC_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Failing this long without ever having reached a broker points to a wrong setting. */
  private static final long FIRST_CONTACT_NANOS = TimeUnit.SECONDS.toNanos(3);

  private final Environment environment;
  private final ClientSettings settings;
  private final BooleanSupplier everConnected;
  private final Set<Call<?>> open = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  Calls(Environment environment, ClientSettings settings, BooleanSupplier everConnected) {
    this.environment = environment;
    this.settings = settings;
    this.everConnected = everConnected;
  }

  /**
   * Runs an attempt, at first on this thread, until it ends in anything but a retriable failure.
   *
   * @param what completes "Timed out ..."
   * @param waitMs added to the timeout
   */
  <T> CompletableFuture<T> run(
      Supplier<String> what, long waitMs, Supplier<CompletableFuture<T>> attempt) {
    Call<T> call = new Call<>(what, attempt);
    call.attempt();
    if (!call.result.isDone()) {
      open.add(call);
      long spent = environment.nanoTime() - call.startNanos;
      Future<?> timeout =
          environment.schedule(
              TimeUnit.MILLISECONDS.toNanos(settings.timeoutMs() + waitMs) - spent, call::timeOut);
      CompletableFuture<?> unused =
          call.result.whenComplete(
              (result, failure) -> {
                open.remove(call);
                timeout.cancel(false);
              });
      if (closed) {
        call.result.completeExceptionally(Failures.closed());
      }
    }
    return call.result;
  }

  void close() {
    closed = true;
    open.forEach(call -> call.result.completeExceptionally(Failures.closed()));
  }

  private final class Call<T> {
    final CompletableFuture<T> result = new CompletableFuture<>();
    final long startNanos = environment.nanoTime();
    private final Supplier<String> what;
    private final Supplier<CompletableFuture<T>> attempt;

    // Attempts follow one another, each handed on through a future or an executor.
    private int failures;
    private @Nullable Long unknownSinceNanos;
    private volatile @Nullable Throwable lastFailure;

    Call(Supplier<String> what, Supplier<CompletableFuture<T>> attempt) {
      this.what = what;
      this.attempt = attempt;
    }

    void attempt() {
      if (result.isDone()) {
        return;
      }
      try {
        CompletableFuture<?> unused =
            attempt
                .get()
                .whenComplete(
                    (value, failure) -> {
                      if (failure == null) {
                        result.complete(value);
                      } else {
                        failed(Failures.unwrap(failure));
                      }
                    });
      } catch (RuntimeException e) {
        failed(e);
      }
    }

    private void failed(Throwable failure) {
      long now = environment.nanoTime();
      lastFailure = failure;
      if (!(failure instanceof UnknownTopicOrPartitionException)) {
        unknownSinceNanos = null;
      } else if (unknownSinceNanos == null) {
        unknownSinceNanos = now;
      }
      if (!Failures.isRetriable(failure)
          || (unknownSinceNanos != null && now - unknownSinceNanos >= unknownTopicNanos())) {
        result.completeExceptionally(named(failure));
      } else if (settings.timeoutIsDefault()
          && failure instanceof UnreachableException
          && now - startNanos >= FIRST_CONTACT_NANOS) {
        timeOut();
      } else {
        Future<?> unused =
            environment.schedule(
                settings.backoffNanos(failures++), () -> environment.read(this::attempt));
      }
    }

    private long unknownTopicNanos() {
      return Math.min(UNKNOWN_TOPIC_NANOS, TimeUnit.MILLISECONDS.toNanos(settings.timeoutMs()) / 4);
    }

    /** These two may come from a probe or a metadata request, which know of no offset. */
    private Throwable named(Throwable failure) {
      if (failure instanceof TopicAuthorizationException denied) {
        return new TopicAuthorizationException(
                "Not authorized while " + what.get(), denied.unauthorizedTopics())
            .initCause(failure);
      }
      return failure instanceof UnknownTopicOrPartitionException
          ? new UnknownTopicOrPartitionException(
              "Failed " + what.get() + ": " + failure.getMessage(), failure)
          : failure;
    }

    void timeOut() {
      Throwable cause = lastFailure;
      result.completeExceptionally(
          new TimeoutException(
              "Timed out "
                  + what.get()
                  + " after "
                  + TimeUnit.NANOSECONDS.toMillis(environment.nanoTime() - startNanos)
                  + " ms (default.api.timeout.ms)"
                  + (everConnected.getAsBoolean()
                      ? ""
                      : "; no broker has answered at bootstrap.servers "
                          + String.join(",", settings.bootstrapServers()))
                  + (cause == null ? "" : ": " + cause.getMessage()),
              cause));
    }
  }
}
