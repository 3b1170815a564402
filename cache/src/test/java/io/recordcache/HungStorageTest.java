package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.RecordSnapshot;
import java.util.List;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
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
    Stream.of("load", "store", "readState")
        .map(method -> inBackground(() -> outlastsAHangIn(method)))
        .toList()
        .forEach(OnSharedBroker::resultOf);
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
