package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import io.recordcache.TableStatus;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One user's table: a topic's shared index, seen through that user's types. Thread-safe. */
final class OpenTable<K, V> implements RecordTable<K, V> {
  private final Tables owner;
  private final SharedTable shared;
  private final IndexState state;
  private final KeyLookups lookups;
  private final AsyncKeyLookups asyncLookups;
  private final Executor callbacks;
  private final Function<K, byte @Nullable []> serializer;
  private final Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers;
  private volatile boolean closed;

  OpenTable(
      Tables owner,
      SharedTable shared,
      IndexState state,
      KeyLookups lookups,
      AsyncKeyLookups asyncLookups,
      Executor callbacks,
      Function<K, byte @Nullable []> serializer,
      Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers) {
    this.owner = owner;
    this.shared = shared;
    this.state = state;
    this.lookups = lookups;
    this.asyncLookups = asyncLookups;
    this.callbacks = callbacks;
    this.serializer = serializer;
    this.deserializers = deserializers;
  }

  @Override
  public Optional<ConsumerRecord<K, V>> get(K key) {
    byte[] raw = serialize(key);
    checkOpen();
    return lookups.get(raw).map(deserializers);
  }

  @Override
  public List<ConsumerRecord<K, V>> getAll(Collection<? extends K> keys) {
    List<byte[]> raw = Objects.requireNonNull(keys, "keys").stream().map(this::serialize).toList();
    checkOpen();
    return lookups.getAll(raw).stream().map(deserializers).toList();
  }

  private byte[] serialize(K key) {
    return Objects.requireNonNull(
        serializer.apply(Objects.requireNonNull(key, "key")), "the key was serialized to null");
  }

  @Override
  public RecordReader read() {
    checkOpen();
    return lookups.read(this::checkOpen);
  }

  @Override
  public RecordReader follow() {
    checkOpen();
    return lookups.follow(this::checkOpen);
  }

  @Override
  public CompletableFuture<Optional<ConsumerRecord<K, V>>> getAsync(K key) {
    byte[] raw = serialize(key);
    checkOpen();
    return asyncLookups.get(raw, deserializers);
  }

  @Override
  public CompletableFuture<Void> whenVisible(TopicPartition partition, long offset) {
    if (!shared.topic().equals(Objects.requireNonNull(partition, "partition").topic())
        || partition.partition() < 0
        || offset < 0) {
      throw new IllegalArgumentException(
          "offset " + offset + " of " + partition + " cannot be in the table of " + shared.topic());
    }
    checkOpen();
    CompletableFuture<?> visible = state.whenVisible(partition, offset, this);
    if (closed) {
      visible.completeExceptionally(SharedTable.closed());
    }
    CompletableFuture<Void> result = onWorker(visible);
    CompletableFuture<?> unused =
        result.handle((done, failure) -> failure != null && visible.cancel(false));
    return result;
  }

  @Override
  public TableStatus status() {
    return closed
        ? Status.of(TableStatus.State.FAILED, null, null, SharedTable.closed())
        : shared.status();
  }

  @Override
  public long size() {
    checkOpen();
    return lookups.current().keys().liveKeys();
  }

  @Override
  public void refresh() {
    checkOpen();
    ConfirmedIndex.Log stale = lookups.refreshed().stalest();
    if (stale != null) {
      throw new TimeoutException(
          "The table cannot be refreshed, since the leader of "
              + stale.partition()
              + " cannot be reached");
    }
  }

  @Override
  public CompletableFuture<Void> ready() {
    checkOpen();
    return onWorker(state.whenBuilt());
  }

  /** A future for the user, whose code must not run on the table's thread or the timer's. */
  private CompletableFuture<Void> onWorker(CompletableFuture<?> internal) {
    CompletableFuture<Void> result = new CompletableFuture<>();
    CompletableFuture<?> unused =
        internal.handleAsync(
            (value, failure) ->
                failure == null ? result.complete(null) : result.completeExceptionally(failure),
            internal.isDone() ? Runnable::run : callbacks);
    return result;
  }

  @Override
  public double progress() {
    checkOpen();
    return state.progress();
  }

  private void checkOpen() {
    if (closed) {
      throw SharedTable.closed();
    }
  }

  @Override
  public void close() {
    closed = true;
    state.tableClosed(this);
    owner.release(this);
  }
}
