package io.recordcache;

import io.recordcache.internal.table.OpenTable;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A table of raw records, seen through a user's types. */
final class TypedTable<K, V> implements RecordTable<K, V> {
  private final OpenTable table;
  private final Function<K, byte @Nullable []> serializer;
  private final Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers;

  TypedTable(
      OpenTable table,
      Function<K, byte @Nullable []> serializer,
      Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers) {
    this.table = table;
    this.serializer = serializer;
    this.deserializers = deserializers;
  }

  @Override
  public Optional<ConsumerRecord<K, V>> get(K key) {
    return table.get(serialize(key)).map(deserializers);
  }

  @Override
  public List<ConsumerRecord<K, V>> getAll(Collection<? extends K> keys) {
    List<byte[]> raw = Objects.requireNonNull(keys, "keys").stream().map(this::serialize).toList();
    return table.getAll(raw).stream().map(deserializers).toList();
  }

  private byte[] serialize(K key) {
    return Objects.requireNonNull(
        serializer.apply(Objects.requireNonNull(key, "key")), "the key was serialized to null");
  }

  @Override
  public RecordReader read() {
    return table.read();
  }

  @Override
  public long size() {
    return table.size();
  }

  @Override
  public void refresh() {
    table.refresh();
  }

  @Override
  public CompletableFuture<Void> ready() {
    return table.ready();
  }

  @Override
  public double progress() {
    return table.progress();
  }

  @Override
  public void close() {
    table.close();
  }
}
