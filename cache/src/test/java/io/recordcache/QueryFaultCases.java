package io.recordcache;

import static io.recordcache.OnSharedBroker.PATIENCE;
import static io.recordcache.ReadQuery.Order.BY_PARTITION;
import static io.recordcache.ReadQuery.Order.OLDEST_FIRST;
import static io.recordcache.ReadQueryTest.take;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A {@link ReadQuery} while leaders move and brokers are away. */
abstract class QueryFaultCases {
  private final KafkaCluster kafka;
  private final Relay relay;

  QueryFaultCases(KafkaCluster kafka) {
    this.kafka = kafka;
    this.relay = kafka.relay();
  }

  @AfterEach
  void heal() {
    relay.reset();
    kafka.startAll();
  }

  @Test
  void aFollowerLosesAndRepeatsNothingThroughLeaderMoves() {
    String topic = kafka.topics().create(2);
    List<TopicPartition> partitions =
        List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1));
    List<RecordSnapshot> followed = new ArrayList<>();

    try (RecordCache cache = Caches.on(relay).build();
        RecordReader reader = cache.read(ReadQuery.builder().topic(topic).follow().build());
        KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0))) {
      Future<?> moves =
          OnSharedBroker.inBackground(
              () -> {
                partitions.forEach(kafka.leaders()::move);
                return kafka.leaders().move(partitions.get(0));
              });
      int written = 0;
      for (int afterMoves = 0; afterMoves < 10; afterMoves += moves.isDone() ? 1 : 0) {
        var unused = producer.send(Records.of(partitions.get(written % 2), "key", "" + written));
        written++;
        while (reader.next(Duration.ofMillis(5))) {
          followed.add(RecordSnapshot.of(reader.copy()));
        }
      }
      OnSharedBroker.resultOf(moves);
      while (followed.size() < written && reader.next(PATIENCE)) {
        followed.add(RecordSnapshot.of(reader.copy()));
      }
      assertThat(reader.next(Duration.ofMillis(100))).isFalse();
    }

    for (TopicPartition partition : partitions) {
      List<RecordSnapshot> log = kafka.records().read(partition, READ_COMMITTED);
      assertThat(log.get(log.size() - 1).leaderEpoch().orElseThrow()).isPositive();
      assertThat(followed)
          .filteredOn(record -> record.partition() == partition.partition())
          .isEqualTo(log);
    }
  }

  @Test
  void aPartitionWithoutALeaderCostsTheOthersNothingAndIsTriedAgain() {
    String topic = onePartitionOnEachBroker();
    ReadQuery.Builder query = ReadQuery.builder().topic(topic);
    kafka.broker(0).stop();

    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 5000)).build();
        RecordCache patient = Caches.on(relay, Map.of("default.api.timeout.ms", 600_000)).build()) {
      Future<RecordReader> waiting =
          OnSharedBroker.inBackground(
              () -> patient.read(ReadQuery.builder().topic(topic).order(BY_PARTITION).build()));
      RecordReader merge = cache.read(query.order(OLDEST_FIRST).build());
      assertThat(take(merge, 2)).isEqualTo("of 1-0 of 2-0");
      assertThatThrownBy(merge::next)
          .isInstanceOf(TimeoutException.class)
          .hasMessageContaining(topic + "-0");
      RecordReader inTurn = OnSharedBroker.resultOf(waiting);
      assertThat(take(inTurn, 2)).isEqualTo("of 1-0 of 2-0");

      kafka.broker(0).start();
      assertThat(take(inTurn, 1)).isEqualTo("of 0-0");
      assertThat(take(merge, 1)).isEqualTo("of 0-0");
      assertThat(inTurn.next()).isFalse();
      assertThat(merge.next()).isFalse();
    }
  }

  @Test
  void aFollowerGoesOnBesideABrokerThatIsAwayAndCatchesUpWithIt() {
    String topic = onePartitionOnEachBroker();
    ReadQuery query =
        ReadQuery.builder().topic(topic).fromEnd().order(OLDEST_FIRST).follow().build();

    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 600_000)).build();
        RecordReader reader = cache.read(query)) {
      for (int partition = 0; partition < 3; partition++) {
        kafka.records().write(new TopicPartition(topic, partition), "before", 1);
        assertThat(take(reader, 1)).isEqualTo("before-0");
      }
      relay.to(0).refuse();
      kafka.records().write(new TopicPartition(topic, 0), "away", 1);
      for (int partition = 1; partition < 3; partition++) {
        kafka.records().write(new TopicPartition(topic, partition), "beside", 1);
        assertThat(take(reader, 1)).isEqualTo("beside-0");
      }

      relay.to(0).resume();
      assertThat(take(reader, 1)).isEqualTo("away-0");
    }
  }

  @Test
  void onePartitionsTimeoutDoesNotMoveTheOthersEnds() {
    String topic = onePartitionOnEachBroker();
    ReadQuery query = ReadQuery.builder().topic(topic).last(1).limit(100).follow().build();

    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 5000)).build();
        RecordReader reader = cache.read(query)) {
      relay.to(0).refuse();
      kafka.records().write(new TopicPartition(topic, 1), "new", 2);

      assertThat(take(reader, 2)).isEqualTo("of 1-0 of 2-0");
      assertThatThrownBy(reader::next).isInstanceOf(TimeoutException.class);
      assertThat(take(reader, 2)).isEqualTo("new-0 new-1");
    }
  }

  private String onePartitionOnEachBroker() {
    Map<Integer, List<Integer>> replicas = Map.of(0, List.of(0), 1, List.of(1), 2, List.of(2));
    String topic = kafka.topics().create(new NewTopic(Topics.uniqueName("apart"), replicas));
    for (int partition = 0; partition < 3; partition++) {
      kafka.records().write(new TopicPartition(topic, partition), "of " + partition, 1);
    }
    return topic;
  }
}
