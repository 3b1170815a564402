package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A storage whose calls never return costs misses. Finding that out takes its time limit. */
@Tag("slow")
class HungStorageTest extends OnSharedBroker {
  private static final int COUNT = 100;

  @Test
  void readsGoToTheBrokerAndCloseReturns() {
    Future<Boolean> consumer = inBackground(this::aConsumerOutlastsAHangInItsOwnLoad);
    Stream.of("load", "store", "readState")
        .map(method -> inBackground(() -> outlastsAHangIn(method)))
        .toList()
        .forEach(OnSharedBroker::resultOf);
    resultOf(consumer);
  }

  /** The partition that is not cached is planned to be downloaded before the other is loaded. */
  private boolean aConsumerOutlastsAHangInItsOwnLoad() {
    String topic = kafka.topics().create(2);
    List<TopicPartition> both = List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1));
    both.forEach(partition -> kafka.records().write(partition, "value", COUNT));
    TroubledStorage storage = new TroubledStorage();
    // A request's timeout must not be what frees the consumer.
    Map<String, Object> settings = Map.of("request.timeout.ms", 600_000);
    try (RecordCache cache = trusting().storage(storage.open()).build()) {
      cache.warm(both.get(1), 0, COUNT);
      try (TroubledStorage.Block hang = storage.block("load");
          KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
        consumer.assign(both);
        AtomicInteger records = new AtomicInteger();
        eventually()
            .until(
                () ->
                    records.addAndGet(consumer.poll(Duration.ofMillis(100)).count()) == 2 * COUNT);
        hang.awaitReached();
      }
    }
    return true;
  }

  private boolean outlastsAHangIn(String method) {
    // More than there are threads to read and write the storage.
    int count = Math.max(4, Runtime.getRuntime().availableProcessors()) + 1;
    String topic = kafka.topics().create(count + 1);
    List<TopicPartition> cached =
        IntStream.range(0, count).mapToObj(number -> new TopicPartition(topic, number)).toList();
    TopicPartition cold = new TopicPartition(topic, count);
    TopicPartition uncached = kafka.topics().createPartition();
    Stream.concat(cached.stream(), Stream.of(cold, uncached))
        .forEach(partition -> kafka.records().write(partition, "value", COUNT));

    TroubledStorage storage = new TroubledStorage();
    RecordCache cache = trusting().storage(storage.open()).topics(Pattern.compile(topic)).build();
    if (method.equals("load")) {
      cached.forEach(partition -> cache.warm(partition, 0, COUNT));
    }
    try (cache;
        TroubledStorage.Block hang = storage.block(method)) {
      List<Future<?>> unused =
          cached.stream().<Future<?>>map(partition -> cache.getAsync(partition, 0)).toList();
      hang.awaitReached();

      assertThat(resultOf(cache.getAsync(uncached, 1))).isPresent();
      eventually().until(() -> resultOf(cache.getAsync(cold, 1)).isPresent() && hasErrors(cache));
      for (TopicPartition partition : List.of(uncached, cold, cached.get(0))) {
        List<RecordSnapshot> expected =
            kafka.records().read(partition, IsolationLevel.READ_COMMITTED);
        assertThat(Caches.drain(cache.read(partition))).isEqualTo(expected);
        assertThat(resultOf(cache.getAsync(partition, COUNT - 1))).isPresent();
      }
      cache.close();
    }
    return true;
  }

  private static boolean hasErrors(RecordCache cache) {
    return cache.stats().errors() > 0;
  }
}
