package io.recordcache.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedClusterTest {
  private final KafkaCluster cluster = KafkaCluster.shared();
  private final Relay relay = cluster.relay();
  private final TopicPartition partition = cluster.topics().createPartition();

  @BeforeEach
  @AfterEach
  void resetRelay() {
    relay.reset();
  }

  @Test
  void relayCountsExactlyTheLogsBytesAndNoDirectTraffic() {
    cluster.records().write(partition, "v", 20_000);
    List<RecordSnapshot> reference =
        cluster.records().read(partition, IsolationLevel.READ_COMMITTED);
    assertThat(relay.traffic()).isEqualTo(Traffic.NONE);

    assertThat(readThroughRelay(20_000)).isEqualTo(reference);

    Traffic traffic = relay.traffic();
    assertThat(traffic.recordBytes()).isEqualTo(cluster.broker(0).logBytes(partition).length);
    assertThat(traffic.bytesDown()).isGreaterThan(traffic.recordBytes());
    assertThat(traffic.bytesUp()).isPositive();
    assertThat(traffic.fetches()).isPositive();
    assertThat(traffic.requests(ApiKeys.METADATA)).isPositive();
    assertThat(cluster.relay(1).traffic()).isEqualTo(Traffic.NONE);
  }

  @Test
  void recreatedTopicIsEmptyWithANewIdAndTheSameSettings() {
    Topics topics = cluster.topics();
    topics.configure(partition.topic(), Map.of("retention.ms", "123456789"));
    cluster.records().write(partition, "v", 3);
    Uuid id = topics.describe(partition.topic()).topicId();

    topics.recreate(partition.topic());

    assertThat(topics.describe(partition.topic()).topicId()).isNotEqualTo(id);
    assertThat(topics.endOffset(partition)).isZero();
    assertThat(topics.settings(partition.topic())).containsEntry("retention.ms", "123456789");
  }

  @Test
  void referenceReadKeepsToTheRangeAndTheLogStart() {
    cluster.records().write(partition, "v", 10);
    cluster.topics().deleteRecordsBefore(partition, 4);

    assertThat(cluster.records().read(partition, 2, 7, IsolationLevel.READ_UNCOMMITTED))
        .extracting(RecordSnapshot::value)
        .containsExactly("v-4", "v-5", "v-6");
  }

  @Test
  void compactionDropsOverwrittenValuesAndThenTombstones() {
    Topics topics = cluster.topics();
    topics.configure(
        partition.topic(), Map.of("cleanup.policy", "compact", "delete.retention.ms", "0"));
    cluster.records().write(partition, "old", 2);
    cluster
        .records()
        .write(
            Map.of(),
            List.of(Records.of(partition, "key-0", "new"), Records.of(partition, "key-1", null)));

    assertThat(topics.compact(partition)).isEqualTo(4);
    assertThat(cluster.records().read(partition, 0, 3, IsolationLevel.READ_COMMITTED))
        .extracting(RecordSnapshot::value)
        .containsExactly("new");

    topics.compact(partition);
    assertThat(cluster.records().read(partition, IsolationLevel.READ_COMMITTED))
        .extracting(RecordSnapshot::key)
        .containsExactly("key-0", Topics.FILLER_KEY, Topics.FILLER_KEY);
  }

  @Test
  void referenceReadHonoursTheIsolationLevel() {
    try (var producer = cluster.producer(Map.of("transactional.id", Topics.uniqueName("tx")))) {
      producer.initTransactions();
      producer.beginTransaction();
      Wait.result(producer.send(Records.of(partition, null, "aborted")));
      producer.abortTransaction();
      producer.beginTransaction();
      Wait.result(producer.send(Records.of(partition, null, "committed")));
      producer.commitTransaction();
    }
    cluster.topics().awaitNoOpenTransaction(partition);

    assertThat(cluster.records().read(partition, IsolationLevel.READ_COMMITTED))
        .extracting(RecordSnapshot::value)
        .containsExactly("committed");
    assertThat(cluster.records().read(partition, IsolationLevel.READ_UNCOMMITTED))
        .extracting(RecordSnapshot::value)
        .containsExactly("aborted", "committed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void groupsFormUnderEitherProtocol(String protocol) {
    cluster.records().write(partition, "v", 1);
    Map<String, Object> config = relay.clientConfig();
    config.put("group.id", Topics.uniqueName("group"));
    config.put("group.protocol", protocol);
    config.put("fetch.max.wait.ms", "10");
    try (var consumer = cluster.consumer(config)) {
      consumer.subscribe(List.of(partition.topic()));
      Wait.until("a record arrives", () -> !consumer.poll(Duration.ofMillis(100)).isEmpty());
      assertThat(consumer.assignment()).containsExactly(partition);
    }
  }

  private List<RecordSnapshot> readThroughRelay(int count) {
    List<RecordSnapshot> records = new ArrayList<>();
    Map<String, Object> config = relay.clientConfig();
    config.put("fetch.max.wait.ms", "10");
    try (var consumer = cluster.consumer(config)) {
      consumer.assign(List.of(partition));
      Wait.until(
          "all records are read",
          () -> {
            records.addAll(RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(100))));
            return records.size() >= count;
          });
    }
    return records;
  }
}
