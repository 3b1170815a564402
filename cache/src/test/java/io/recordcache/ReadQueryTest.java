package io.recordcache;

import static io.recordcache.ReadQuery.Order.NEWEST_FIRST;
import static io.recordcache.ReadQuery.Order.OLDEST_FIRST;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** Reading topics with a {@link ReadQuery}. */
class ReadQueryTest extends OnSharedBroker {
  private final Instant start = Instant.now().minusSeconds(3600);

  @Test
  void aTopicIsReadByTimeCountAndKey() {
    String topic = dealt(3, 9);

    try (RecordCache cache = trusting().build()) {
      assertThat(values(cache, of(topic))).isEqualTo("0 3 6 1 4 7 2 5 8");
      assertThat(values(cache, of(topic).order(OLDEST_FIRST))).isEqualTo("0 1 2 3 4 5 6 7 8");
      assertThat(values(cache, of(topic).order(NEWEST_FIRST).limit(4))).isEqualTo("8 7 6 5");
      assertThat(values(cache, of(topic).from(at(2)).to(at(7)))).isEqualTo("3 6 4 2 5");
      assertThat(values(cache, of(topic).last(1))).isEqualTo("6 7 8");
      assertThat(values(cache, of(topic).key("odd".getBytes(UTF_8)))).isEqualTo("3 1 7 5");

      try (RecordReader reader = cache.read(of(topic).fromEnd().follow().build())) {
        assertThat(reader.next(Duration.ofMillis(10))).isFalse();
        kafka.records().write(new TopicPartition(topic, 1), "new", 1);
        assertThat(reader.next()).isTrue();
        assertThat(reader.topicPartition().partition()).isEqualTo(1);
        assertThat(reader.offset()).isEqualTo(3);
      }
    }
  }

  /** A topic whose partitions got the values 0, 1, 2 and so on in turn, a second apart. */
  private String dealt(int partitions, int records) {
    String topic = kafka.topics().create(partitions);
    List<ProducerRecord<byte[], byte[]>> all =
        IntStream.range(0, records)
            .mapToObj(
                n ->
                    new ProducerRecord<>(
                        topic,
                        n % partitions,
                        at(n).toEpochMilli(),
                        (n % 2 == 0 ? "even" : "odd").getBytes(UTF_8),
                        Integer.toString(n).getBytes(UTF_8)))
            .toList();
    kafka.records().write(Map.of(), all);
    return topic;
  }

  private Instant at(int second) {
    return Instant.ofEpochSecond(start.getEpochSecond() + second);
  }

  private static ReadQuery.Builder of(String topic) {
    return ReadQuery.builder().topic(topic);
  }

  private static String values(RecordCache cache, ReadQuery.Builder query) {
    return String.join(
        " ", Caches.drain(cache.read(query.build())).stream().map(RecordSnapshot::value).toList());
  }
}
