package io.recordcache;

import static io.recordcache.Caches.drain;
import static io.recordcache.Caches.offsets;
import static io.recordcache.TableChecks.value;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.wire.SkippingServer;
import io.recordcache.internal.wire.SkippingServer.Excuse;
import io.recordcache.internal.wire.SkippingServer.Lacks;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A server that cannot be cached, and whose fetches skip offsets that no cleaner has erased. */
class SkippedOffsetsTest {
  private final KafkaCluster kafka = KafkaCluster.shared();
  private final TopicPartition partition = kafka.topics().createPartition(TableChecks.COMPACTED);
  private SkippingServer server;
  private RecordCache cache;

  private void start(Lacks lacks) throws IOException {
    server = new SkippingServer(kafka.broker(0).address(), lacks);
    Map<String, Object> config = new HashMap<>(server.clientConfig());
    config.put("default.api.timeout.ms", 30_000);
    cache = RecordCache.builder(config).build();
  }

  @AfterEach
  void stop() throws IOException {
    cache.close();
    server.close();
  }

  @ParameterizedTest
  @EnumSource
  void aTableIsNotRebuiltAtEachSkippedOffset(Lacks lacks) throws IOException {
    start(lacks);
    kafka.records().writeKilobytes(partition, "key", 100);
    try (RecordTable<String, String> table = TableChecks.of(cache, partition.topic())) {
      assertThat(table.size()).isEqualTo(100);
      long built = server.recordBytes();

      for (int round = 0; round < 3; round++) {
        writeSkipped();
        TableChecks.write(kafka, partition, "round=" + round);
        table.refresh();
      }

      assertThat(server.recordBytes() - built).isLessThan(built / 10);
      assertThat(value(table, "round")).isEqualTo("2");
      assertThat(table.size()).isEqualTo(101);
      assertThat(cache.stats().hits()).isZero();
    }
  }

  @Test
  void aTableThatWasCutOffForLongerThanTombstonesLastIsRebuilt() throws IOException {
    start(Lacks.TOPIC_IDS);
    server.reportDeleteRetention(100);
    kafka.topics().configure(partition.topic(), Map.of("delete.retention.ms", "100"));
    TableChecks.write(kafka, partition, "deleted=1", "kept=1");
    try (RecordTable<String, String> table = TableChecks.of(cache, partition.topic())) {
      assertThat(value(table, "deleted")).isEqualTo("1");

      server.withhold(Integer.MAX_VALUE, Excuse.THROTTLED);
      TableChecks.write(kafka, partition, "deleted");
      kafka.topics().compactAway(partition, "deleted");
      server.withhold(0, Excuse.NONE);
      table.refresh();

      assertThat(value(table, "deleted")).isNull();
      assertThat(value(table, "kept")).isEqualTo("1");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aLogMayEndInOffsetsThatNoFetchReaches(Lacks lacks) throws IOException {
    start(lacks);
    kafka.records().writeSingly(partition, "value", 2);
    writeSkipped();
    writeSkipped();

    assertReads(List.of(0L, 1L));
    assertThat(cache.get(partition, 2)).isEmpty();
    assertThat(cache.get(partition, 3)).isEmpty();
    FetchQuery atTheEnd = FetchQuery.builder().add(partition, 2).build();
    assertThat(cache.fetch(atTheEnd).partition(partition).nextOffset()).isEqualTo(4);

    ReadQuery following = ReadQuery.builder().partition(partition).follow().build();
    try (RecordReader reader = cache.read(following);
        RecordTable<String, String> table = TableChecks.of(cache, partition.topic())) {
      assertThat(reader.next()).isTrue();
      assertThat(reader.next()).isTrue();
      assertThat(reader.next(Duration.ofMillis(200))).isFalse();
      assertThat(table.size()).isEqualTo(2);

      TableChecks.write(kafka, partition, "later=1");
      writeSkipped();
      table.refresh();

      assertThat(value(table, "later")).isEqualTo("1");
      assertThat(reader.next(OnSharedBroker.PATIENCE)).isTrue();
      assertThat(reader.offset()).isEqualTo(4);
    }
  }

  /** With an excuse, even a log that does end in a skipped offset is not taken to end sooner. */
  @ParameterizedTest
  @EnumSource
  void anEmptyAnswerInMidLogDoesNotPassForTheEnd(Excuse excuse) throws IOException {
    start(Lacks.TOPIC_IDS);
    kafka.records().writeSingly(partition, "value", 3);
    if (excuse != Excuse.NONE) {
      writeSkipped();
    }
    int fetches = excuse == Excuse.OUT_OF_TIME ? 2 : 5;

    server.withhold(fetches, excuse);
    assertThat(offsets(drain(cache.read(partition)))).containsExactly(0L, 1L, 2L);
    assertThat(server.isWithholding()).isFalse();

    if (excuse != Excuse.OUT_OF_TIME) {
      server.withhold(fetches, excuse);
      assertThat(TableChecks.of(cache, partition.topic()).size()).isEqualTo(3);
      assertThat(server.isWithholding()).isFalse();
    }
  }

  private void assertReads(List<Long> offsets) {
    assertThat(offsets(drain(cache.read(partition)))).isEqualTo(offsets);
    assertThat(offsets(drain(cache.readBackward(partition, Long.MAX_VALUE))))
        .containsExactlyInAnyOrderElementsOf(offsets);
    ReadQuery.Builder query = ReadQuery.builder().partition(partition);
    assertThat(offsets(drain(cache.read(query.build())))).isEqualTo(offsets);
    assertThat(offsets(drain(cache.read(query.last(1).build()))))
        .containsExactly(offsets.get(offsets.size() - 1));
  }

  private void writeSkipped() {
    server.skip(kafka.topics().endOffset(partition));
    TableChecks.write(kafka, partition, "skipped=1");
  }
}
