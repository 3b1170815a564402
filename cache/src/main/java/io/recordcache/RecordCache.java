package io.recordcache;

import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serde;

/**
 * Reads Kafka through a cache of the raw batches that brokers return.
 *
 * <p>Every record served was returned by the broker for this topic id, and no longer than {@link
 * RecordCacheBuilder#maxStaleness} ago the broker confirmed, for these credentials, the right to
 * read, the log's range and its leader-epoch history. A fault in the cache costs a miss, never a
 * wrong record. A record that compaction erased may be served for up to {@link
 * RecordCacheBuilder#compactedMaxAge}, and an {@link RecordCacheBuilder#offline offline} cache
 * confirms nothing.
 *
 * <p>A cache is thread-safe and connects on first use. Under read_committed, the default, the log's
 * end is the last stable offset. Calls that need the broker retry for {@code
 * default.api.timeout.ms} and fail with Kafka's own exceptions, such as {@code TimeoutException},
 * {@code TopicAuthorizationException} and {@code UnknownTopicOrPartitionException}. A negative
 * offset or a reversed range is an {@link IllegalArgumentException}, and any call but {@link
 * #stats} after {@link #close} an {@link IllegalStateException}.
 *
 * <p>This interface may be mocked, but is not meant to be implemented: later releases add methods.
 */
public interface RecordCache extends AutoCloseable {

  /**
   * Starts a cache from ordinary consumer settings: {@code bootstrap.servers}, security, {@code
   * isolation.level}, {@code client.id}, {@code client.rack} and {@code default.api.timeout.ms}.
   */
  static RecordCacheBuilder builder(Map<String, ?> config) {
    return new RecordCacheBuilder(config);
  }

  /** As {@link #builder(Map)}. The defaults of the properties count too. */
  static RecordCacheBuilder builder(Properties config) {
    Map<String, Object> settings = new HashMap<>();
    config.stringPropertyNames().forEach(name -> settings.put(name, config.getProperty(name)));
    config.forEach((name, value) -> settings.put(name.toString(), value));
    return builder(settings);
  }

  /**
   * The record at exactly this offset. It never waits for one to be written.
   *
   * @return empty for a compacted gap, a transaction marker, an aborted record or an offset outside
   *     the log
   */
  Optional<ConsumerRecord<byte[], byte[]>> get(TopicPartition partition, long offset);

  /**
   * As {@link #get(TopicPartition, long)}. An address that is bound to a topic id finds nothing in
   * a topic with another.
   */
  Optional<ConsumerRecord<byte[], byte[]>> get(RecordAddress address);

  /** As {@link #get(TopicPartition, long)}, deserialized on the calling thread. */
  <K, V> Optional<ConsumerRecord<K, V>> get(
      TopicPartition partition, long offset, Deserializer<K> keys, Deserializer<V> values);

  /**
   * As {@link #get(TopicPartition, long)}, without blocking; many calls share the connection. The
   * future completes on a worker of the cache, never on its I/O thread.
   */
  CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>> getAsync(
      TopicPartition partition, long offset);

  /**
   * As {@link #getAsync(TopicPartition, long)}, deserialized. Deserializers that several calls
   * share must be thread-safe.
   */
  <K, V> CompletableFuture<Optional<ConsumerRecord<K, V>>> getAsync(
      TopicPartition partition, long offset, Deserializer<K> keys, Deserializer<V> values);

  /**
   * Those of the records that exist, in the order asked, fetched side by side. A failure throws; it
   * is never an omission.
   */
  Map<RecordAddress, ConsumerRecord<byte[], byte[]>> getAll(Collection<RecordAddress> addresses);

  /** As {@link #getAll(Collection)}, deserialized on the calling thread. */
  <K, V> Map<RecordAddress, ConsumerRecord<K, V>> getAll(
      Collection<RecordAddress> addresses, Deserializer<K> keys, Deserializer<V> values);

  /**
   * A future for each address, in the order asked; see {@link #getAsync(TopicPartition, long)}.
   * Only as many are looked up at a time as the heap allows. Once one times out or finds its
   * partition unknown, those of that partition that have not begun fail likewise.
   */
  Map<RecordAddress, CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>>> getAllAsync(
      Collection<RecordAddress> addresses);

  /** As {@link #getAllAsync(Collection)}, deserialized. The deserializers must be thread-safe. */
  <K, V> Map<RecordAddress, CompletableFuture<Optional<ConsumerRecord<K, V>>>> getAllAsync(
      Collection<RecordAddress> addresses, Deserializer<K> keys, Deserializer<V> values);

  /**
   * Reads the whole log, as far as it reaches now. See {@link #read(TopicPartition, long, long)}.
   */
  RecordReader read(TopicPartition partition);

  /**
   * Reads {@code [from, to)}, ending no later than the log's end as of this call.
   *
   * <p>The reader throws {@code OffsetOutOfRangeException} if retention overtakes it, {@code
   * LogTruncationException} if records that it has passed are cut from the log, and {@code
   * UnknownTopicIdException} if the topic is recreated under it.
   *
   * @throws org.apache.kafka.clients.consumer.OffsetOutOfRangeException if {@code from} is below
   *     the log's start
   */
  RecordReader read(TopicPartition partition, long from, long to);

  /** Reads the records before {@code to}, newest first, down to the log's start. */
  RecordReader readBackward(TopicPartition partition, long to);

  /**
   * Reads topics by time, count or key. Unless the query follows them, the reader ends no later
   * than the logs' ends as of this call.
   *
   * <p>A partition that fails does not cost the others their records. The reader gives theirs, then
   * throws what {@link #read(TopicPartition, long, long)} would, which names the partition. If it
   * is asked for more, it tries that partition again where it stopped.
   *
   * @throws org.apache.kafka.common.errors.UnknownTopicOrPartitionException if a topic that is to
   *     be read whole does not exist
   * @throws IllegalStateException if the query follows and the cache is offline
   */
  RecordReader read(ReadQuery query);

  /**
   * A table of the latest record for each key of a topic. It returns at once and builds its index
   * in the background; tables of one topic share that. Close it when it is no longer needed.
   */
  RecordTable<byte[], byte[]> table(String topic);

  /**
   * As {@link #table(String)}, with keys and values of these types. Keys are compared as bytes, so
   * the key's serializer must write what the topic's producers did.
   */
  <K, V> RecordTable<K, V> table(String topic, Serde<K> keys, Serde<V> values);

  /**
   * One fetch through the cache. Hits return at once; partitions that missed beside them come back
   * empty and are downloaded for the next call.
   */
  FetchResult fetch(FetchQuery query);

  /** The topic's partitions, in order. An unknown topic is an error and is never created. */
  List<TopicPartition> partitions(String topic);

  /**
   * The topic's id, asked of a broker now, for {@link RecordAddress#withTopicId}. An offline cache
   * gives the one last stored.
   *
   * @return {@link Uuid#ZERO_UUID} if the broker has no topic ids
   */
  Uuid topicId(String topic);

  /** The log's start and end, asked of the leader now. */
  OffsetRange offsets(TopicPartition partition);

  /** The first offset whose timestamp is at or after the time, if there is one. */
  OptionalLong offsetAt(TopicPartition partition, Instant time);

  /**
   * Downloads what is missing of {@code [from, to)}, without decoding it. The range is treated as
   * in {@link #read(TopicPartition, long, long)}.
   */
  WarmResult warm(TopicPartition partition, long from, long to);

  /** As {@link #warm(TopicPartition, long, long)}, reporting progress on the calling thread. */
  WarmResult warm(TopicPartition partition, long from, long to, Consumer<WarmProgress> progress);

  /**
   * Puts the cache under a consumer, which keeps its own connection, credentials and isolation
   * level. If the cache is closed first, the consumer carries on uncached.
   *
   * @return the same consumer
   * @throws IllegalStateException if it is attached, subscribed, assigned or closed already, or the
   *     cache is offline
   * @throws UnsupportedOperationException if this version of kafka-clients is not understood; the
   *     consumer is then untouched
   */
  <C extends KafkaConsumer<?, ?>> C attach(C consumer);

  /**
   * Forgets a partition, durably, and erases its batches and its topic's saved index from the
   * storage's files. If that cannot be written it throws, and what was stored is not served again
   * by this cache.
   */
  void invalidate(TopicPartition partition);

  /** The current counters and size. */
  CacheStats stats();

  /**
   * Fails the calls in progress, closes the storage and ends every thread of the cache. A hung disk
   * delays it by at most 15 seconds; the threads that it holds are daemons, and end if it answers.
   */
  @Override
  void close();
}
