package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The options that say what is cached, and for how long. */
@Tag("slow")
class CacheOptionsIT extends Served {
  private static final Duration AGE = Duration.ofMillis(300);

  /** A fetch of a new topic with two records of one key. */
  private static FetchRequestData topic(String prefix, String cleanupPolicy) {
    NewTopic topic =
        new NewTopic(Topics.uniqueName(prefix), Map.of(0, List.of(0)))
            .configs(Map.of("cleanup.policy", cleanupPolicy));
    TopicPartition partition = new TopicPartition(CLUSTER.topics().create(topic), 0);
    CLUSTER.records().write(partition, "old", 1);
    CLUSTER.records().write(partition, "new", 1);
    return RawClient.fetch(partition, CLUSTER.topics().describe(topic.name()).topicId(), 0);
  }

  private static boolean downloads(ProxyProcess proxy, FetchRequestData fetch) {
    String downloaded = "recordcache_downloaded_bytes_total";
    long before = proxy.metric(downloaded);
    try (RawClient client = new RawClient(proxy.port(0))) {
      assertThat(FetchResponse.recordsSize(client.fetchOne(fetch, 13))).isPositive();
    }
    return proxy.metric(downloaded) > before;
  }

  @Test
  void topicsAndCompactedMaxAgeDecideWhatIsDownloadedAgain() {
    FetchRequestData plain = topic("listed", "delete");
    FetchRequestData compacted = topic("listed", "compact");
    FetchRequestData unlisted = topic("other", "delete");

    try (ProxyProcess proxy =
        ProxyProcess.builder(CLUSTER.bootstrapServers())
            .arguments("--topics", "listed.*", "--compacted-max-age", AGE.toMillis() + "ms")
            .start()) {
      assertThat(List.of(plain, unlisted, compacted)).allMatch(each -> downloads(proxy, each));

      // Its first record is downloaded for a check. The others were fetched before it.
      await().until(() -> downloads(proxy, compacted));

      assertThat(downloads(proxy, plain)).isFalse();
      assertThat(downloads(proxy, unlisted)).isTrue();
    }
  }

  @Test
  void maxAgeEndsTheBatchesOfAnyTopic() {
    FetchRequestData plain = topic("plain", "delete");

    try (ProxyProcess proxy =
        ProxyProcess.builder(CLUSTER.bootstrapServers())
            .arguments("--max-age", AGE.toMillis() + "ms")
            .start()) {
      assertThat(List.of(PROXY, proxy)).allMatch(each -> downloads(each, plain));

      await().until(() -> downloads(proxy, plain));

      assertThat(downloads(PROXY, plain)).isFalse();
    }
  }
}
