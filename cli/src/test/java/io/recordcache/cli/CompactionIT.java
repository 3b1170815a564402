package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** The command on compacted topics. */
class CompactionIT extends BrokerFixture {
  private static final Map<String, String> COMPACTED = Map.of("cleanup.policy", "compact");

  /** Only the broker knows how long the batches stay true, and ls does not ask it. */
  @Test
  void warmAndLsNameNoTimeOfExpiry() throws IOException {
    TopicPartition partition = CLUSTER.topics().createPartition(COMPACTED);
    CLUSTER.records().write(partition, "v", 3);

    assertThat(run(partition.topic(), "warm --compacted-max-age 12h").exits(0).err).hasLineCount(1);

    Outcome listing = shell.run("ls");
    assertThat(listing.lines().get(0)).endsWith(" OFFSETS");
    assertThat(listing.lines().get(1)).endsWith(" 0-2");
    assertThat(listing.err).hasLineCount(1);
    assertThat(shell.run("ls -J").json().toString()).contains("age_ms").doesNotContain("expires");
  }
}
