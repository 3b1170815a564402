package io.recordcache.benchmarks.compaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.RecordCache;
import io.recordcache.RecordTable;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.storage.RecordStorage;
import io.recordcache.streams.CachingClientSupplier;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Security;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorSupplier;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;
import org.apache.kafka.streams.state.Stores;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;

/**
 * A service that rebuilds one topic's state at each deploy, and keeps only its cache between them.
 * It has a relay of its own, so that no other's requests are counted. Every deploy throws unless it
 * ends in the right state.
 */
final class Deployment implements AutoCloseable {
  /** How the service reads. */
  enum Way {
    PROXY("Through the proxy"),
    READ_ONLY("With only READ"),
    RESTARTED_PROXY("After the proxy's restart"),
    STREAMS("Streams restore"),
    TABLE("A table's restart"),
    COMMAND("`get -k`");

    final String label;

    Way(String label) {
      this.label = label;
    }
  }

  private static final long ROOM_TO_SPARE = 8L << 30;

  private final KafkaCluster kafka;
  private final Relay relay;
  private final CompactedTopic topic;
  private final Way way;
  private final Duration compactedMaxAge;
  private final Map<String, Object> connection;
  private final ScratchDirectory directory = new ScratchDirectory();
  private @Nullable ProxyProcess proxy;

  /** Needs a secured cluster. */
  Deployment(
      KafkaCluster kafka, Relay relay, CompactedTopic topic, Way way, Duration compactedMaxAge)
      throws IOException {
    this.kafka = kafka;
    this.relay = relay;
    this.topic = topic;
    this.way = way;
    this.compactedMaxAge = compactedMaxAge;
    if (way == Way.READ_ONLY) {
      kafka.security().grant(Security.ALICE, topic.name, AclOperation.READ);
    }
    connection =
        kafka
            .security()
            .clientConfig(relay, way == Way.READ_ONLY ? Security.ALICE : Security.ADMIN);
    relay.resetCounters();
  }

  /** Returns all that the broker has sent since the last deploy, also while nobody was reading. */
  long deploy() throws IOException, InterruptedException {
    switch (way) {
      case PROXY, READ_ONLY, RESTARTED_PROXY -> throughProxy();
      case STREAMS -> restore();
      case TABLE -> openTable();
      case COMMAND -> getByKey();
    }
    long bytes = relay.traffic().bytesDown();
    relay.resetCounters();
    return bytes;
  }

  private void throughProxy() {
    if (proxy == null) {
      proxy =
          ProxyProcess.builder(relay.bootstrapServers())
              .jvmOptions("-Xmx1g")
              .arguments("--compacted-max-age", compactedMaxAge.toSeconds() + "s")
              .start();
    } else if (way == Way.RESTARTED_PROXY) {
      proxy.terminate().join();
      proxy.start();
    }
    Map<String, Object> config = new HashMap<>(connection);
    config.putAll(proxy.clientConfig());
    topic.rebuild(config, null);
  }

  private RecordCache openCache() {
    return RecordCache.builder(connection)
        .storage(RecordStorage.onDisk(directory.path(), ROOM_TO_SPARE))
        .compactedMaxAge(compactedMaxAge)
        .build();
  }

  /** An application that has lost its state directory restores a store from its changelog. */
  private void restore() throws IOException {
    String input = topic.application + "-input";
    if (!kafka.topics().exists(input)) {
      kafka.topics().create(new NewTopic(input, CompactedTopic.PARTITIONS, (short) 1));
    }
    ProcessorSupplier<byte[], byte[], Void, Void> idle =
        () ->
            new Processor<>() {
              @Override
              public void process(Record<byte[], byte[]> record) {}
            };
    Topology topology =
        new Topology()
            .addSource("input", new ByteArrayDeserializer(), new ByteArrayDeserializer(), input)
            .addProcessor("idle", idle, "input")
            .addStateStore(
                Stores.keyValueStoreBuilder(
                    Stores.inMemoryKeyValueStore(CompactedTopic.STORE),
                    Serdes.ByteArray(),
                    Serdes.ByteArray()),
                "idle");
    try (ScratchDirectory state = new ScratchDirectory();
        RecordCache cache = openCache()) {
      Map<String, Object> config = new HashMap<>(connection);
      config.put(StreamsConfig.APPLICATION_ID_CONFIG, topic.application);
      config.put(StreamsConfig.STATE_DIR_CONFIG, state.path().toString());
      // The next deploy takes this member's place, and need not wait for its session to end.
      config.put(StreamsConfig.mainConsumerPrefix("group.instance.id"), "only");
      try (KafkaStreams streams =
          new KafkaStreams(topology, new StreamsConfig(config), new CachingClientSupplier(cache))) {
        streams.start();
        Awaitility.await("the store is restored")
            .atMost(Duration.ofMinutes(5))
            .until(() -> streams.state() == KafkaStreams.State.RUNNING);
        ReadOnlyKeyValueStore<byte[], byte[]> store =
            streams.store(
                StoreQueryParameters.fromNameAndType(
                    CompactedTopic.STORE, QueryableStoreTypes.keyValueStore()));
        KeyState restored = new KeyState();
        try (KeyValueIterator<byte[], byte[]> all = store.all()) {
          all.forEachRemaining(entry -> restored.put(entry.key, entry.value));
        }
        topic.state.check(restored);
      }
    }
  }

  private void openTable() {
    try (RecordCache cache = openCache()) {
      RecordTable<byte[], byte[]> table = cache.table(topic.name);
      if (table.size() != topic.state.liveKeys()) {
        throw new IllegalStateException(
            "The table counts " + table.size() + " keys of " + topic.state.liveKeys());
      }
      for (byte[] key : List.of(topic.lastUpdated(), topic.lastDeleted(), Events.key(0))) {
        topic.state.check(key, table.get(key).map(ConsumerRecord::value).orElse(null));
      }
    }
  }

  private void getByKey() throws IOException, InterruptedException {
    byte[] key = topic.lastUpdated();
    List<String> command = new ArrayList<>(List.of("-jar", Child.commandJar().toString(), "get"));
    command.addAll(List.of("-t", topic.name, "-k", new String(key, UTF_8)));
    command.addAll(List.of("--dir", directory.path().toString()));
    command.addAll(List.of("--compacted-max-age", compactedMaxAge.toSeconds() + "s"));
    connection.forEach((name, value) -> command.addAll(List.of("-X", name + "=" + value)));
    topic.state.check(key, Child.jdk("java", command).result().getBytes(UTF_8));
  }

  @Override
  public void close() throws IOException {
    try (directory) {
      if (proxy != null) {
        proxy.close();
      }
    }
  }
}
