package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lookups, readers and consumers are served from one store. */
class ThreeDoorsTest {
  private final KafkaCluster kafka = KafkaCluster.shared();

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void whatAConsumerDownloadsServesEveryOtherRead(String protocol) {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 5000);
    List<RecordSnapshot> expected = kafka.records().read(partition, READ_COMMITTED);

    try (RecordCache cache = RecordCache.builder(kafka.clientConfig()).build()) {
      assertThat(consume(cache, protocol, partition, expected.size())).isEqualTo(expected);
      long downloaded = cache.stats().bytesFromBrokers();

      assertThat(consume(cache, protocol, partition, expected.size())).isEqualTo(expected);
      assertThat(cache.get(partition, 42).map(RecordSnapshot::of)).contains(expected.get(42));
      assertThat(cache.getAsync(partition, 43).join().map(RecordSnapshot::of))
          .contains(expected.get(43));
      assertThat(cache.get(partition, 5000)).isEmpty();
      assertThat(drain(cache.read(partition))).isEqualTo(expected);
      List<RecordSnapshot> backward = drain(cache.readBackward(partition, Long.MAX_VALUE));
      Collections.reverse(backward);
      assertThat(backward).isEqualTo(expected);
      FetchResult fetched = cache.fetch(FetchQuery.builder().add(partition, 10).build());
      assertThat(drain(fetched.partition(partition).reader()))
          .isEqualTo(expected.subList(10, 5000));
      assertThat(cache.warm(partition, 0, 5000).isComplete()).isTrue();

      assertThat(cache.stats().bytesFromBrokers()).isEqualTo(downloaded).isPositive();

      cache.invalidate(partition);
      assertThat(drain(cache.read(partition))).isEqualTo(expected);
      assertThat(cache.stats().bytesFromBrokers()).isGreaterThan(downloaded);
    }
  }

  private List<RecordSnapshot> consume(
      RecordCache cache, String protocol, TopicPartition partition, int count) {
    List<RecordSnapshot> records = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> consumer =
        cache.attach(kafka.consumer(Map.of("group.protocol", protocol)))) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      await()
          .pollInSameThread()
          .pollInterval(Duration.ZERO)
          .until(
              () -> {
                records.addAll(RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(100))));
                return records.size() >= count;
              });
    }
    return records;
  }

  private static List<RecordSnapshot> drain(RecordReader reader) {
    try (reader) {
      return new ArrayList<>(reader.stream().map(RecordSnapshot::of).toList());
    }
  }
}
