package io.recordcache.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Topics;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A topic of which one partition has no leader. One outage serves all, since it takes seconds. */
@Tag("slow")
class LeaderlessIT {
  private static final KafkaCluster CLUSTER = ThreeBrokers.CLUSTER;
  private static final String IMPATIENT = " -X default.api.timeout.ms=5000";

  @TempDir Path homes;

  @Test
  void theOtherPartitionsArePrintedFirstAndAFollowerOutlastsTheOutage() throws Exception {
    Map<Integer, List<Integer>> replicas = Map.of(0, List.of(0), 1, List.of(2), 2, List.of(1));
    String topic = CLUSTER.topics().create(new NewTopic(Topics.uniqueName("cli"), replicas));
    for (int n = 0; n < 3; n++) {
      CLUSTER.records().write(new TopicPartition(topic, n), "p" + n, 1);
    }
    String on = " -t " + topic + " -b " + CLUSTER.broker(0).address();
    Shell patient = logIn();
    Shell following = logIn();
    CompletableFuture<Outcome> read;
    CompletableFuture<Outcome> follower;

    CLUSTER.broker(2).stop();
    try {
      read = patient.start("read -X default.api.timeout.ms=180000" + on);
      follower = following.start("read --follow -c 3" + IMPATIENT + on);
      List<CompletableFuture<Outcome>> failing = new ArrayList<>();
      for (String options :
          List.of("", "-o -1", "-o s@0", "--to 5 -o e@now", "--last 1", "--merge", "--reverse")) {
        failing.add(logIn().start("read " + options + IMPATIENT + on));
      }
      Shell warming = logIn();
      var warm = warming.start("warm" + IMPATIENT + on);

      patient.awaitLines("p0-0", "p2-0");
      for (CompletableFuture<Outcome> each : failing) {
        Outcome outcome = each.get(1, TimeUnit.MINUTES).exits(2);
        assertThat(outcome.text().lines()).containsExactlyInAnyOrder("p0-0", "p2-0");
        assertThat(outcome.err).hasLineCount(1).contains(topic + "-1");
      }
      assertThat(warm.get(1, TimeUnit.MINUTES).exits(2).err).contains(topic + "-1");
      assertThat(warming.run("read --offline -p 0,2" + on).lines()).containsExactly("p0-0", "p2-0");
      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(
              () ->
                  assertThat(following.err.toString(UTF_8)).contains(topic + "-1", "still trying"));
    } finally {
      CLUSTER.startAll();
    }

    for (CompletableFuture<Outcome> each : List.of(read, follower)) {
      assertThat(each.get(2, TimeUnit.MINUTES).lines()).hasSize(3).endsWith("p1-0");
    }
  }

  private Shell logIn() throws Exception {
    return new Shell(Files.createTempDirectory(homes, "user"));
  }
}
