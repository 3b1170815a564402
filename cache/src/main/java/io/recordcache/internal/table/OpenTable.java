package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** One user's hold on a topic's shared index, in raw bytes. Thread-safe. */
public final class OpenTable {
  final SharedTable shared;
  private final Tables owner;
  private final Executor callbacks;
  private volatile boolean closed;

  OpenTable(Tables owner, SharedTable shared, Executor callbacks) {
    this.owner = owner;
    this.shared = shared;
    this.callbacks = callbacks;
  }

  public Optional<ConsumerRecord<byte[], byte[]>> get(byte[] key) {
    checkOpen();
    return shared.lookups.get(key);
  }

  public List<ConsumerRecord<byte[], byte[]>> getAll(List<byte[]> keys) {
    checkOpen();
    return shared.lookups.getAll(keys);
  }

  public RecordReader read() {
    checkOpen();
    return new LatestReader(shared.lookups, this::checkOpen);
  }

  public long size() {
    checkOpen();
    return shared.lookups.current().keys().liveKeys();
  }

  public void refresh() {
    checkOpen();
    shared.lookups.refreshed();
  }

  public CompletableFuture<Void> ready() {
    checkOpen();
    CompletableFuture<Void> ready = new CompletableFuture<>();
    CompletableFuture<ConfirmedIndex> built = shared.state.whenBuilt();
    CompletableFuture<?> unused =
        built.handleAsync(
            (index, failure) ->
                failure == null ? ready.complete(null) : ready.completeExceptionally(failure),
            built.isDone() ? Runnable::run : callbacks);
    return ready;
  }

  public double progress() {
    checkOpen();
    return shared.state.progress();
  }

  private void checkOpen() {
    if (closed) {
      throw SharedTable.closed();
    }
  }

  public void close() {
    closed = true;
    owner.release(this);
  }
}
