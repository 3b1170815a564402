package io.recordcache.internal.table;

import io.recordcache.RecordAddress;
import io.recordcache.internal.read.AsyncLookups;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A table's {@code getAsync}. No method blocks. Thread-safe. */
final class AsyncKeyLookups {
  private final TableContext context;
  private final IndexState state;
  private final KeyLookups lookups;
  private final AsyncLookups byAddress;
  private final Executor callbacks;

  AsyncKeyLookups(
      TableContext context,
      IndexState state,
      KeyLookups lookups,
      AsyncLookups byAddress,
      Executor callbacks) {
    this.context = context;
    this.state = state;
    this.lookups = lookups;
    this.byAddress = byAddress;
    this.callbacks = callbacks;
  }

  /** It is complete already if the answer is on the heap, and otherwise completes on a worker. */
  <T> CompletableFuture<Optional<T>> get(
      byte[] key, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    ConfirmedIndex index = state.current();
    if (index == null) {
      byte[] kept = key.clone();
      CompletableFuture<ConfirmedIndex> current = state.whenCurrent();
      return current
          .whenCompleteAsync(
              (confirmed, failure) -> {}, current.isDone() ? Runnable::run : callbacks)
          .thenCompose(confirmed -> get(confirmed, kept, convert));
    }
    try {
      return get(index, key, convert);
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private <T> CompletableFuture<Optional<T>> get(
      ConfirmedIndex index, byte[] key, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    Entry entry = KeyLookups.find(index, key);
    if (entry == null) {
      return CompletableFuture.completedFuture(Optional.empty());
    } else if (entry.partition >= index.logs().size()) { // A partition is being added.
      return getOnWorker(key, convert);
    }
    ConfirmedIndex.Log log = index.logs().get(entry.partition);
    ConsumerRecord<byte[], byte[]> atHand =
        context.lookups().getIfOnHeap(log.partition(), entry.offset);
    if (atHand != null) {
      return check(atHand, log, entry, key, convert);
    }
    byte[] kept = key.clone();
    return byAddress
        .getAsync(new RecordAddress(log.partition(), entry.offset), Function.identity())
        .thenCompose(found -> check(found.orElse(null), log, entry, kept, convert));
  }

  private <T> CompletableFuture<Optional<T>> check(
      @Nullable ConsumerRecord<byte[], byte[]> record,
      ConfirmedIndex.Log log,
      Entry entry,
      byte[] key,
      Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    return record != null && log.isBeingRead(context) && KeyLookups.isMeant(record, key, entry)
        ? CompletableFuture.completedFuture(Optional.of(convert.apply(record)))
        : getOnWorker(key, convert);
  }

  /** For the rare lookup that meets a change of the log, and must wait for the table to see it. */
  private <T> CompletableFuture<Optional<T>> getOnWorker(
      byte[] key, Function<ConsumerRecord<byte[], byte[]>, T> convert) {
    byte[] kept = key.clone();
    return CompletableFuture.supplyAsync(() -> lookups.get(kept).map(convert), callbacks);
  }
}
