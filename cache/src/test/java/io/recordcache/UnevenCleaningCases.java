package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Two replicas, of which one holds a key's value and its tombstone, and the other neither. Each is
 * right alone, but the start of the first and the end of the second bring the key back.
 */
abstract class UnevenCleaningCases {
  private static final int UNCLEANED = 0;
  private static final int CLEANED = 1;
  private static final String LAG = "log.cleaner.min.compaction.lag.ms";

  /** The records between the value and its tombstone: more than a lookup downloads. */
  private static final int BETWEEN = 3000;

  private final KafkaCluster kafka;
  private TopicPartition partition;

  @TempDir private Path directory;

  UnevenCleaningCases(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  @BeforeEach
  void cleanOneReplica() throws Exception {
    holdBackTheCleaner(AlterConfigOp.OpType.SET);
    partition =
        kafka
            .topics()
            .createPartition(Map.of("cleanup.policy", "compact", "delete.retention.ms", "100"));
    kafka.leaders().move(partition, CLEANED);
    TableChecks.write(kafka, partition, "deleted=1", "kept=1");
    kafka.records().writeKilobytes(partition, "between", BETWEEN);
    TableChecks.write(kafka, partition, "before=1", "deleted", "after=1");
    kafka.topics().compactAway(partition, "deleted");
    kafka.topics().configure(partition.topic(), Map.of("delete.retention.ms", "86400000"));
  }

  @AfterEach
  void freeTheCleaner() throws Exception {
    holdBackTheCleaner(AlterConfigOp.OpType.DELETE);
  }

  private void holdBackTheCleaner(AlterConfigOp.OpType change) throws Exception {
    ConfigResource broker = new ConfigResource(ConfigResource.Type.BROKER, "" + UNCLEANED);
    var lag = new AlterConfigOp(new ConfigEntry(LAG, "86400000"), change);
    kafka.admin().incrementalAlterConfigs(Map.of(broker, List.of(lag))).all().get();
  }

  @Test
  void theLeaderMovesToAReplicaThatWasCleanedFurther() {
    leadUncleaned();
    cacheAndMove(0, 100, () -> kafka.leaders().move(partition, CLEANED));
  }

  @Test
  void theLeaderMovesToAReplicaThatWasCleanedLessFar() {
    cacheAndMove(BETWEEN, kafka.topics().endOffset(partition), this::leadUncleaned);
  }

  private void leadUncleaned() {
    kafka.leaders().move(partition, UNCLEANED);
    assertThat(kafka.records().read(partition, READ_COMMITTED))
        .filteredOn(record -> record.key().equals("deleted"))
        .extracting(RecordSnapshot::value)
        .containsExactly("1", null);
  }

  private void cacheAndMove(long from, long to, Runnable move) {
    try (Rebuilders running = rebuilders("running");
        Rebuilders stopped = rebuilders("stopped")) {
      running.withEachCache(cache -> cache.warm(partition, from, to));
      stopped.withEachCache(cache -> cache.warm(partition, from, to));
      stopped.stop();

      move.run();

      running.allAgreeWithAConsumer(partition);
      stopped.allAgreeWithAConsumer(partition);
    }
  }

  private Rebuilders rebuilders(String name) {
    return new Rebuilders(kafka, kafka.clientConfig(), directory.resolve(name));
  }
}
