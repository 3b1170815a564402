package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.Errors;
import org.assertj.core.api.SoftAssertions;

/**
 * Every way of reading a topic of one partition whole, to end with each key's latest value. Each
 * has a cache of its own in a directory, so that none profits from what another has learned.
 */
final class Rebuilders implements AutoCloseable {
  /** The default of {@code maxStaleness}. */
  static final Duration MAX_STALENESS = Duration.ofSeconds(5);

  enum Way {
    READ,
    READ_BACKWARD,
    QUERY,
    FETCH,
    CLASSIC_CONSUMER,
    CONSUMER,
    /** One that is closed after each use, and so resumes its saved index. */
    TABLE,
    OPEN_TABLE;

    boolean isTable() {
      return this == TABLE || this == OPEN_TABLE;
    }
  }

  private final KafkaCluster kafka;
  private final Map<String, Object> config;
  private final IsolationLevel isolation;
  private final Path directory;
  private final UnaryOperator<RecordCacheBuilder> options;
  private final Map<Way, RecordCache> caches = new EnumMap<>(Way.class);
  private final Map<Way, KafkaConsumer<byte[], byte[]>> consumers = new EnumMap<>(Way.class);
  private final Map<String, RecordTable<byte[], byte[]>> openTables = new HashMap<>();

  /** Read_committed, and otherwise at default settings. */
  Rebuilders(KafkaCluster kafka, Map<String, ?> config, Path directory) {
    this(kafka, config, directory, IsolationLevel.READ_COMMITTED, builder -> builder);
  }

  Rebuilders(
      KafkaCluster kafka,
      Map<String, ?> config,
      Path directory,
      IsolationLevel isolation,
      UnaryOperator<RecordCacheBuilder> options) {
    this.kafka = kafka;
    this.config = new HashMap<>(config);
    this.config.putAll(Caches.isolation(isolation));
    this.isolation = isolation;
    this.directory = directory;
    this.options = options;
  }

  /** The way's cache, which is opened at its first use and again after {@link #stop}. */
  RecordCache cache(Way way) {
    return caches.computeIfAbsent(
        way,
        unused ->
            options
                .apply(RecordCache.builder(config))
                .storage(RecordStorage.onDisk(directory.resolve(way.name()), 256 << 20))
                .build());
  }

  void withEachCache(Consumer<RecordCache> action) {
    List.of(Way.values()).forEach(way -> action.accept(cache(way)));
  }

  /** The way's attached consumer. */
  KafkaConsumer<byte[], byte[]> consumer(Way way) {
    return consumers.computeIfAbsent(
        way,
        unused -> {
          Map<String, Object> settings = new HashMap<>(config);
          settings.put("group.protocol", way == Way.CONSUMER ? "consumer" : "classic");
          settings.put("auto.offset.reset", "none");
          settings.put("fetch.max.wait.ms", 10);
          return cache(way).attach(kafka.consumer(settings));
        });
  }

  /** Checks that each way ends, with no error, in the state that a plain consumer ends in. */
  void allAgreeWithAConsumer(TopicPartition partition) {
    agree(partition, false);
  }

  /** As {@link #allAgreeWithAConsumer}, but a reader may first be told once to start again. */
  void allAgreeOrAreToldToStartAgain(TopicPartition partition) {
    agree(partition, true);
  }

  private void agree(TopicPartition partition, boolean mayBeTold) {
    Map<String, String> expected = kafka.records().state(partition, isolation);
    SoftAssertions softly = new SoftAssertions();
    for (Way way : Way.values()) {
      Map<String, String> state;
      try {
        state = rebuild(way, partition);
      } catch (RuntimeException e) {
        if (!mayBeTold || way.isTable() || !saysToStartAgain(e)) {
          softly.fail(way + " failed", e);
          continue;
        }
        state = rebuild(way, partition);
      }
      softly.assertThat(differences(state, expected)).as("wrong keys of %s", way).isEmpty();
    }
    softly.assertAll();
  }

  /** A consumer has no exception of its own for the error code that it is sent. */
  static boolean saysToStartAgain(Throwable failure) {
    return failure instanceof LogTruncationException
        || String.valueOf(failure.getMessage())
            .contains("error code " + Errors.POLICY_VIOLATION.code());
  }

  /** The keys that two states disagree on. The states themselves may be too large to print. */
  static Set<String> differences(Map<String, String> one, Map<String, String> other) {
    Set<String> keys = new TreeSet<>(one.keySet());
    keys.addAll(other.keySet());
    keys.removeIf(key -> one.containsKey(key) && one.get(key).equals(other.get(key)));
    return keys;
  }

  Map<String, String> rebuild(Way way, TopicPartition partition) {
    return begin(way, partition).finish();
  }

  /** A rebuild that has been given its first records. A table has been given all. */
  interface Rebuild {
    Map<String, String> finish();
  }

  Rebuild begin(Way way, TopicPartition partition) {
    RecordCache cache = cache(way);
    String topic = partition.topic();
    return switch (way) {
      case READ -> begin(cache.read(partition), false);
      case READ_BACKWARD -> begin(cache.readBackward(partition, Long.MAX_VALUE), true);
      case QUERY -> begin(cache.read(ReadQuery.builder().topic(topic).build()), false);
      case FETCH -> beginFetching(cache, partition);
      case CLASSIC_CONSUMER, CONSUMER -> beginConsuming(consumer(way), partition);
      case TABLE -> {
        try (RecordTable<byte[], byte[]> table = cache.table(topic)) {
          yield contents(table);
        }
      }
      case OPEN_TABLE -> {
        RecordTable<byte[], byte[]> table = openTables.computeIfAbsent(topic, cache::table);
        table.refresh();
        yield contents(table);
      }
    };
  }

  private static Rebuild begin(RecordReader reader, boolean backward) {
    List<RecordSnapshot> records = new ArrayList<>();
    if (reader.next()) {
      records.add(RecordSnapshot.of(reader.copy()));
    }
    return () -> {
      records.addAll(Caches.drain(reader));
      if (backward) {
        Collections.reverse(records);
      }
      return latest(records);
    };
  }

  private Rebuild beginFetching(RecordCache cache, TopicPartition partition) {
    List<RecordSnapshot> records = new ArrayList<>();
    long[] position = {kafka.topics().startOffset(partition)};
    Runnable fetch =
        () -> {
          FetchQuery query = FetchQuery.builder().add(partition, position[0]).build();
          FetchResult.Partition fetched = cache.fetch(query).partition(partition);
          records.addAll(Caches.drain(fetched.reader()));
          position[0] = fetched.nextOffset();
        };
    fetch.run();
    return () -> {
      long end = kafka.topics().endOffset(partition);
      Polls.patiently()
          .until(
              () -> {
                if (position[0] < end) {
                  fetch.run();
                }
                return position[0] >= end;
              });
      return latest(records);
    };
  }

  private Rebuild beginConsuming(KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition) {
    List<RecordSnapshot> records = new ArrayList<>();
    long start = kafka.topics().startOffset(partition);
    try {
      Polls.upTo(Polls.at(consumer, partition, start), start + 1, records);
    } catch (IllegalStateException e) {
      // The Java client also throws the error of a fetch that it sent before the seek.
      if (!saysToStartAgain(e) || e.getMessage().contains("at offset " + start + " ")) {
        throw e;
      }
      Polls.upTo(consumer, start + 1, records);
    }
    return () -> {
      Polls.upTo(consumer, kafka.topics().endOffset(partition), records);
      consumer.unsubscribe();
      return latest(records);
    };
  }

  private static Rebuild contents(RecordTable<byte[], byte[]> table) {
    Map<String, String> state = latest(Caches.drain(table.read()));
    assertThat(table.size()).as("the table's size").isEqualTo(state.size());
    return () -> state;
  }

  private static Map<String, String> latest(List<RecordSnapshot> records) {
    Map<String, String> state = new HashMap<>();
    records.forEach(record -> state.compute(record.key(), (key, old) -> record.value()));
    return state;
  }

  /** Stops every cache. They start again from their directories at their next use. */
  void stop() {
    consumers.values().forEach(KafkaConsumer::close);
    openTables.values().forEach(RecordTable::close);
    caches.values().forEach(RecordCache::close);
    consumers.clear();
    openTables.clear();
    caches.clear();
  }

  @Override
  public void close() {
    stop();
  }
}
