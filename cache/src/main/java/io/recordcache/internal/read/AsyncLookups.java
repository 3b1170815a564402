package io.recordcache.internal.read;

import io.recordcache.RecordAddress;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.memory.MemoryAccount;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** The forms of {@code get} that return futures. Thread-safe. */
public final class AsyncLookups {
  private final Lookups lookups;
  private final Threads threads;

  /** All asynchronous lookups, whichever call they are of. */
  private final LookupQueue<Promise<?>> promised;

  /** Its futures fail when {@code lookups} is closed. */
  public AsyncLookups(Lookups lookups, Threads threads, MemoryAccount account) {
    this.lookups = lookups;
    this.threads = threads;
    promised = new LookupQueue<>(account, account.lookupReserveBytes());
  }

  public <T> CompletableFuture<Optional<T>> getAsync(
      RecordAddress address, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    CompletableFuture<Optional<T>> result = lookups.failedByClose();
    Promise<T> promise = new Promise<>(result, convert);
    if (lookups.mayHavePage(address) || promised.isCongested(address.partition())) {
      queueUnlessStored(address, promise);
    } else {
      promised.add(address, promise);
      advance();
    }
    return result;
  }

  public <T> Map<RecordAddress, CompletableFuture<Optional<T>>> getAllAsync(
      List<RecordAddress> addresses, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    Map<RecordAddress, CompletableFuture<Optional<T>>> results = new LinkedHashMap<>();
    addresses.forEach(
        address -> results.computeIfAbsent(address, first -> lookups.failedByClose()));
    Map<RecordAddress, Promise<T>> promises = new LinkedHashMap<>();
    results.entrySet().stream()
        .sorted(Map.Entry.comparingByKey(Lookups.LOG_ORDER))
        .forEach(
            each -> {
              Promise<T> promise = new Promise<>(each.getValue(), convert);
              if (lookups.mayHavePage(each.getKey())) {
                queueUnlessStored(each.getKey(), promise);
              } else {
                promises.put(each.getKey(), promise);
              }
            });
    if (addresses.stream().map(RecordAddress::partition).anyMatch(promised::isCongested)) {
      promises.forEach(this::queueUnlessStored);
    } else {
      promised.addAll(promises);
      advance();
    }
    return results;
  }

  /**
   * Keeps a hit from waiting behind slow misses. It needs no room in the account, since the thread
   * that loads its batch also delivers it, and so holds one at a time.
   */
  private void queueUnlessStored(RecordAddress address, Promise<?> promise) {
    threads.callback(
        () -> {
          try {
            if (lookups.isClosed()) {
              promise.result.completeExceptionally(Failures.closed());
            } else if (!lookups.takeIfStored(address, promise::keep)) {
              promised.add(address, promise);
              advance();
            }
          } catch (Throwable e) {
            promise.result.completeExceptionally(e);
          }
        });
  }

  private record Promise<T>(
      CompletableFuture<Optional<T>> result, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    void keep(Optional<ConsumerRecord<byte[], byte[]>> record) {
      result.complete(record.map(convert));
    }
  }

  /** Begins the asynchronous lookups that there is room for. */
  private void advance() {
    for (var next = promised.next(); next != null && !lookups.isClosed(); next = promised.next()) {
      var lookup = next;
      Promise<?> promise = lookup.attachment;
      if (promise.result.isDone()) { // The user cancelled it.
        promised.end(lookup);
        continue;
      }
      CompletableFuture<?> unused =
          CompletableFuture.completedFuture(lookup.address)
              .thenComposeAsync(address -> lookups.find(promised, lookup), threads::read)
              .whenCompleteAsync(
                  (chunk, failure) -> deliver(lookup, chunk, failure), threads::callback);
    }
  }

  /** Runs on a callback thread. It makes way for other lookups ahead of any user code. */
  private void deliver(
      LookupQueue<Promise<?>>.Lookup lookup, @Nullable Chunk chunk, @Nullable Throwable failure) {
    Promise<?> promise = lookup.attachment;
    Throwable cause = failure == null ? null : Failures.unwrap(failure);
    try {
      // These come only after a wait, which every later window would sit through again.
      if (cause instanceof TimeoutException) {
        abandon(lookup, cause, TimeoutException::new);
      } else if (cause instanceof UnknownTopicOrPartitionException) {
        abandon(lookup, cause, UnknownTopicOrPartitionException::new);
      }
      if (chunk == null && cause == null) {
        promised.retry(lookup);
      } else {
        promised.end(lookup);
      }
      advance();
      if (cause != null) {
        promise.result.completeExceptionally(cause);
      } else if (chunk != null) {
        promise.keep(lookups.decode(lookup.address, chunk));
      }
    } catch (Throwable e) {
      promise.result.completeExceptionally(e);
    }
  }

  private void abandon(
      LookupQueue<Promise<?>>.Lookup failed,
      Throwable cause,
      BiFunction<String, Throwable, Throwable> type) {
    for (var lookup : promised.abandon(failed)) {
      RecordAddress address = lookup.address;
      Promise<?> promise = lookup.attachment;
      String message =
          "Gave up on %s at offset %d: %s"
              .formatted(address.partition(), address.offset(), cause.getMessage());
      threads.callback(() -> promise.result.completeExceptionally(type.apply(message, cause)));
    }
  }
}
