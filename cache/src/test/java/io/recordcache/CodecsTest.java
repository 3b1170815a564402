package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;

import io.recordcache.testkit.KafkaCluster;
import java.nio.file.Path;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a producer writes is read as a consumer reads it. */
class CodecsTest {
  private final KafkaCluster kafka = KafkaCluster.shared();

  @Test
  void everyDoorReadsWhatAConsumerReads(@TempDir Path scratch) {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 5000);

    new Doors(kafka, partition, READ_COMMITTED).checkColdWarmAndReopened(scratch);
  }
}
