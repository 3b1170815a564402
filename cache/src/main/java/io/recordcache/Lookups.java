package io.recordcache;

import io.recordcache.internal.decode.Decoder;
import io.recordcache.internal.fetch.Slice;
import io.recordcache.internal.read.Chunk;
import io.recordcache.internal.read.Failures;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.Threads;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** The forms of {@code get}. Thread-safe. */
final class Lookups {
  /** The most downloads that {@code getAll} keeps under way. */
  private static final int WINDOW = 2048;

  /** The heap that their batches may take, which narrows the window where batches are large. */
  private static final long WINDOW_BYTES = Runtime.getRuntime().maxMemory() / 8;

  /** Assumed until a batch has been seen: about the most that a broker accepts by default. */
  private static final int UNSEEN_BATCH_BYTES = 1 << 20;

  private static final Comparator<RecordAddress> LOG_ORDER =
      Comparator.<RecordAddress, String>comparing(address -> address.partition().topic())
          .thenComparingInt(address -> address.partition().partition())
          .thenComparingLong(RecordAddress::offset);

  private final Logs logs;
  private final Decoder decoder;
  private final Threads threads;

  /** Each fails a future that a user holds, since close drops the work behind it. */
  private final Set<Runnable> open = ConcurrentHashMap.newKeySet();

  private volatile boolean closed;

  Lookups(Logs logs, Decoder decoder, Threads threads) {
    this.logs = logs;
    this.decoder = decoder;
    this.threads = threads;
  }

  Optional<ConsumerRecord<byte[], byte[]>> get(TopicPartition partition, long offset) {
    Chunk chunk = logs.peek(partition, offset, 1);
    return decode(
        partition, offset, chunk != null ? chunk : Failures.await(logs.read(partition, offset, 1)));
  }

  <T> CompletableFuture<Optional<T>> getAsync(
      RecordAddress address, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    CompletableFuture<Optional<T>> result = new CompletableFuture<>();
    Runnable abort = () -> result.completeExceptionally(Failures.closed());
    open.add(abort);
    CompletableFuture<?> unused =
        CompletableFuture.completedFuture(address)
            .thenComposeAsync(this::find, threads::read)
            .handleAsync(
                (chunk, failure) -> {
                  if (failure != null) {
                    throw new CompletionException(Failures.unwrap(failure));
                  }
                  return decode(address.partition(), address.offset(), chunk).map(convert);
                },
                threads::callback)
            .whenComplete(
                (record, failure) -> {
                  open.remove(abort);
                  if (failure == null) {
                    result.complete(record);
                  } else {
                    result.completeExceptionally(Failures.unwrap(failure));
                  }
                });
    if (closed) {
      abort.run();
    }
    return result;
  }

  /** Looks up in log order, so that neighbours share a download and a decompression. */
  <T> Map<RecordAddress, T> getAll(
      List<RecordAddress> addresses, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    Map<RecordAddress, T> found = new HashMap<>();
    Deque<Map.Entry<RecordAddress, CompletableFuture<Chunk>>> underWay = new ArrayDeque<>();
    Iterator<RecordAddress> remaining = addresses.stream().distinct().sorted(LOG_ORDER).iterator();
    int largest = 0;
    while (remaining.hasNext() || !underWay.isEmpty()) {
      long window = Math.min(WINDOW, WINDOW_BYTES / (largest == 0 ? UNSEEN_BATCH_BYTES : largest));
      if (remaining.hasNext()
          && (underWay.isEmpty()
              || (underWay.size() < window && !underWay.element().getValue().isDone()))) {
        RecordAddress address = remaining.next();
        underWay.add(Map.entry(address, find(address)));
      } else {
        RecordAddress address = underWay.element().getKey();
        Chunk chunk = Failures.await(underWay.remove().getValue());
        for (Slice slice : chunk.slices()) {
          largest = Math.max(largest, slice.sizeInBytes());
        }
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
    // On a mismatch it may be the cache, not the address, that is of the old topic.
    return chunk.thenCompose(
        first ->
            isOf(address, first.key())
                ? CompletableFuture.completedFuture(first)
                : CompletableFuture.completedFuture(partition)
                    .thenComposeAsync(same -> logs.bounds(same, null), threads::read)
                    .thenComposeAsync(
                        bounds ->
                            isOf(address, bounds.key())
                                ? logs.read(partition, address.offset(), 1)
                                : CompletableFuture.completedFuture(first),
                        threads::read)
                    .thenApply(second -> isOf(address, second.key()) ? second : nothing(second)));
  }

  private static boolean isOf(RecordAddress address, PartitionKey key) {
    Uuid id = address.topicId().orElseThrow();
    return key.topicId()
        .equals(new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits()));
  }

  private static Chunk nothing(Chunk chunk) {
    return new Chunk(chunk.key(), chunk.leaderEpoch(), chunk.marks(), List.of());
  }

  private Optional<ConsumerRecord<byte[], byte[]>> decode(
      TopicPartition partition, long offset, Chunk chunk) {
    if (chunk.slices().isEmpty()) {
      return Optional.empty();
    }
    Slice slice = chunk.slices().get(0);
    return Optional.ofNullable(
        decoder.find(partition, slice.generation(), slice.batches(), offset));
  }

  void close() {
    closed = true;
    open.forEach(threads::callback);
  }
}
