package io.recordcache;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The latest record of each key of a topic. It keeps an index from key to address, and reads values
 * through its {@link RecordCache}.
 *
 * <p>An answer, "absent" included, was true of the log at some moment within the last {@link
 * RecordCacheBuilder#maxStaleness}, for credentials that might then read every partition. A call
 * never answers from a part of the index. It waits for as long as the index makes progress, and
 * throws {@code TimeoutException} after {@code default.api.timeout.ms} without any; once it has
 * been stuck that long, calls throw at once. It fails as the cache's calls do, and a later call may
 * succeed. An offline table answers as of its saved index or the cached log, and throws {@link
 * NotCachedException} for what is missing.
 *
 * <p>Within a partition the record with the higher offset is the later one. Between partitions it
 * is the one with the newer timestamp, and then the one in the higher partition. Records without a
 * key are skipped.
 *
 * <p>A table is thread-safe if its serdes are. A null key is a {@link NullPointerException}, and
 * any call but {@link #status} after {@link #close} an {@link IllegalStateException}.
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
   * As {@link #get}, without blocking. If the answer is on the heap, the future is complete
   * already. Otherwise it completes on a worker of the cache, which then runs the deserializers.
   */
  CompletableFuture<Optional<ConsumerRecord<K, V>>> getAsync(K key);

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

  /**
   * Reads the latest record of every live key, and then every change as the table applies it,
   * tombstones too. A map that is built from these records equals the table. This call waits as
   * {@link #read} does; the reader never ends.
   *
   * <p>A key that retention removes comes as a tombstone with offset -1 and no timestamp. A reader
   * that is behind may skip values that have since been replaced or deleted, and gets such a
   * tombstone if compaction has erased the real one. However slow, it holds up nothing. It keeps a
   * copy of each live key, within {@link RecordCacheBuilder#followBytes}. Past that, this call or
   * every further {@code next} throws a {@code KafkaException} that estimates how much is needed.
   *
   * <p>While the table has {@linkplain TableStatus.State#FAILED failed}, {@code next} throws why,
   * and may be called again. If the index is built anew, as after a truncation, it throws a plain
   * {@code KafkaException} from then on: discard what was derived, and follow again.
   *
   * @throws IllegalStateException if the cache is offline
   */
  RecordReader follow();

  /**
   * Completes once the table has passed an offset, so that a write which was acknowledged there can
   * be read back. It sends no request. The offset may be a transaction's marker, or aborted.
   *
   * <p>Unless it is complete already, the future completes on a worker of the cache. It fails when
   * the table closes or fails, after {@code default.api.timeout.ms} unless the table is loading,
   * and at once if 100,000 are waiting for this topic.
   *
   * @throws IllegalArgumentException if the partition is of another topic, or a number is negative
   */
  CompletableFuture<Void> whenVisible(TopicPartition partition, long offset);

  /** The table's state and figures. It never blocks. */
  TableStatus status();

  /** The number of live keys. */
  long size();

  /**
   * Returns once everything that was acknowledged before this call, and is not behind an open
   * transaction, is visible. While the table is served stale it throws a {@code TimeoutException}.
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
