package io.recordcache.internal.table;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.read.Chunk;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * One reader's way to the batches behind an index. It gives only those of the logs that the index
 * is of, only while the index may be answered from, and throws once that has been built anew. One
 * thread.
 */
final class IndexedLogs {
  private final TableContext context;
  private final KeyLookups lookups;
  private final Awaiter awaiter;
  private final Runnable checkOpen;
  private final Supplier<ConfirmedIndex> current;
  private final Reservation inHand;
  private @Nullable ConfirmedIndex index;

  /**
   * Waits until the index is current.
   *
   * @param checkOpen throws if the table has been closed
   * @param current waits likewise, whenever that is needed later
   */
  IndexedLogs(
      TableContext context,
      KeyLookups lookups,
      Awaiter awaiter,
      Runnable checkOpen,
      Supplier<ConfirmedIndex> current) {
    this.context = context;
    this.lookups = lookups;
    this.awaiter = awaiter;
    this.checkOpen = checkOpen;
    this.current = current;
    index = lookups.current();
    inHand = context.cache().account().newShare().take(0);
  }

  ConfirmedIndex index() {
    return Objects.requireNonNull(index);
  }

  ConfirmedIndex.Log log(int partition) {
    if (partition >= index().logs().size()) { // The partition is being added.
      refresh();
    }
    return index().logs().get(partition);
  }

  /** Comes before each batch. */
  void check() {
    checkOpen.run();
    Failures.checkInterrupt();
    adopt(current.get());
  }

  /** Waits until the index has all that the logs had before this call. */
  void refresh() {
    adopt(lookups.refreshed());
  }

  /** Has the index built anew, and so throws. */
  void rebuild() {
    adopt(lookups.rebuilt());
  }

  private void adopt(ConfirmedIndex later) {
    if (later.keys() != index().keys()) {
      throw new KafkaException(
          "The table of %s was built anew while being read; read it again"
              .formatted(index().logs().get(0).partition().topic()));
    }
    index = later;
  }

  /**
   * The batches from an offset, which count as in hand until the next call.
   *
   * @return null if the leader has changed, so that they must be asked for again
   */
  @Nullable Chunk load(int partition, long offset, int maxBytes) {
    check();
    ConfirmedIndex.Log log = log(partition);
    Chunk chunk = context.logs().peek(log.partition(), offset, maxBytes);
    if (chunk == null) {
      chunk = awaiter.await(context.logs().read(log.partition(), offset, maxBytes));
    }
    if (!log.isBeingRead(context) || !chunk.key().equals(log.key())) {
      refresh();
      return null;
    }
    inHand.resize(chunk.slices().isEmpty() ? 0 : chunk.slices().get(0).array().length);
    return chunk;
  }

  /** Stops counting the batches in hand. */
  void dropBatches() {
    inHand.close();
  }

  /** Lets go of the index, which would outlive its table and count against no limit. */
  void close() {
    index = null;
  }
}
