package io.recordcache;

import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A saved table whose key is in two partitions, of which retention empties the one with the newer
 * record. A resumed index calls the key absent, and one that is built anew finds the older record.
 */
abstract class TableLeaderCases {
  private final KafkaCluster kafka;
  private final TopicPartition newer;

  @TempDir private Path directory;

  TableLeaderCases(KafkaCluster kafka) {
    this.kafka = kafka;
    String topic = kafka.topics().create(new NewTopic(Topics.uniqueName("table"), 2, (short) 2));
    newer = new TopicPartition(topic, 1);
    write(kafka, new TopicPartition(topic, 0), "key=old");
    write(kafka, newer, "key=new");
  }

  private String valueAfterAStart() {
    try (RecordCache cache =
        RecordCache.builder(kafka.clientConfig())
            .storage(RecordStorage.onDisk(directory, 16 << 20))
            .build()) {
      return value(TableChecks.of(cache, newer.topic()), "key");
    }
  }

  @Test
  void aFollowerLosesAndRepeatsNothingWhenALeaderMoves() {
    try (RecordCache cache = RecordCache.builder(kafka.clientConfig()).build();
        DerivedMap map = new DerivedMap(TableChecks.of(cache, newer.topic()))) {
      write(kafka, newer, "before=1");
      kafka.leaders().move(newer);
      write(kafka, newer, "after=1", "before");

      assertThat(map.take(4)).containsExactly("key=new", "before=1", "after=1", "before");
    }
  }

  @Test
  void whileOneLeaderIsUnreachableTheOtherPartitionsGoOn() {
    TopicPartition other = new TopicPartition(newer.topic(), 0);
    if (kafka.leaders().of(other).id() == kafka.leaders().of(newer).id()) {
      kafka.leaders().move(newer);
    }
    Relay relay = kafka.relay();
    try (RecordCache cache = Caches.on(relay).staleIfUnreachable(Duration.ofHours(1)).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, newer.topic());
      assertThat(value(table, "key")).isEqualTo("new");

      relay.to(kafka.leaders().of(newer).id()).refuse();
      OnSharedBroker.eventually().until(() -> table.status().state() == TableStatus.State.STALE);
      write(kafka, other, "more=1");

      OnSharedBroker.resultOf(table.whenVisible(other, 1));
      assertThat(table.getAll(List.of("key", "more")))
          .extracting(ConsumerRecord::value)
          .containsExactly("new", "1");
      relay.resume();
      OnSharedBroker.eventually().until(() -> table.status().state() == TableStatus.State.CURRENT);
    } finally {
      relay.reset();
    }
  }

  @Test
  void itIsResumedIfItsLeaderHadConfirmedWhatItRead() {
    kafka.leaders().move(newer);
    assertThat(valueAfterAStart()).isEqualTo("new");

    kafka.topics().deleteRecordsBefore(newer, 1);

    assertThat(valueAfterAStart()).isNull();
  }

  @Test
  void itIsResumedIfANewLeaderConfirmedItWhenThereWasNothingToRead() {
    assertThat(valueAfterAStart()).isEqualTo("new");
    kafka.leaders().move(newer);
    assertThat(valueAfterAStart()).isEqualTo("new");

    kafka.topics().deleteRecordsBefore(newer, 1);

    assertThat(valueAfterAStart()).isNull();
  }

  @Test
  void itIsResumedIfItSawTheDeletionBeforeTheLeaderChanged() {
    assertThat(valueAfterAStart()).isEqualTo("new");
    kafka.topics().deleteRecordsBefore(newer, 1);
    assertThat(valueAfterAStart()).isNull();

    kafka.leaders().move(newer);

    assertThat(valueAfterAStart()).isNull();
  }

  @Test
  void itIsBuiltAnewIfNoLeaderCanConfirmWhatItRead() {
    assertThat(valueAfterAStart()).isEqualTo("new");

    kafka.leaders().move(newer);
    kafka.topics().deleteRecordsBefore(newer, 1);

    assertThat(valueAfterAStart()).isEqualTo("old");
  }
}
