package io.recordcache.streams;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import io.recordcache.CacheStats;
import io.recordcache.RecordCache;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import java.util.stream.IntStream;
import javax.management.JMException;
import javax.management.ObjectName;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A real Streams application, with a changelogged and a global store in RocksDB. */
class CachingClientSupplierTest {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final int PARTITIONS = 2;
  private static final int BATCH_BYTES = 256;

  private final KafkaCluster kafka = KafkaCluster.shared();
  private final Relay relay = kafka.relay();
  private final String application = Topics.uniqueName("streams");
  private final Map<String, String> expectedOrders = new HashMap<>();
  private final Map<String, String> expectedPrices = new HashMap<>();
  private final Properties settings = new Properties();
  private String orders;
  private String prices;

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"classic, exactly_once_v2", "streams, at_least_once"})
  void aSecondWipeIsRestoredFromTheCache(String protocol, String guarantee) {
    settings.putAll(relay.clientConfig());
    settings.put("group.protocol", protocol);
    settings.put("processing.guarantee", guarantee);
    orders = kafka.topics().create(PARTITIONS);
    prices = kafka.topics().create(PARTITIONS, Map.of("cleanup.policy", "compact"));
    write(orders, expectedOrders, "first", 1000);
    write(orders, expectedOrders, "second", 500);
    write(orders, expectedOrders, null, 100);
    write(prices, expectedPrices, "first", 300);
    write(prices, expectedPrices, null, 30);

    wipeAndRun(topology -> new KafkaStreams(topology, settings));
    long stateBytes = logBytes(application + "-orders-changelog") + logBytes(prices);

    assertThat(restoreThroughTheCache().bytesFromBrokers()).isGreaterThanOrEqualTo(stateBytes);

    assertThat(restoreThroughTheCache().bytesFromCache()).isGreaterThanOrEqualTo(stateBytes);
    // Once the last life is 5 s ago, each partition of the two stores is checked with one batch.
    assertThat(relay.traffic().recordBytes())
        .isLessThanOrEqualTo(2 * PARTITIONS * BATCH_BYTES)
        .isLessThan(stateBytes / 20);
  }

  @Test
  void theMainConsumerIsLeftUnattached() {
    try (RecordCache cache = RecordCache.builder(Map.of()).build();
        var main = new CachingClientSupplier(cache).getConsumer(kafka.clientConfig())) {
      // Attaching twice would throw.
      assertThat(cache.attach((KafkaConsumer<?, ?>) main)).isSameAs(main);
    }
  }

  @Test
  void aConsumerThatCannotBeAttachedIsClosed() throws JMException {
    RecordCache cache = RecordCache.builder(kafka.clientConfig()).build();
    CachingClientSupplier supplier = new CachingClientSupplier(cache);
    cache.close();
    Map<String, Object> config = kafka.clientConfig();
    config.put("client.id", application);

    assertThatIllegalStateException().isThrownBy(() -> supplier.getRestoreConsumer(config));
    ObjectName metrics = new ObjectName("kafka.consumer:*,client-id=" + application);
    assertThat(ManagementFactory.getPlatformMBeanServer().queryNames(metrics, null)).isEmpty();
  }

  /** One life of the process, which opens the cache anew. */
  private CacheStats restoreThroughTheCache() {
    relay.reset();
    RecordStorage storage = RecordStorage.onDisk(folder.resolve("cache"), 64 << 20);
    try (RecordCache cache = RecordCache.builder(Map.of()).storage(storage).build()) {
      wipeAndRun(
          topology -> new KafkaStreams(topology, settings, new CachingClientSupplier(cache)));
      return cache.stats();
    }
  }

  /** Starts with no state, and stops once it has all of it. */
  private void wipeAndRun(Function<Topology, KafkaStreams> create) {
    settings.put("application.id", application);
    settings.put("state.dir", folder.resolve("state").toString());
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    settings.put("commit.interval.ms", 100);
    settings.put("transaction.timeout.ms", (int) PATIENCE.toMillis());
    settings.put("producer.batch.size", BATCH_BYTES);
    settings.put("poll.ms", 10);
    settings.put("fetch.max.wait.ms", 50);
    KafkaStreams streams = create.apply(topology());
    try {
      streams.cleanUp();
      streams.start();
      await()
          .atMost(PATIENCE)
          .ignoreException(InvalidStateStoreException.class)
          .untilAsserted(
              () -> {
                assertThat(streams.state()).isEqualTo(KafkaStreams.State.RUNNING);
                assertThat(contents(streams, "orders")).isEqualTo(expectedOrders);
                assertThat(contents(streams, "prices")).isEqualTo(expectedPrices);
              });
    } finally {
      streams.close(CloseOptions.groupMembershipOperation(GroupMembershipOperation.LEAVE_GROUP));
    }
    partitions(application + "-orders-changelog").forEach(kafka.topics()::awaitNoOpenTransaction);
  }

  private Topology topology() {
    StreamsBuilder builder = new StreamsBuilder();
    builder.<String, String>table(orders, Materialized.as("orders"));
    builder.<String, String>globalTable(prices, Materialized.as("prices"));
    return builder.build();
  }

  private static Map<String, String> contents(KafkaStreams streams, String store) {
    Map<String, String> contents = new HashMap<>();
    try (KeyValueIterator<String, String> entries =
        streams
            .store(
                StoreQueryParameters.fromNameAndType(
                    store, QueryableStoreTypes.<String, String>keyValueStore()))
            .all()) {
      entries.forEachRemaining(entry -> contents.put(entry.key, entry.value));
    }
    return contents;
  }

  /** Sets the first keys to values with this prefix, or with null deletes them. */
  private void write(String topic, Map<String, String> expected, String prefix, int keys) {
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int i = 0; i < keys; i++) {
      String key = "key-" + i;
      String value = prefix == null ? null : prefix + "-" + i;
      records.add(Records.of(new TopicPartition(topic, i % PARTITIONS), key, value));
      expected.compute(key, (unused, old) -> value);
    }
    kafka.records().write(Map.of("batch.size", BATCH_BYTES), records);
  }

  private long logBytes(String topic) {
    return partitions(topic).stream().mapToLong(p -> kafka.broker(0).logBytes(p).length).sum();
  }

  private static List<TopicPartition> partitions(String topic) {
    return IntStream.range(0, PARTITIONS).mapToObj(i -> new TopicPartition(topic, i)).toList();
  }
}
