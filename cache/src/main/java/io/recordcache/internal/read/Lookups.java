package io.recordcache.internal.read;

import io.recordcache.RecordAddress;
import io.recordcache.internal.decode.Decoder;
import io.recordcache.internal.decode.Page;
import io.recordcache.internal.log.AgeLimit;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Failures;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** The forms of {@code get}. Thread-safe. */
public final class Lookups {
  private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();

  private final Logs logs;
  private final Decoder decoder;
  private final Threads threads;

  /** Futures that close must fail, since it drops the work behind them. */
  private final Set<CompletableFuture<?>> open = ConcurrentHashMap.newKeySet();

  private volatile boolean closed;

  public Lookups(Logs logs, Decoder decoder, Threads threads) {
    this.logs = logs;
    this.decoder = decoder;
    this.threads = threads;
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(TopicPartition partition, long offset) {
    return get(partition, offset, AgeLimit.ALL);
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(
      TopicPartition partition, long offset, AgeLimit ages) {
    Page page = servablePage(partition, offset, ages);
    if (page != null) {
      return Optional.ofNullable(page.record(partition, offset));
    }
    Chunk chunk = logs.peek(partition, offset, 1, ages);
    if (chunk == null && ages != AgeLimit.ALL && logs.peekBounds(partition) == null) {
      // A read would win the lease too, but then download what is too old for other callers.
      Failures.await(logs.bounds(partition, null));
      chunk = logs.peek(partition, offset, 1, ages);
    }
    return decode(
        partition, offset, chunk != null ? chunk : Failures.await(logs.read(partition, offset, 1)));
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(RecordAddress address) {
    return address.topicId().isEmpty()
        ? get(address.partition(), address.offset())
        : decode(address.partition(), address.offset(), Failures.await(find(address)));
  }

  private @Nullable Page servablePage(TopicPartition partition, long offset, AgeLimit ages) {
    Page page = decoder.page(partition, offset);
    return page != null && logs.serves(partition, offset, page, ages) ? page : null;
  }

  public <T> CompletableFuture<Optional<T>> getAsync(
      RecordAddress address, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    CompletableFuture<Optional<T>> result = failedByClose();
    start(address, convert, result, (chunk, failure) -> {});
    return result;
  }

  /** Completes the result on a callback thread, having first told {@code found} there. */
  private <T> void start(
      RecordAddress address,
      Function<ConsumerRecord<byte[], byte[]>, T> convert,
      CompletableFuture<Optional<T>> result,
      BiConsumer<@Nullable Chunk, @Nullable Throwable> found) {
    CompletableFuture<?> unused =
        CompletableFuture.completedFuture(address)
            .thenComposeAsync(this::find, threads::read)
            .whenCompleteAsync(
                (chunk, failure) -> {
                  try {
                    found.accept(chunk, failure);
                    if (failure == null) {
                      result.complete(
                          decode(address.partition(), address.offset(), chunk).map(convert));
                    } else {
                      result.completeExceptionally(Failures.unwrap(failure));
                    }
                  } catch (Throwable e) {
                    result.completeExceptionally(e);
                  }
                },
                threads::callback);
  }

  public <T> Map<RecordAddress, CompletableFuture<Optional<T>>> getAllAsync(
      List<RecordAddress> addresses, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    Map<RecordAddress, CompletableFuture<Optional<T>>> results = new LinkedHashMap<>();
    addresses.forEach(address -> results.computeIfAbsent(address, first -> failedByClose()));
    new AsyncCall<>(results, convert).advance();
    return results;
  }

  /** One {@code getAllAsync}. Each lookup that ends starts the next, ahead of any user code. */
  private final class AsyncCall<T> {
    private final LookupQueue queue;
    private final Map<RecordAddress, CompletableFuture<Optional<T>>> notBegun;
    private final Function<ConsumerRecord<byte[], byte[]>, T> convert;

    AsyncCall(
        Map<RecordAddress, CompletableFuture<Optional<T>>> results,
        Function<ConsumerRecord<byte[], byte[]>, T> convert) {
      queue = new LookupQueue(results.keySet(), HEAP_BYTES, /* inTurns= */ true);
      notBegun = new ConcurrentHashMap<>(results);
      this.convert = convert;
    }

    void advance() {
      for (RecordAddress next = queue.next(); next != null && !closed; next = queue.next()) {
        TopicPartition partition = next.partition();
        CompletableFuture<Optional<T>> result = take(next);
        if (result.isDone()) { // The user cancelled it.
          queue.end(partition, 0);
        } else {
          start(next, convert, result, (chunk, failure) -> found(partition, chunk, failure));
        }
      }
    }

    private void found(
        TopicPartition partition, @Nullable Chunk chunk, @Nullable Throwable failure) {
      Throwable cause = failure == null ? null : Failures.unwrap(failure);
      // These come only after a wait, which every later window would sit through again.
      if (cause instanceof TimeoutException) {
        abandon(partition, cause, TimeoutException::new);
      } else if (cause instanceof UnknownTopicOrPartitionException) {
        abandon(partition, cause, UnknownTopicOrPartitionException::new);
      }
      queue.end(partition, chunk == null ? 0 : chunk.sizeInBytes());
      advance();
    }

    private void abandon(
        TopicPartition partition, Throwable cause, BiFunction<String, Throwable, Throwable> type) {
      for (RecordAddress address : queue.abandon(partition)) {
        CompletableFuture<?> result = take(address);
        String message =
            "Gave up on "
                + partition
                + " at offset "
                + address.offset()
                + ": "
                + cause.getMessage();
        threads.callback(() -> result.completeExceptionally(type.apply(message, cause)));
      }
    }

    private CompletableFuture<Optional<T>> take(RecordAddress address) {
      return Objects.requireNonNull(notBegun.remove(address));
    }
  }

  public <T> Map<RecordAddress, T> getAll(
      List<RecordAddress> addresses, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    Map<RecordAddress, T> found = new HashMap<>();
    Deque<Map.Entry<RecordAddress, CompletableFuture<Chunk>>> underWay = new ArrayDeque<>();
    LookupQueue queue = new LookupQueue(addresses, HEAP_BYTES, /* inTurns= */ false);
    while (true) {
      RecordAddress next =
          underWay.isEmpty() || !underWay.element().getValue().isDone() ? queue.next() : null;
      if (next != null) {
        underWay.add(Map.entry(next, find(next)));
      } else if (underWay.isEmpty()) {
        break;
      } else {
        RecordAddress address = underWay.element().getKey();
        Chunk chunk = Failures.await(underWay.remove().getValue());
        queue.end(address.partition(), chunk.sizeInBytes());
        decode(address.partition(), address.offset(), chunk)
            .ifPresent(record -> found.put(address, convert.apply(record)));
      }
    }
    Map<RecordAddress, T> ordered = new LinkedHashMap<>();
    for (RecordAddress address : addresses) {
      T record = found.get(address);
      if (record != null) {
        ordered.put(address, record);
      }
    }
    return ordered;
  }

  private CompletableFuture<Chunk> find(RecordAddress address) {
    TopicPartition partition = address.partition();
    Chunk stored = logs.peek(partition, address.offset(), 1);
    CompletableFuture<Chunk> chunk =
        stored != null
            ? CompletableFuture.completedFuture(stored)
            : logs.read(partition, address.offset(), 1);
    if (address.topicId().isEmpty()) {
      return chunk;
    }
    return chunk.thenCompose(
        first ->
            isOf(address, first.key())
                ? CompletableFuture.completedFuture(first)
                : findAfterMismatch(address, first));
  }

  /** It may be the cache, not the address, that is of the old topic. */
  private CompletableFuture<Chunk> findAfterMismatch(RecordAddress address, Chunk first) {
    CompletableFuture<Chunk> result = failedByClose();
    CompletableFuture<?> unused =
        CompletableFuture.completedFuture(address.partition())
            .thenComposeAsync(partition -> logs.bounds(partition, null), threads::read)
            .thenComposeAsync(
                bounds ->
                    isOf(address, bounds.key())
                        ? logs.read(address.partition(), address.offset(), 1)
                        : CompletableFuture.completedFuture(first),
                threads::read)
            .handle(
                (second, failure) ->
                    failure == null
                        ? result.complete(isOf(address, second.key()) ? second : nothing(second))
                        : result.completeExceptionally(failure));
    return result;
  }

  @SuppressWarnings("CollectionUndefinedEquality") // Futures are meant to be told by identity.
  private <T> CompletableFuture<T> failedByClose() {
    CompletableFuture<T> future = new CompletableFuture<>();
    open.add(future);
    CompletableFuture<?> unused = future.handle((value, failure) -> open.remove(future));
    if (closed) {
      future.completeExceptionally(Failures.closed());
    }
    return future;
  }

  private static boolean isOf(RecordAddress address, PartitionKey key) {
    Uuid id = address.topicId().orElseThrow();
    return key.topicId()
        .equals(new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits()));
  }

  private static Chunk nothing(Chunk chunk) {
    return new Chunk(chunk.key(), chunk.leaderEpoch(), chunk.watermarks(), List.of());
  }

  private Optional<ConsumerRecord<byte[], byte[]>> decode(
      TopicPartition partition, long offset, Chunk chunk) {
    if (chunk.slices().isEmpty()) {
      return Optional.empty();
    }
    Slice slice = chunk.slices().get(0);
    return Optional.ofNullable(decoder.find(partition, slice, offset));
  }

  public void close() {
    closed = true;
    open.forEach(future -> threads.callback(() -> future.completeExceptionally(Failures.closed())));
  }
}
