package io.recordcache;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * The latest record of each key of a topic. It keeps an index from key to address, and reads values
 * through its {@link RecordCache}.
 *
 * <p>An answer, "absent" included, was true of the log at some moment within the last {@link
 * RecordCacheBuilder#maxStaleness}, for credentials that might then read every partition. A call
 * never answers from a part of the index. It waits for as long as the index makes progress, and
 * throws {@code TimeoutException} after {@code default.api.timeout.ms} without any. It fails as the
 * cache's calls do, and a later call may succeed. An offline table answers as of its saved index or
 * the cached log, and throws {@link NotCachedException} for what is missing.
 *
 * <p>Within a partition the record with the higher offset is the later one. Between partitions it
 * is the one with the newer timestamp, and then the one in the higher partition. Records without a
 * key are skipped.
 *
 * <p>A table is thread-safe if its serdes are. A null key is a {@link NullPointerException}, and
 * any call after {@link #close} an {@link IllegalStateException}.
 *
 * <p>This interface may be mocked, but is not meant to be implemented: later releases add methods.
 *
 * @param <K> the type of the keys
 * @param <V> the type of the values
 */
public interface RecordTable<K, V> extends AutoCloseable {

  /**
   * The key's latest record.
   *
   * @return empty if it has none, or that is a tombstone
   */
  Optional<ConsumerRecord<K, V>> get(K key);

  /**
   * The latest records of those keys that have one, in the order asked, fetched side by side. A
   * failure throws; it is never an omission.
   */
  List<ConsumerRecord<K, V>> getAll(Collection<? extends K> keys);

  /**
   * Reads the latest record of every live key as of this call, by partition and offset. If
   * compaction erases one before it is reached, its key's later record comes at the end instead.
   *
   * <p>The reader holds up to 28 bytes for each key. It throws a {@code KafkaException} if the
   * index is built anew under it, as after a truncation.
   */
  RecordReader read();

  /** The number of live keys. */
  long size();

  /**
   * Returns once everything that was acknowledged before this call, and is not behind an open
   * transaction, is visible.
   */
  void refresh();

  /**
   * Completes, on a worker of the cache, once the index has caught up with the log for the first
   * time. It fails as {@link #get} would; call again for another try.
   */
  CompletableFuture<Void> ready();

  /**
   * The share of the topic's offsets that the index has read: from 0 to 1, which it is once ready.
   */
  double progress();

  /**
   * Closing a topic's last table saves the index if the storage keeps one, fails the calls that
   * wait, and ends the table's thread. The serdes stay open. Closing twice is harmless.
   */
  @Override
  void close();
}
