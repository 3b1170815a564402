package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** One user's table: a topic's shared index, seen through that user's types. Thread-safe. */
final class OpenTable<K, V> implements RecordTable<K, V> {
  final SharedTable shared;
  private final Tables owner;
  private final Function<K, byte @Nullable []> serializer;
  private final Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers;
  private volatile boolean closed;

  OpenTable(
      Tables owner,
      SharedTable shared,
      Function<K, byte @Nullable []> serializer,
      Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers) {
    this.owner = owner;
    this.shared = shared;
    this.serializer = serializer;
    this.deserializers = deserializers;
  }

  @Override
  public Optional<ConsumerRecord<K, V>> get(K key) {
    byte[] raw = serialize(key);
    checkOpen();
    return shared.lookups.get(raw).map(deserializers);
  }

  @Override
  public List<ConsumerRecord<K, V>> getAll(Collection<? extends K> keys) {
    List<byte[]> raw = Objects.requireNonNull(keys, "keys").stream().map(this::serialize).toList();
    checkOpen();
    return shared.lookups.getAll(raw).stream().map(deserializers).toList();
  }

  private byte[] serialize(K key) {
    return Objects.requireNonNull(
        serializer.apply(Objects.requireNonNull(key, "key")), "the key was serialized to null");
  }

  @Override
  public RecordReader read() {
    checkOpen();
    return new LatestReader(shared.lookups, this::checkOpen);
  }

  @Override
  public long size() {
    checkOpen();
    return shared.lookups.current().keys().liveKeys();
  }

  @Override
  public void refresh() {
    checkOpen();
    shared.lookups.refreshed();
  }

  @Override
  public CompletableFuture<Void> ready() {
    checkOpen();
    CompletableFuture<Void> ready = new CompletableFuture<>();
    CompletableFuture<ConfirmedIndex> built = shared.state.whenBuilt();
    CompletableFuture<?> unused =
        built.handleAsync(
            (index, failure) ->
                failure == null ? ready.complete(null) : ready.completeExceptionally(failure),
            built.isDone() ? Runnable::run : owner.callbacks);
    return ready;
  }

  @Override
  public double progress() {
    checkOpen();
    return shared.state.progress();
  }

  private void checkOpen() {
    if (closed) {
      throw SharedTable.closed();
    }
  }

  @Override
  public void close() {
    closed = true;
    owner.release(this);
  }
}
