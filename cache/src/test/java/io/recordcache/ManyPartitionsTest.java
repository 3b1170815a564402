package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Waiting at the ends of a thousand partitions. */
class ManyPartitionsTest extends OnSharedBroker {
  private static final int PARTITIONS = 1000;

  /** More than half of the default {@code maxStaleness}, so that every lease falls due in it. */
  private static final Duration WINDOW = Duration.ofSeconds(3);

  private static List<TopicPartition> partitions;

  @BeforeAll
  static void writeOneRecordEach() {
    KafkaCluster kafka = KafkaCluster.shared();
    String topic = kafka.topics().create(PARTITIONS);
    partitions =
        IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(topic, n)).toList();
    kafka
        .records()
        .write(Map.of(), partitions.stream().map(each -> Records.of(each, null, "first")).toList());
  }

  @AfterAll
  static void deleteTopic() {
    KafkaCluster.shared().topics().delete(partitions.get(0).topic());
  }

  /** The larger number is more than the connections that the cache opens for waiting. */
  @ParameterizedTest
  @ValueSource(ints = {100, 300})
  void noWaitingCallerIsHeldUpByTheOthers(int callers) {
    List<TopicPartition> own = partitions.subList(0, callers + 1);
    try (RecordCache cache = RecordCache.builder(kafka.clientConfig()).build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0))) {
      List<Long> ends = own.stream().map(each -> cache.offsets(each).to()).toList();
      List<Future<FetchResult>> calls = new ArrayList<>();
      CountDownLatch begun = new CountDownLatch(callers);
      for (int n = 0; n < callers; n++) {
        FetchQuery query = waiting(own.get(n), ends.get(n), Duration.ofHours(1));
        calls.add(
            inBackground(
                () -> {
                  begun.countDown();
                  return cache.fetch(query);
                }));
      }
      eventually().until(() -> begun.getCount() == 0);

      FetchQuery brief = waiting(own.get(callers), ends.get(callers), Duration.ofMillis(100));
      for (int repeat = 0; repeat < 3; repeat++) {
        FetchResult nothing = resultOf(inBackground(() -> cache.fetch(brief)));
        assertThat(nothing.partition(own.get(callers)).nextOffset()).isEqualTo(ends.get(callers));
      }
      for (int n = callers - 1; n >= 0; n -= callers / 10) {
        Future<?> unused = producer.send(Records.of(own.get(n), null, "late"));
        assertThat(Caches.drain(resultOf(calls.get(n)).partition(own.get(n)).reader()))
            .extracting(RecordSnapshot::value)
            .containsExactly("late");
      }
    }
  }

  private static FetchQuery waiting(TopicPartition partition, long offset, Duration wait) {
    return FetchQuery.builder().add(partition, offset).maxWait(wait).build();
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void anIdleAttachedConsumerMovesAtMostTwiceAPlainOnesBytes(String protocol) {
    Relay plainRelay = kafka.relay(1);
    try (RecordCache cache = RecordCache.builder(kafka.clientConfig()).build();
        KafkaConsumer<byte[], byte[]> plain = consumer(plainRelay, protocol);
        KafkaConsumer<byte[], byte[]> attached = cache.attach(consumer(relay, protocol))) {
      // Served from the cache, so that every lease is in use and has to be renewed.
      catchUp(cache.attach(consumer(relay, protocol))).close();
      catchUp(plain);
      catchUp(attached);
      assertThat(cache.stats().hits()).isPositive();
      Runnable pollBoth =
          () -> {
            assertThat(plain.poll(Duration.ofMillis(20))).isEmpty();
            assertThat(attached.poll(Duration.ofMillis(20))).isEmpty();
          };
      long caughtUp = relay.traffic().fetches();
      Polls.patiently()
          .until(
              () -> {
                pollBoth.run();
                return relay.traffic().fetches() > caughtUp + 3;
              });

      // A window may still hold the sessions' first requests, or a stall that lets leases lapse.
      eventually()
          .untilAsserted(
              () -> {
                plainRelay.resetCounters();
                relay.resetCounters();
                Polls.repeatFor(WINDOW, pollBoth);
                long plainBytes = bytes(plainRelay);
                System.out.printf("%s: %d bytes, plain %d%n", protocol, bytes(relay), plainBytes);
                assertThat(plainBytes).as("a plain consumer in its session").isLessThan(5000);
                assertThat(bytes(relay)).isPositive().isLessThanOrEqualTo(2 * plainBytes);
              });

      kafka.records().write(partitions.get(PARTITIONS - 1), "late", 1);
      assertThat(attached.poll(PATIENCE).partitions())
          .containsExactly(partitions.get(PARTITIONS - 1));
    }
  }

  private KafkaConsumer<byte[], byte[]> consumer(Relay via, String protocol) {
    Map<String, Object> settings = via.clientConfig();
    settings.put("group.protocol", protocol);
    settings.put("enable.metrics.push", false);
    return kafka.consumer(settings);
  }

  private static KafkaConsumer<byte[], byte[]> catchUp(KafkaConsumer<byte[], byte[]> consumer) {
    consumer.assign(partitions);
    partitions.forEach(partition -> consumer.seek(partition, 0));
    long[] left = {consumer.endOffsets(partitions).values().stream().mapToLong(end -> end).sum()};
    Polls.patiently()
        .until(
            () -> {
              left[0] -= consumer.poll(Duration.ofMillis(20)).count();
              return left[0] == 0;
            });
    return consumer;
  }

  private static long bytes(Relay via) {
    return via.traffic().bytesUp() + via.traffic().bytesDown();
  }
}
