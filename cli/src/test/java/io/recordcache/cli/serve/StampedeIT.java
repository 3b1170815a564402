package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Many clients that replay one topic at the same time, counted on the wire. */
@Tag("slow")
class StampedeIT extends Served {
  private static final String DOWNLOADED = "recordcache_downloaded_bytes_total";

  /** One fetch of all the partitions takes two seconds on this link. */
  @Test
  void clientsThatStartTogetherBehindASlowLinkShareOneDownload() throws Exception {
    List<TopicPartition> partitions = topicOn(0, 12);
    Replayers.fill(partitions, 1_000_000, 2);
    long before = PROXY.metric(DOWNLOADED);
    RELAY.bandwidth(50_000_000);

    new Replayers(partitions).run(PROXY, 10, 2);
    long wire = RELAY.traffic().recordBytes();
    assertThat(wire).isBetween(24_000_000L, 26_400_000L);
    assertThat(PROXY.metric(DOWNLOADED) - before).isCloseTo(wire, withinPercentage(3));

    RELAY.resetCounters();
    new Replayers(partitions).run(PROXY, 10, 2);
    assertThat(RELAY.traffic().recordBytes()).isZero();
  }
}
