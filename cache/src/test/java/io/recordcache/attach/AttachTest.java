package io.recordcache.attach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.RecordCache;
import io.recordcache.testkit.RecordSnapshot;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What may be attached and when, and what closing either side does. */
@Tag("clients")
class AttachTest extends ConsumerFixture {
  private static final int COUNT = 500;
  private static List<TopicPartition> partitions;
  private static List<RecordSnapshot> expected;

  @BeforeAll
  static void write() {
    partitions = filledTopic(1, COUNT);
    expected = reference(partitions);
  }

  private static void assertReadsAll(KafkaConsumer<byte[], byte[]> consumer) {
    assertThat(take(fromStart(consumer, partitions), COUNT)).isEqualTo(expected);
  }

  @BothProtocols
  void aSubclassKeepsItsTypeAndItsOverrides(String protocol) {
    Map<String, Object> config = kafka.consumerConfig();
    config.putAll(Map.of("group.protocol", protocol, "fetch.max.wait.ms", "10"));
    final class Counting extends KafkaConsumer<byte[], byte[]> {
      int polls;

      Counting() {
        super(config);
      }

      @Override
      public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
        polls++;
        return super.poll(timeout);
      }
    }
    RecordCache cache = cache();
    warm(cache, partitions);
    try (Counting consumer = new Counting()) {
      Counting attached = cache.attach(consumer);
      assertThat(attached).isSameAs(consumer);
      assertReadsAll(attached);
      assertThat(attached.polls).isPositive();
    }
    assertThat(cache.stats().hits()).isPositive();
  }

  @BothProtocols
  void attachingTwiceIsRefusedAndTheFirstCacheStays(String protocol) {
    RecordCache first = cache();
    RecordCache second = cache();
    KafkaConsumer<byte[], byte[]> consumer = first.attach(consumer(protocol));

    for (RecordCache cache : List.of(first, second)) {
      assertThatIllegalStateException()
          .isThrownBy(() -> cache.attach(consumer))
          .withMessageContaining("attached to a cache already");
    }
    assertReadsAll(consumer);
    assertThat(first.stats().bytesFromBrokers()).isPositive();
    assertThat(second.stats().bytesFromBrokers()).isZero();
  }

  @BothProtocols
  void attachingLateIsRefusedAndTheConsumerStaysUncached(String protocol) {
    RecordCache cache = cache();
    String topic = partitions.get(0).topic();
    KafkaConsumer<byte[], byte[]> assigned = fromStart(consumer(protocol), partitions);
    KafkaConsumer<byte[], byte[]> byName = consumer(protocol, newGroup(protocol));
    byName.subscribe(List.of(topic));
    KafkaConsumer<byte[], byte[]> byPattern = consumer(protocol, newGroup(protocol));
    byPattern.subscribe(Pattern.compile(topic));

    for (KafkaConsumer<byte[], byte[]> late : List.of(assigned, byName, byPattern)) {
      assertThatIllegalStateException()
          .isThrownBy(() -> cache.attach(late))
          .withMessageContaining("attach it before");
    }
    assertThat(take(assigned, COUNT)).isEqualTo(expected);
    assertThat(cache.stats().bytesFromBrokers()).isZero();
  }

  @BothProtocols
  void aConsumerThatHasUnsubscribedLeavesItsFetchSessionForTheCache(String protocol) {
    RecordCache cache = cache();
    warm(cache, partitions);
    KafkaConsumer<byte[], byte[]> consumer = consumer(protocol);
    assertReadsAll(consumer);
    consumer.unsubscribe();

    assertReadsAll(cache.attach(consumer));
    assertThat(cache.stats().hits()).isPositive();
  }

  @BothProtocols
  void nothingClosedOrOfflineCanBeAttached(String protocol) {
    KafkaConsumer<byte[], byte[]> consumer = consumer(protocol);
    RecordCache closed = cache();
    closed.close();
    assertThatIllegalStateException()
        .isThrownBy(() -> closed.attach(consumer))
        .withMessageContaining("closed");
    assertThatIllegalStateException()
        .isThrownBy(() -> cache(options -> options.offline(true)).attach(consumer))
        .withMessageContaining("offline");

    consumer.close();
    assertThatIllegalStateException()
        .isThrownBy(() -> cache().attach(consumer))
        .withMessage("The consumer is closed");
  }

  @BothProtocols
  void anUnknownShapeIsRefusedByVersionAndLeftUntouched(String protocol) throws Exception {
    KafkaConsumer<byte[], byte[]> consumer = consumer(protocol);
    Field field = KafkaConsumer.class.getDeclaredField("delegate");
    field.setAccessible(true);
    Object delegate = field.get(consumer);
    field.set(
        consumer,
        Proxy.newProxyInstance(
            field.getType().getClassLoader(),
            new Class<?>[] {field.getType()},
            (proxy, method, arguments) -> method.invoke(delegate, arguments)));
    Object version =
        consumer.metrics().entrySet().stream()
            .filter(each -> each.getKey().name().equals("version"))
            .findAny()
            .orElseThrow()
            .getValue()
            .metricValue();
    RecordCache cache = cache();

    assertThatThrownBy(() -> cache.attach(consumer))
        .isInstanceOf(UnsupportedOperationException.class)
        .hasMessageContaining("kafka-clients " + version + ";");
    assertReadsAll(consumer);
    assertThat(cache.stats().bytesFromBrokers()).isZero();
  }

  @BothProtocols
  void aConsumerCarriesOnWhenTheCacheClosesUnderIt(String protocol) {
    RecordCache cache = cache();
    warm(cache, partitions);
    KafkaConsumer<byte[], byte[]> consumer =
        cache.attach(consumer(protocol, Map.of("max.partition.fetch.bytes", "1")));
    List<RecordSnapshot> records = take(fromStart(consumer, partitions), 1);
    relay.resetCounters();

    cache.close();
    records.addAll(take(consumer, COUNT - records.size()));

    assertThat(records).isEqualTo(expected);
    assertThat(relay.traffic().recordBytes()).isPositive();
  }

  @BothProtocols
  void aConsumerCarriesOnWhenTheCacheClosesDuringItsLongPoll(String protocol) {
    TopicPartition partition = kafka.topics().createPartition();
    RecordCache cache = cache();
    KafkaConsumer<byte[], byte[]> consumer = cache.attach(consumer(protocol, ENDLESS_WAIT));
    // The first fetch asks whether the offset is in the log, and the second waits.
    pollIdle(fromStart(consumer, List.of(partition)), () -> relay.traffic().fetches() >= 2);

    cache.close();
    kafka.records().write(partition, "late", 1);

    assertThat(take(consumer, 1)).extracting(RecordSnapshot::value).containsExactly("late-0");
    assertThat(cache.stats().errors()).isZero();
  }

  @Test
  void aCacheWithoutBrokersOfItsOwnServesConsumers() {
    try (RecordCache cache = RecordCache.builder(Map.of()).build()) {
      assertReadsAll(cache.attach(consumer("classic")));
      relay.resetCounters();
      assertReadsAll(cache.attach(consumer("consumer")));
      assertThat(relay.traffic().recordBytes()).isZero();
    }
  }

  @Test
  void topicsThatAreNotCachedPassThrough() {
    RecordCache cache = cache(options -> options.topics(Pattern.compile("another")));
    assertReadsAll(cache.attach(consumer("classic")));
    assertReadsAll(cache.attach(consumer("consumer")));
    assertThat(cache.stats().bypasses()).isGreaterThanOrEqualTo(2);
    assertThat(cache.stats().inserts()).isZero();
  }
}
