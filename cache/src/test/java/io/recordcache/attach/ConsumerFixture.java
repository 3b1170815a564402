package io.recordcache.attach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.Caches;
import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;

/** Caches and consumers behind the shared broker's relay, which are closed after each test. */
@Timeout(300)
abstract class ConsumerFixture {
  static final Duration BRIEFLY = Duration.ofMillis(20);

  /** Longer than a test's patience, so that whatever waits for it fails the test. */
  static final Duration FOREVER = Duration.ofMinutes(10);

  /** Settings under which the broker answers a fetch at the log's end only with a new record. */
  static final Map<String, String> ENDLESS_WAIT =
      Map.of(
          "fetch.max.wait.ms", Long.toString(FOREVER.toMillis()),
          "request.timeout.ms", Long.toString(2 * FOREVER.toMillis()));

  static final KafkaCluster kafka = KafkaCluster.shared();
  final Relay relay = kafka.relay();
  private final Deque<AutoCloseable> open = new ArrayDeque<>();

  @BeforeEach
  void resetRelay() {
    relay.reset();
  }

  @AfterEach
  void closeAll() throws Exception {
    relay.reset();
    while (!open.isEmpty()) {
      open.pop().close();
    }
  }

  void afterTest(AutoCloseable action) {
    open.push(action);
  }

  RecordCache cache() {
    return cache(UnaryOperator.identity());
  }

  RecordCache cache(UnaryOperator<RecordCacheBuilder> options) {
    RecordCache cache = options.apply(Caches.on(relay)).build();
    afterTest(cache);
    return cache;
  }

  /** A plain consumer. Later settings override earlier ones. */
  @SafeVarargs
  @SuppressWarnings("deprecation") // Clients before 4.1 have no CloseOptions.
  final KafkaConsumer<byte[], byte[]> consumer(String protocol, Map<String, ?>... settings) {
    Map<String, Object> config = relay.clientConfig();
    config.put("group.protocol", protocol);
    config.put("fetch.max.wait.ms", "10");
    config.put("enable.metrics.push", "false");
    for (Map<String, ?> each : settings) {
      config.putAll(each);
    }
    KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(config);
    afterTest(
        () -> consumer.close(config.containsKey("group.id") ? Duration.ofSeconds(5) : BRIEFLY));
    return consumer;
  }

  /** Whether this is the new protocol as kafka-clients 3.9.1 has it, as a preview. */
  static boolean isPreview(String protocol) {
    return protocol.equals("consumer") && "3.9.1".equals(System.getProperty("recordcache.clients"));
  }

  /** The settings of a new group's members. */
  static Map<String, String> newGroup(String protocol) {
    String id = Topics.uniqueName("group");
    return protocol.equals("classic")
        ? Map.of("group.id", id, "heartbeat.interval.ms", "50")
        : Map.of("group.id", id);
  }

  /** The partitions of a new topic, each with this many records in batches of about 1 KB. */
  static List<TopicPartition> filledTopic(int partitions, int count) {
    List<TopicPartition> all = partitionsOf(kafka.topics().create(partitions), partitions);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (TopicPartition partition : all) {
      for (int n = 0; n < count; n++) {
        records.add(Records.of(partition, "key-" + n, partition + "-" + n));
      }
    }
    kafka.records().write(Map.of("batch.size", "1024", "linger.ms", "1000"), records);
    return all;
  }

  static List<TopicPartition> partitionsOf(String topic, int count) {
    return IntStream.range(0, count).mapToObj(n -> new TopicPartition(topic, n)).toList();
  }

  /** What a plain consumer reads, past the relay, in the order of {@link #sorted}. */
  static List<RecordSnapshot> reference(List<TopicPartition> partitions) {
    try (KafkaConsumer<byte[], byte[]> plain = kafka.consumer(Map.of("fetch.max.wait.ms", "1"))) {
      long count = plain.endOffsets(partitions).values().stream().mapToLong(end -> end).sum();
      return sorted(take(fromStart(plain, partitions), (int) count));
    }
  }

  /** Groups records by partition, and keeps each partition's in the order they came. */
  static List<RecordSnapshot> sorted(List<RecordSnapshot> records) {
    return records.stream().sorted(Comparator.comparing(RecordSnapshot::partition)).toList();
  }

  static KafkaConsumer<byte[], byte[]> fromStart(
      KafkaConsumer<byte[], byte[]> consumer, List<TopicPartition> partitions) {
    consumer.assign(partitions);
    partitions.forEach(partition -> consumer.seek(partition, 0));
    return consumer;
  }

  static List<RecordSnapshot> poll(KafkaConsumer<byte[], byte[]> consumer) {
    return RecordSnapshot.ofAll(consumer.poll(BRIEFLY));
  }

  /** Polls until at least this many records have come. */
  static List<RecordSnapshot> take(KafkaConsumer<byte[], byte[]> consumer, int count) {
    List<RecordSnapshot> records = new ArrayList<>();
    repeat(() -> records.addAll(poll(consumer)), () -> records.size() >= count);
    return records;
  }

  /** Repeats a step, on this thread and without a pause, until a condition holds. */
  static void repeat(Runnable step, Supplier<Boolean> done) {
    long start = System.nanoTime();
    while (!done.get()) {
      if (System.nanoTime() - start > Duration.ofMinutes(1).toNanos()) {
        throw new AssertionError("The condition did not come to hold");
      }
      step.run();
    }
  }

  /** Polls until a condition holds, and checks that nothing comes meanwhile. */
  static void pollIdle(KafkaConsumer<byte[], byte[]> consumer, Supplier<Boolean> done) {
    repeat(() -> assertThat(poll(consumer)).isEmpty(), done);
  }

  static void warm(RecordCache cache, List<TopicPartition> partitions) {
    for (TopicPartition partition : partitions) {
      assertThat(cache.warm(partition, 0, Long.MAX_VALUE).isComplete()).isTrue();
    }
  }

  /** Waits for the stores that follow a consumer's downloads. */
  static void awaitInserts(RecordCache cache) {
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInterval(Duration.ofMillis(5))
        .until(() -> cache.stats().inserts() > 0);
  }

  static double metric(KafkaConsumer<?, ?> consumer, String name) {
    return consumer.metrics().entrySet().stream()
        .filter(each -> each.getKey().name().equals(name) && each.getKey().tags().size() == 1)
        .mapToDouble(each -> (Double) each.getValue().metricValue())
        .findAny()
        .orElseThrow();
  }

  /** Sees each call to a storage before it is made, and may block or throw. */
  interface StorageHook {
    /** Returns what to answer in the storage's place, or null to let the call through. */
    Object before(String method, Object[] arguments) throws InterruptedException;
  }

  static RecordStorage hooked(StorageHook hook) {
    RecordStorage storage = RecordStorage.inMemory(64 << 20);
    return (RecordStorage)
        Proxy.newProxyInstance(
            RecordStorage.class.getClassLoader(),
            new Class<?>[] {RecordStorage.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals("mayBlock")) {
                return true;
              }
              if (method.getName().equals("isShared")) {
                return false;
              }
              Object answer = hook.before(method.getName(), arguments);
              return answer != null ? answer : method.invoke(storage, arguments);
            });
  }
}
