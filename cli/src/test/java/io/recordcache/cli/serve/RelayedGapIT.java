package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Records;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Records that the proxy only relays hide no gap from a reader that it has served unchecked. */
@Tag("slow")
class RelayedGapIT extends Served {
  private static final String KEY = "deleted";

  /** Too much is new to catch up, and no cached key repeats, so nothing can be checked first. */
  @Test
  void theReaderIsToldAndItsNextTryIsRight() {
    TopicPartition partition = topicOn(0, 1).get(0);
    Uuid id = CLUSTER.topics().describe(partition.topic()).topicId();
    write(partition, "1");
    CLUSTER.records().writeKilobytes(partition, "cached", 200);
    try (RawClient client = connect()) {
      assertThat(readOn(client, RawClient.fetch(partition, id, 0), partition))
          .isEqualTo(Errors.NONE);
    }
    Instant unwatched = Instant.now().plus(MAX_STALENESS.multipliedBy(3));
    CLUSTER.records().writeKilobytes(partition, "later", 3000);
    write(partition, null);
    CLUSTER
        .topics()
        .configure(
            partition.topic(), Map.of("cleanup.policy", "compact", "delete.retention.ms", "100"));
    CLUSTER.topics().compactAway(partition, KEY);
    CLUSTER.topics().configure(partition.topic(), Map.of("cleanup.policy", "delete"));
    await().until(() -> Instant.now().isAfter(unwatched));

    try (RawClient client = connect()) {
      FetchRequestData request = RawClient.fetch(partition, id, 0).setMaxBytes(1);
      assertThat(firstOffset(client.fetchOne(request, 12))).isZero();

      wanted(request).setFetchOffset(1);
      request.setMaxBytes(1 << 20).setReplicaId(FetchRequest.DEBUGGING_CONSUMER_ID);
      assertThat(readOn(client, request, partition)).isEqualTo(Errors.POLICY_VIOLATION);

      request = RawClient.fetch(partition, id, 0);
      assertThat(firstOffset(client.fetchOne(request, 12))).isOne();
      assertThat(readOn(client, request, partition)).isEqualTo(Errors.NONE);
    }
  }

  private static void write(TopicPartition partition, String value) {
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, KEY, value)));
  }

  private static RawClient connect() {
    RawClient client = new RawClient(PROXY.port(0));
    client.send(new MetadataRequestData(), 12);
    client.receive(MetadataResponseData.class);
    return client;
  }

  /** Fetches up to the log's end or the first error. */
  private static Errors readOn(
      RawClient client, FetchRequestData request, TopicPartition partition) {
    long end = CLUSTER.topics().endOffset(partition);
    while (wanted(request).fetchOffset() < end) {
      FetchResponseData.PartitionData answer = client.fetchOne(request, 12);
      if (answer.errorCode() != 0) {
        return Errors.forCode(answer.errorCode());
      }
      FetchResponse.recordsOrFail(answer)
          .batches()
          .forEach(batch -> wanted(request).setFetchOffset(batch.nextOffset()));
    }
    return Errors.NONE;
  }

  private static FetchRequestData.FetchPartition wanted(FetchRequestData request) {
    return request.topics().get(0).partitions().get(0);
  }

  private static long firstOffset(FetchResponseData.PartitionData answer) {
    return FetchResponse.recordsOrFail(answer).records().iterator().next().offset();
  }
}
