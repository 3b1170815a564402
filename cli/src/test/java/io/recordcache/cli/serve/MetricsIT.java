package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** What an operator can tell from {@code /metrics} alone. */
class MetricsIT extends Served {
  @Test
  void aSecondReadingIsServedAndTimedAsHitsUnderItsTopic() {
    List<TopicPartition> partitions = topicOn(0, 1);
    fill(partitions, 100);
    String topic = "topic=\"" + partitions.get(0).topic() + "\"}";
    String hits = "recordcache_proxy_fetch_seconds_count{result=\"hit\"}";
    String misses = "recordcache_proxy_fetch_seconds_bucket{result=\"miss\",le=\"+Inf\"}";
    long missesBefore = PROXY.metric(misses);

    Reading.all(CLUSTER, through(PROXY), partitions);
    assertThat(PROXY.metric(misses)).isGreaterThan(missesBefore);
    assertThat(
            PROXY.metric(
                "recordcache_misses_total{cache=\"proxy\",reason=\"never_stored\"," + topic))
        .isPositive();

    long hitsBefore = PROXY.metric(hits);
    Reading.all(CLUSTER, through(PROXY), partitions);
    assertThat(PROXY.metric(hits)).isGreaterThan(hitsBefore);
    for (String bytes : List.of("served", "downloaded")) {
      assertThat(PROXY.metric("recordcache_" + bytes + "_bytes_total{cache=\"proxy\"," + topic))
          .isBetween(100_000L, 110_000L);
    }
  }
}
