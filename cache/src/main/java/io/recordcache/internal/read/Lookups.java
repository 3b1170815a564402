package io.recordcache.internal.read;

import io.recordcache.RecordAddress;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.pages.Pages;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** The forms of {@code get} that wait, and the steps that all forms share. Thread-safe. */
public final class Lookups {
  static final Comparator<RecordAddress> LOG_ORDER =
      Comparator.comparingLong(RecordAddress::offset);

  private final Logs logs;
  private final Pages pages;
  private final Threads threads;
  private final MemoryAccount account;

  /** Futures that close must fail, since it drops the work behind them. */
  private final Set<CompletableFuture<?>> open = ConcurrentHashMap.newKeySet();

  private volatile boolean closed;

  public Lookups(Logs logs, Pages pages, Threads threads, MemoryAccount account) {
    this.logs = logs;
    this.pages = pages;
    this.threads = threads;
    this.account = account;
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(TopicPartition partition, long offset) {
    Page page = servablePage(partition, null, offset);
    if (page != null) {
      return Optional.ofNullable(page.record(partition, offset));
    }
    Chunk chunk = logs.peek(partition, offset, 1);

    return decode(
        partition, offset, chunk != null ? chunk : Failures.await(logs.read(partition, offset, 1)));
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(RecordAddress address) {
    TopicPartition partition = address.partition();
    long offset = address.offset();
    if (address.topicId().isEmpty()) {
      return get(partition, offset);
    }
    Page page = servablePage(partition, topicId(address), offset);
    return page != null
        ? Optional.ofNullable(page.record(partition, offset))
        : decode(address, Failures.await(find(address)));
  }

  private @Nullable Page servablePage(
      TopicPartition partition, @Nullable UUID topicId, long offset) {
    Page page = pages.onHeap(partition, offset);
    if (page != null && logs.serves(partition, topicId, offset, page)) {
      return page;
    }
    Bounds leased = logs.peekBounds(partition);
    page = leased == null ? null : pages.load(leased.key(), offset);
    return page != null && logs.serves(partition, topicId, offset, page) ? page : null;
  }

  /** The record, if a page on the heap has it and may be served; otherwise null. Never blocks. */
  public @Nullable ConsumerRecord<byte[], byte[]> getIfOnHeap(
      TopicPartition partition, long offset) {
    Page page = pages.onHeap(partition, offset);
    return page != null && logs.serves(partition, null, offset, page)
        ? page.record(partition, offset)
        : null;
  }

  /** Whether there is likely to be a page for an address. Never blocks. */
  boolean mayHavePage(RecordAddress address) {
    Route route = logs.lastRoute(address.partition());
    return pages.onHeap(address.partition(), address.offset()) != null
        || (route != null && pages.areStored(route.key()));
  }

  /** Returns false if the address needs a word with the broker. */
  boolean takeIfStored(
      RecordAddress address, Consumer<Optional<ConsumerRecord<byte[], byte[]>>> take) {
    TopicPartition partition = address.partition();
    long offset = address.offset();
    boolean anyTopic = address.topicId().isEmpty();
    Page page = servablePage(partition, topicId(address), offset);
    Chunk stored = page == null ? logs.peek(partition, offset, 1) : null;
    if (page != null) {
      take.accept(Optional.ofNullable(page.record(partition, offset)));
    } else if (stored != null && (anyTopic || isOf(address, stored.key()))) {
      take.accept(decode(partition, offset, stored));
    } else {
      return false;
    }
    return true;
  }

  public <T> Map<RecordAddress, T> getAll(
      List<RecordAddress> addresses, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    Map<RecordAddress, T> found = new HashMap<>();
    BiConsumer<RecordAddress, Optional<ConsumerRecord<byte[], byte[]>>> take =
        (address, record) -> record.ifPresent(it -> found.put(address, convert.apply(it)));
    // In log order, neighbours share a download and a decompression.
    Map<TopicPartition, List<RecordAddress>> byPartition =
        addresses.stream()
            .distinct()
            .sorted(LOG_ORDER)
            .collect(
                Collectors.groupingBy(
                    RecordAddress::partition, LinkedHashMap::new, Collectors.toList()));
    LookupQueue<RecordAddress> misses = new LookupQueue<>(account, 0);
    for (List<RecordAddress> ofPartition : byPartition.values()) {
      for (RecordAddress address : ofPartition) {
        Failures.checkInterrupt();
        if (!takeIfStored(address, record -> take.accept(address, record))) {
          misses.add(address, address);
        }
      }
    }
    download(misses, (address, chunk) -> take.accept(address, decode(address, chunk)));
    Map<RecordAddress, T> ordered = new LinkedHashMap<>();
    for (RecordAddress address : addresses) {
      T record = found.get(address);
      if (record != null) {
        ordered.put(address, record);
      }
    }
    return ordered;
  }

  /** Empties a queue, handing over each chunk on this thread. */
  private <A> void download(LookupQueue<A> queue, BiConsumer<RecordAddress, Chunk> take) {
    Deque<Map.Entry<LookupQueue<A>.Lookup, CompletableFuture<@Nullable Chunk>>> underWay =
        new ArrayDeque<>();
    try {
      while (true) {
        var next =
            underWay.isEmpty() || !underWay.element().getValue().isDone() ? queue.next() : null;
        if (next != null) {
          underWay.add(Map.entry(next, find(queue, next)));
        } else if (underWay.isEmpty()) {
          return;
        } else {
          Chunk chunk = Failures.await(underWay.element().getValue());
          var lookup = underWay.remove().getKey();
          if (chunk == null) {
            queue.retry(lookup);
          } else {
            queue.end(lookup);
            take.accept(lookup.address, chunk);
          }
        }
      }
    } finally {
      for (var left : underWay) {
        CompletableFuture<?> unused =
            left.getValue().whenComplete((chunk, failure) -> queue.end(left.getKey()));
      }
    }
  }

  /** Never throws. The chunk is null if the lookup must be retried. */
  <A> CompletableFuture<@Nullable Chunk> find(LookupQueue<A> queue, LookupQueue<A>.Lookup lookup) {
    return CompletableFuture.completedFuture(lookup.address)
        .thenCompose(this::find)
        .<@Nullable Chunk>thenApply(chunk -> queue.landed(lookup, chunk));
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
  <T> CompletableFuture<T> failedByClose() {
    CompletableFuture<T> future = new CompletableFuture<>();
    open.add(future);
    CompletableFuture<?> unused = future.handle((value, failure) -> open.remove(future));
    if (closed) {
      future.completeExceptionally(Failures.closed());
    }
    return future;
  }

  private static boolean isOf(RecordAddress address, PartitionKey key) {
    return key.topicId().equals(topicId(address));
  }

  private static @Nullable UUID topicId(RecordAddress address) {
    Uuid id = address.topicId().orElse(null);
    return id == null ? null : new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }

  private static Chunk nothing(Chunk chunk) {
    return new Chunk(chunk.key(), chunk.leaderEpoch(), chunk.watermarks(), List.of());
  }

  Optional<ConsumerRecord<byte[], byte[]>> decode(RecordAddress address, Chunk chunk) {
    return decode(address.partition(), address.offset(), chunk);
  }

  private Optional<ConsumerRecord<byte[], byte[]>> decode(
      TopicPartition partition, long offset, Chunk chunk) {
    if (chunk.slices().isEmpty()) {
      return Optional.empty();
    }
    Slice slice = chunk.slices().get(0);
    return Optional.ofNullable(pages.find(chunk.key(), partition, slice, offset));
  }

  boolean isClosed() {
    return closed;
  }

  public void close() {
    closed = true;
    pages.close();
    open.forEach(future -> threads.callback(() -> future.completeExceptionally(Failures.closed())));
  }
}
