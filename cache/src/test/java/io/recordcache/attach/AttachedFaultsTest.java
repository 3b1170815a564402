package io.recordcache.attach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Caches;
import io.recordcache.FetchQuery;
import io.recordcache.RecordCache;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.serialization.Deserializer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A consumer, its storage and its connection cannot harm one another. */
class AttachedFaultsTest extends ConsumerFixture {
  private static final int COUNT = 1000;
  private static final Map<String, String> SMALL_FETCHES =
      Map.of("max.partition.fetch.bytes", "4096");

  private static List<TopicPartition> partitions;
  private static List<RecordSnapshot> expected;

  @BeforeAll
  static void write() {
    partitions = filledTopic(2, COUNT);
    expected = reference(partitions);
  }

  private static void assertDeliversAll(KafkaConsumer<byte[], byte[]> consumer) {
    assertThat(sorted(take(consumer, expected.size()))).isEqualTo(expected);
  }

  /** Uses the buffer that it is given as scratch space. */
  public static final class Overwriting implements Deserializer<byte[]> {
    @Override
    public byte[] deserialize(String topic, byte[] data) {
      throw new AssertionError("The consumer is expected to pass its own buffer");
    }

    @Override
    public byte[] deserialize(String topic, Headers headers, ByteBuffer data) {
      byte[] value = new byte[data.remaining()];
      data.duplicate().get(value);
      data.duplicate().put(new byte[value.length]);
      return value;
    }
  }

  @Tag("clients")
  @BothProtocols
  void aDeserializerThatWritesIntoItsBufferCannotDamageTheCache(String protocol) {
    List<String> codecs = List.of("lz4", "none", "gzip", "snappy", "zstd");
    List<TopicPartition> all = partitionsOf(kafka.topics().create(6), 6);
    TopicPartition mixed = all.get(5);
    for (int i = 0; i < codecs.size(); i++) {
      List<ProducerRecord<byte[], byte[]>> records =
          List.of(Records.of(all.get(i), null, "own"), Records.of(mixed, null, "mixed"));
      kafka.records().write(Map.of("compression.type", codecs.get(i)), records);
    }
    List<RecordSnapshot> written = reference(all);
    RecordCache cache = cache();
    Map<String, String> overwriting = Map.of("value.deserializer", Overwriting.class.getName());

    for (int pass = 0; pass < 3; pass++) {
      relay.resetCounters();
      var consumer = fromStart(cache.attach(consumer(protocol, overwriting)), all);
      assertThat(sorted(take(consumer, written.size()))).isEqualTo(written);
    }

    assertThat(Caches.drain(cache.read(mixed))).isEqualTo(written.subList(5, 10));
    assertThat(relay.traffic().recordBytes()).isZero();
  }

  @BothProtocols
  void theStorageIsNeverCalledOnAConsumersThreads(String protocol) {
    Set<String> callers = ConcurrentHashMap.newKeySet();
    RecordStorage storage =
        hooked(
            (method, arguments) -> {
              callers.add(Thread.currentThread().getName());
              return null;
            });
    RecordCache cache = cache(options -> options.storage(storage));
    // Building asks for the storage's size, before there is a consumer.
    callers.clear();

    for (int pass = 0; pass < 2; pass++) {
      var consumer = cache.attach(consumer(protocol, newGroup(protocol), SMALL_FETCHES));
      consumer.subscribe(List.of(partitions.get(0).topic()));
      assertDeliversAll(consumer);
    }

    assertThat(callers).isNotEmpty().allMatch(name -> name.startsWith("recordcache-"));
    assertThat(cache.stats().hits()).isPositive();
  }

  /** A warm cache whose loads wait until {@code unblock} is counted down. */
  private RecordCache blockedCache(CountDownLatch blocked, CountDownLatch unblock) {
    AtomicBoolean armed = new AtomicBoolean();
    RecordStorage storage =
        hooked(
            (method, arguments) -> {
              if (armed.get() && method.equals("load")) {
                blocked.countDown();
                unblock.await();
              }
              return null;
            });
    RecordCache cache = cache(options -> options.storage(storage));
    afterTest(unblock::countDown);
    warm(cache, partitions);
    armed.set(true);
    return cache;
  }

  @BothProtocols
  void heartbeatsAndPollsGoOnWhileTheStorageBlocks(String protocol) {
    CountDownLatch blocked = new CountDownLatch(1);
    CountDownLatch unblock = new CountDownLatch(1);
    var consumer = blockedCache(blocked, unblock).attach(consumer(protocol, newGroup(protocol)));
    consumer.subscribe(List.of(partitions.get(0).topic()));
    pollIdle(consumer, () -> blocked.getCount() == 0);
    relay.resetCounters();

    ApiKeys heartbeat =
        protocol.equals("classic") ? ApiKeys.HEARTBEAT : ApiKeys.CONSUMER_GROUP_HEARTBEAT;
    pollIdle(consumer, () -> relay.traffic().requests(heartbeat) >= 2);
    unblock.countDown();

    assertDeliversAll(consumer);
    assertThat(relay.traffic().recordBytes()).isZero();
  }

  @BothProtocols
  void aStorageThatHangsCostsOneRequestTimeoutAndAMiss(String protocol) {
    RecordCache cache = blockedCache(new CountDownLatch(1), new CountDownLatch(1));
    var consumer = cache.attach(consumer(protocol, Map.of("request.timeout.ms", "1000")));

    assertDeliversAll(fromStart(consumer, partitions));
    assertThat(cache.stats().errors()).isPositive();
  }

  /** Makes a storage throw an error when it is asked for a batch. */
  private static RecordStorage failingLoads(BooleanSupplier failing) {
    return hooked(
        (method, arguments) -> {
          if (method.equals("load") && failing.getAsBoolean()) {
            throw new NoClassDefFoundError("a storage's missing dependency");
          }
          return null;
        });
  }

  @BothProtocols
  void aStorageThatThrowsAnErrorCostsAMiss(String protocol) {
    AtomicBoolean armed = new AtomicBoolean();
    RecordCache cache = cache(options -> options.storage(failingLoads(armed::get)));
    warm(cache, partitions);
    armed.set(true);

    assertDeliversAll(fromStart(cache.attach(consumer(protocol, SMALL_FETCHES)), partitions));

    assertThat(cache.stats().errors()).isPositive();
  }

  @Test
  void anErrorOnOnePartitionLeavesNoOtherWaiting() {
    AtomicBoolean armed = new AtomicBoolean();
    RecordCache cache =
        cache(options -> options.storage(failingLoads(() -> armed.getAndSet(false))));
    warm(cache, partitions.subList(1, 2));
    armed.set(true);
    FetchQuery both =
        FetchQuery.builder().add(partitions.get(0), 0).add(partitions.get(1), 0).build();
    assertThatThrownBy(() -> cache.fetch(both)).hasStackTraceContaining("missing dependency");

    assertThat(cache.get(partitions.get(0), 0)).isPresent();
  }

  @Tag("clients")
  @BothProtocols
  void droppedConnectionsLoseAndRepeatNothing(String protocol) {
    RecordCache cache = cache(options -> options.maxStaleness(Duration.ZERO));
    warm(cache, partitions.subList(0, 1));
    Map<String, String> settings = Map.of("reconnect.backoff.ms", "5", "max.poll.records", "100");
    var consumer = fromStart(cache.attach(consumer(protocol, SMALL_FETCHES, settings)), partitions);

    List<RecordSnapshot> records = new ArrayList<>();
    while (records.size() < expected.size()) {
      records.addAll(take(consumer, Math.min(300, expected.size() - records.size())));
      relay.dropConnections();
    }

    assertThat(sorted(records)).isEqualTo(expected);
    assertThat(cache.stats().errors()).isZero();
  }
}
