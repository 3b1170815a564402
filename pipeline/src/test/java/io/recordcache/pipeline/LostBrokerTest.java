package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.read;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordCache;
import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.pipeline.UnfitMarkException.Reason;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Leaders;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.util.List;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** What takes brokers that really stop. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LostBrokerTest {
  private static KafkaCluster cluster;

  @BeforeAll
  static void start() {
    cluster = KafkaCluster.builder().brokers(2).start();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  @Order(0)
  void aMarkPastAMarkerThatANewLeaderWroteFits() {
    Group group = new Group(cluster, Protocol.CLASSIC, 1);
    try (Transactions transactions = cluster.records().transactions(group.first)) {
      transactions.write("key", "value");
      cluster.leaders().move(group.first);
      transactions.commit();
    }
    Mark mark;
    try (Source<String, String> source = group.source().build()) {
      ConsumerRecord<String, String> record = read(source, 1).get(0);
      mark = source.markOf(record);
      assertThat(mark.offset()).isEqualTo(1);
      assertThat(mark.leaderEpoch().orElseThrow())
          .isGreaterThan(record.leaderEpoch().orElseThrow());
    }
    try (Source<String, String> source =
        group.write(1).source().marks(new ObservedStore(mark)).build()) {
      assertThat(Group.nextOffset(source)).isEqualTo(2);
    }
  }

  @Test
  @Order(1)
  void aMarkInARangeThatAnUncleanElectionRewroteIsUnfit() {
    Group group = new Group(cluster, Protocol.CLASSIC, 1).write(5);
    // The group coordinator's topic can be created only while both brokers run.
    group.commit(0);
    cluster.leaders().awaitInSync("__consumer_offsets");
    Leaders.UncleanElection election = cluster.leaders().isolate(group.first);
    group.write(5);
    try (RecordCache cache = UnfitMarkTest.trustingCache(group)) {
      Mark kept;
      Mark cut;
      try (Source<String, String> source = group.source().cache(cache).build()) {
        List<ConsumerRecord<String, String>> records = read(source, 10);
        kept = source.markOf(records.get(4));
        cut = source.markOf(records.get(7));
      }
      Group.await().until(() -> cache.stats().inserts() > 0);
      election.complete();
      cluster.records().write(group.first, "rewritten", 8);

      for (Protocol protocol : Protocol.values()) {
        for (boolean cached : new boolean[] {true, false}) {
          group.config.clear();
          group.config.putAll(
              Group.config(cluster.bootstrapServers(), Topics.uniqueName("group"), protocol));
          Supplier<SourceBuilder<String, String>> sources =
              () -> cached ? group.source().cache(cache) : group.source();
          UnfitMarkTest.assertUnfit(sources, cut, Reason.TRUNCATED, "[5, 8)", 0);
          try (Source<String, String> source =
              sources.get().marks(new ObservedStore(kept)).build()) {
            assertThat(read(source, 1).get(0).value()).isEqualTo("rewritten-0");
          }
        }
      }
    }
  }

  @Test
  @Order(2)
  void aWriterWhoseBrokersAreKilledStaysBounded() {
    TopicPartition partition = cluster.topics().createPartition();
    try (RecordWriter writer = WriterOutageTest.smallWriter(cluster.clientConfig(), partition)) {
      WriterOutageTest.awaitWritable(writer);
      cluster.killAll();
      WriterOutageTest.assertBounded(writer, partition, false);
    }
  }
}
