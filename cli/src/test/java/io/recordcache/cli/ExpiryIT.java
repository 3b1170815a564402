package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;

/** What is cached of a compacted topic expires, and the command says when. */
class ExpiryIT extends BrokerFixture {
  @Test
  void warmAndLsSayWhenACompactedTopicExpires() throws IOException {
    String topic = compacted("86400000");

    assertThat(run(topic, "warm").exits(0).err).contains(topic + " is compacted", "expires in 4m");
    assertThat(run(SMALL, "warm -p 0").exits(0).err).doesNotContain("expires");

    Outcome listing = shell.run("ls");
    assertThat(listing.lines().get(0)).matches(".* OFFSETS +EXPIRES");
    assertThat(listing.lines())
        .anyMatch(row -> row.matches(topic + " .* 0-2 +4m"))
        .anyMatch(row -> row.matches(SMALL + " .* 0-9 +never"));
    assertThat(listing.err).contains("--compacted-max-age");
    assertThat(stored(topic).get("expires_in_ms").asLong()).isBetween(200_000L, 300_000L);
    assertThat(stored(SMALL).has("expires_in_ms")).isFalse();
  }

  @Test
  void theAgeGivenToWarmHoldsForThatTopicUntilItIsPurged() {
    String topic = compacted("86400000");
    String other = compacted("86400000");

    assertThat(run(topic, "warm --compacted-max-age 6h").exits(0).err).contains("expires in 5h");
    assertThat(run(other, "warm").exits(0).err).contains("expires in 4m");
    assertThat(shell.run("ls -t {}", topic).lines().get(1)).endsWith(" 5h");
    assertThat(shell.run("ls --compacted-max-age 1h -t {}", topic).err).contains("in 59m");

    shell.run("purge -t {}", topic).exits(0);
    assertThat(run(topic, "warm").exits(0).err).contains("expires in 4m");
  }

  @Test
  void halfTheTombstonesLifeIsTheMost() {
    assertThat(run(compacted("7200000"), "warm --compacted-max-age 7d").exits(0).err)
        .contains("expires in 59m");
  }

  @Test
  void whatLsCallsExpiredIsDownloadedAgain() {
    String topic = compacted("86400000");
    run(topic, "warm --compacted-max-age 1ms").exits(0);
    Awaitility.await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> shell.run("ls").lines().get(1).endsWith(" expired"));

    for (String age : List.of("--compacted-max-age 1h", "")) {
      RELAY.resetCounters();
      assertThat(run(topic, "read " + age).lines()).hasSize(3);
      assertThat(RELAY.traffic().recordBytes() > 0).as(age).isEqualTo(age.isEmpty());
    }
  }

  private JsonNode stored(String topic) throws IOException {
    return shell.run("ls -J -t {}", topic).json().get("partitions").get(0);
  }

  private static String compacted(String deleteRetentionMs) {
    TopicPartition partition =
        CLUSTER
            .topics()
            .createPartition(
                Map.of("cleanup.policy", "compact", "delete.retention.ms", deleteRetentionMs));
    CLUSTER.records().write(partition, "v", 3);
    return partition.topic();
  }
}
