package io.recordcache.attach;

import static io.recordcache.attach.ConsumerFixture.take;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.recordcache.RecordCache;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/**
 * Group members that had read ten records when their broker lost the last five, and took eight
 * others in their place. One broker is enough for that, so it runs on every client version.
 */
@Tag("clients")
class AttachedTruncationTest {
  private record Member(boolean attached, String protocol, String reset) {}

  private static final Map<Member, KafkaConsumer<byte[], byte[]>> members = new HashMap<>();
  private static final List<RecordCache> caches = new ArrayList<>();
  private static KafkaCluster kafka;
  private static TopicPartition log;
  private static List<RecordSnapshot> newLog;

  @BeforeAll
  static void readThenTruncate() {
    kafka = KafkaCluster.builder().start();
    log = kafka.topics().createPartition();
    kafka.records().writeSingly(log, "kept", 5);
    int keptBytes = kafka.broker(0).logBytes(log).length;
    kafka.records().writeSingly(log, "lost", 5);
    for (String protocol : List.of("classic", "consumer")) {
      for (String reset : List.of("none", "earliest")) {
        join(new Member(false, protocol, reset));
        join(new Member(true, protocol, reset));
      }
    }
    for (KafkaConsumer<byte[], byte[]> member : members.values()) {
      assertThat(take(member, 10)).hasSize(10);
      // The restart may cause a rebalance, after which a member resumes from this.
      member.commitSync();
    }

    kafka.broker(0).restartTruncated(log, keptBytes);
    kafka.records().writeSingly(log, "new", 8);
    newLog = kafka.records().read(log, READ_UNCOMMITTED);
    assertThat(newLog).hasSize(13);
  }

  private static void join(Member member) {
    Map<String, Object> settings = new HashMap<>(ConsumerFixture.newGroup(member.protocol));
    settings.put("group.protocol", member.protocol);
    settings.put("auto.offset.reset", member.reset);
    settings.put("fetch.max.wait.ms", 10);
    settings.put("reconnect.backoff.max.ms", 200);
    KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(settings);
    members.put(member, consumer);
    if (member.attached) {
      RecordCache cache =
          RecordCache.builder(kafka.clientConfig()).maxStaleness(Duration.ofDays(1)).build();
      caches.add(cache);
      ConsumerFixture.warm(cache, List.of(log));
      cache.attach(consumer);
    }
    consumer.commitSync(Map.of(log, new OffsetAndMetadata(0)));
    consumer.subscribe(List.of(log.topic()));
  }

  @AfterAll
  static void closeAll() {
    members.values().forEach(KafkaConsumer::close);
    caches.forEach(RecordCache::close);
    kafka.close();
  }

  @BothProtocols
  void aMemberWithNoResetPolicyIsToldWhereTheLogWasCut(String protocol) {
    assumeFalse(
        ConsumerFixture.isPreview(protocol),
        "Under this protocol a plain 3.9.1 consumer logs the exception, and never throws it");
    for (boolean attached : List.of(false, true)) {
      var member = members.get(new Member(attached, protocol, "none"));

      assertThatThrownBy(() -> take(member, 1), "attached: %s", attached)
          .isInstanceOfSatisfying(
              LogTruncationException.class,
              thrown -> {
                assertThat(thrown.offsetOutOfRangePartitions()).isEqualTo(Map.of(log, 10L));
                assertThat(thrown.divergentOffsets().get(log).offset()).isEqualTo(5);
              });
      member.seek(log, 0);
      assertThat(take(member, 13)).isEqualTo(newLog);
    }
  }

  @BothProtocols
  void anyOtherGoesBackToTheCut(String protocol) {
    for (boolean attached : List.of(false, true)) {
      var member = members.get(new Member(attached, protocol, "earliest"));

      assertThat(take(member, 8)).as("attached: %s", attached).isEqualTo(newLog.subList(5, 13));
    }
  }
}
