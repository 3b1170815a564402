package io.recordcache.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("soak")
class ThreeBrokersTest {
  private static KafkaCluster cluster;

  private final TopicPartition partition = cluster.topics().createPartition();
  private final Leaders leaders = cluster.leaders();

  @BeforeAll
  static void start() {
    cluster = KafkaCluster.builder().brokers(3).racks().start();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void cleanMoveRaisesTheEpochAndLosesNothing() {
    cluster.records().write(partition, "before", 1);
    Broker old = leaders.of(partition);

    assertThat(leaders.move(partition)).isNotSameAs(old);

    cluster.records().write(partition, "after", 1);
    assertThat(read()).extracting(RecordSnapshot::value).containsExactly("before-0", "after-0");
    assertThat(read().get(1).leaderEpoch().orElseThrow())
        .isGreaterThan(read().get(0).leaderEpoch().orElseThrow());
  }

  @Test
  void uncleanElectionLosesWhatOnlyTheLeaderHad() {
    cluster.records().write(partition, "kept", 2);
    Leaders.UncleanElection election = leaders.isolate(partition);
    cluster.records().write(partition, "lost", 3);
    assertThat(read()).hasSize(5);

    election.complete();

    assertThat(cluster.records().write(partition, "new", 1)).containsExactly(2L);
    assertThat(read())
        .extracting(RecordSnapshot::value)
        .containsExactly("kept-0", "kept-1", "new-0");
  }

  @Test
  void recordsSurviveARestartAndTheDeathOfAllBrokers() {
    cluster.records().write(partition, "v", 3);
    List<RecordSnapshot> written = read();

    leaders.of(partition).restart();
    leaders.awaitInSync(partition.topic());
    assertThat(read()).isEqualTo(written);

    cluster.killAll();
    cluster.startAll();
    leaders.awaitInSync(partition.topic());
    assertThat(read()).isEqualTo(written);
  }

  @Test
  void consumerInAFollowersRackDownloadsFromIt() {
    cluster.records().write(partition, "v", 1);
    Broker follower = leaders.followers(partition).get(0);
    Map<String, Object> config = cluster.relay().clientConfig();
    config.put("client.rack", "rack-" + follower.id());

    try (var consumer = cluster.consumer(config)) {
      consumer.assign(List.of(partition));
      assertThat(consumer.poll(Wait.LIMIT).count()).isEqualTo(1);
    }

    assertThat(cluster.relay().to(follower.id()).traffic().recordBytes())
        .isPositive()
        .isEqualTo(cluster.relay().traffic().recordBytes());
  }

  private List<RecordSnapshot> read() {
    return cluster.records().read(partition, IsolationLevel.READ_COMMITTED);
  }
}
