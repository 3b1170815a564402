package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Every way of reading one record, kept open while the log changes. Each has a cache of its own, so
 * that none profits from what another has learned. What one sees is the record's value, {@link
 * #NOTHING}, or the simple name of the exception that it gets.
 */
final class Witnesses implements AutoCloseable {
  static final String NOTHING = "nothing";

  enum Way {
    GET,
    GET_ASYNC,
    GET_ALL,
    READ,
    READ_BACKWARD,
    FETCH,
    CLASSIC_CONSUMER,
    CONSUMER
  }

  private final TopicPartition partition;
  private final Map<Way, RecordCache> caches = new EnumMap<>(Way.class);
  private final Map<Way, KafkaConsumer<byte[], byte[]>> consumers = new EnumMap<>(Way.class);

  Witnesses(Map<String, ?> config, TopicPartition partition, Duration maxStaleness) {
    this(config, partition, builder -> builder.maxStaleness(maxStaleness));
  }

  Witnesses(
      Map<String, ?> config, TopicPartition partition, UnaryOperator<RecordCacheBuilder> options) {
    this(partition, config, way -> options.apply(RecordCache.builder(config)).build());
  }

  private Witnesses(
      TopicPartition partition, Map<String, ?> config, Function<Way, RecordCache> newCache) {
    this.partition = partition;
    for (Way way : Way.values()) {
      caches.put(way, newCache.apply(way));
    }
    attach(Way.CLASSIC_CONSUMER, config, "classic");
    attach(Way.CONSUMER, config, "consumer");
  }

  /** Witnesses whose storages lie in a directory, where later ones find them again. */
  static Witnesses onDisk(Map<String, ?> config, TopicPartition partition, Path directory) {
    return onDisk(config, partition, directory, builder -> builder);
  }

  static Witnesses onDisk(
      Map<String, ?> config,
      TopicPartition partition,
      Path directory,
      UnaryOperator<RecordCacheBuilder> options) {
    return new Witnesses(
        partition,
        config,
        way ->
            options
                .apply(RecordCache.builder(config))
                .storage(RecordStorage.onDisk(directory.resolve(way.name()), 64 << 20))
                .build());
  }

  private void attach(Way way, Map<String, ?> config, String protocol) {
    Map<String, Object> settings = new HashMap<>(config);
    settings.put("group.protocol", protocol);
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "none");
    settings.put("allow.auto.create.topics", false);
    settings.put("fetch.max.wait.ms", 10);
    KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumers.put(way, caches.get(way).attach(consumer));
    consumer.assign(List.of(partition));
  }

  /** Checks that all see this value at an offset, and that each has stored it by the return. */
  void cache(long offset, String value) {
    allSee(offset, value);
    Polls.patiently()
        .until(() -> caches.values().stream().allMatch(cache -> cache.stats().inserts() > 0));
    // A hit leaves a page, which soon answers in its place.
    List.of(Way.GET, Way.GET_ASYNC, Way.GET_ALL).forEach(way -> see(way, offset));
  }

  void allSee(long offset, String expected) {
    assertThat(see(offset))
        .allSatisfy((way, seen) -> assertThat(seen).as("%s", way).isEqualTo(expected));
  }

  void allGet(long offset, Class<? extends KafkaException> failure) {
    allSee(offset, failure.getSimpleName());
  }

  /** As {@link #allSee}, without a download. */
  void allHit(long offset, String expected) {
    Map<Way, Long> before = downloaded();
    allSee(offset, expected);
    assertThat(downloaded()).as("bytes from brokers").isEqualTo(before);
  }

  /** Keeps reading an offset for a time, whatever comes of it. Hits must not prolong anything. */
  void keepReading(long offset, Duration time) {
    Polls.repeatFor(time, () -> see(offset));
  }

  /** Caches a record and keeps reading it. Tells for each way whether it was downloaded again. */
  List<Boolean> downloadAgainAfter(Duration time, long offset, String value) {
    cache(offset, value);
    Map<Way, Long> before = downloaded();
    keepReading(offset, time);
    allSee(offset, value);
    Map<Way, Long> after = downloaded();
    return before.keySet().stream().map(way -> after.get(way) > before.get(way)).toList();
  }

  private Map<Way, Long> downloaded() {
    Map<Way, Long> bytes = new EnumMap<>(Way.class);
    caches.forEach((way, cache) -> bytes.put(way, cache.stats().bytesFromBrokers()));
    return bytes;
  }

  Map<Way, String> see(long offset) {
    Map<Way, String> seen = new EnumMap<>(Way.class);
    for (Way way : Way.values()) {
      seen.put(way, see(way, offset));
    }
    return seen;
  }

  String see(Way way, long offset) {
    try {
      return read(way, offset)
          .filter(record -> record.offset() == offset)
          .map(record -> new String(record.value(), UTF_8))
          .orElse(NOTHING);
    } catch (CompletionException e) {
      return e.getCause().getClass().getSimpleName();
    } catch (KafkaException e) {
      return e.getClass().getSimpleName();
    }
  }

  private Optional<ConsumerRecord<byte[], byte[]>> read(Way way, long offset) {
    RecordCache cache = caches.get(way);
    return switch (way) {
      case GET -> cache.get(partition, offset);
      case GET_ASYNC -> cache.getAsync(partition, offset).join();
      case GET_ALL ->
          cache.getAll(List.of(new RecordAddress(partition, offset))).values().stream().findAny();
      case READ -> first(cache.read(partition, offset, offset + 1));
      case READ_BACKWARD -> first(cache.readBackward(partition, offset + 1));
      case FETCH ->
          first(
              cache
                  .fetch(FetchQuery.builder().add(partition, offset).build())
                  .partition(partition)
                  .reader());
      case CLASSIC_CONSUMER, CONSUMER -> poll(consumers.get(way), offset);
    };
  }

  private static Optional<ConsumerRecord<byte[], byte[]>> first(RecordReader reader) {
    try (reader) {
      return reader.next() ? Optional.of(reader.copy()) : Optional.empty();
    }
  }

  private Optional<ConsumerRecord<byte[], byte[]>> poll(
      KafkaConsumer<byte[], byte[]> consumer, long offset) {
    consumer.seek(partition, offset);
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    Polls.patiently()
        .until(
            () -> {
              consumer.poll(Duration.ofMillis(20)).forEach(records::add);
              return consumer.position(partition) > offset;
            });
    return records.stream().findFirst();
  }

  @Override
  public void close() {
    consumers.values().forEach(KafkaConsumer::close);
    caches.values().forEach(RecordCache::close);
  }
}
