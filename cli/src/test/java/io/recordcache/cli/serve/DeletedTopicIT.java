package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.Test;

/** A topic that is deleted while a client of the proxy reads it. */
class DeletedTopicIT extends Served {
  @Test
  void itsRecordsLeaveTheFilesAndOthersStay() throws IOException {
    List<TopicPartition> deleted = topicOn(0, 2);
    List<TopicPartition> kept = topicOn(0, 1);
    deleted.forEach(partition -> CLUSTER.records().write(partition, "of-a-deleted-topic", 5));
    CLUSTER.records().write(kept.get(0), "of-a-kept-topic", 5);
    Reading.all(CLUSTER, through(PROXY), kept);
    try (Reading reading = new Reading(CLUSTER, through(PROXY))) {
      reading.consumer.assign(deleted);
      reading.toEnd(deleted);
      await().atMost(Reading.LIMIT).until(() -> filesHold("of-a-deleted-topic"));
      await().atMost(Reading.LIMIT).until(() -> filesHold("of-a-kept-topic"));

      CLUSTER.topics().delete(deleted.get(0).topic());

      await()
          .pollInSameThread()
          .atMost(Reading.LIMIT)
          .until(
              () -> {
                reading.poll();
                return !filesHold("of-a-deleted-topic");
              });
    }
    assertThat(filesHold("of-a-kept-topic")).isTrue();
  }

  @Test
  void oneRefusedFetchByNameIsEnough() {
    TopicPartition partition = topicOn(0, 1).get(0);
    CLUSTER.records().write(partition, "fetched-by-name", 5);
    FetchRequestData fetch = RawClient.fetch(partition, Uuid.ZERO_UUID, 0);
    try (RawClient client = new RawClient(PROXY.port(0))) {
      assertThat(FetchResponse.recordsSize(client.fetchOne(fetch, 12))).isPositive();
      await().atMost(Reading.LIMIT).until(() -> filesHold("fetched-by-name"));

      CLUSTER.topics().delete(partition.topic());
      await().atMost(Reading.LIMIT).until(() -> client.fetchOne(fetch, 12).errorCode() != 0);
    }
    await().atMost(Reading.LIMIT).until(() -> !filesHold("fetched-by-name"));
  }

  private static boolean filesHold(String text) throws IOException {
    for (File file :
        PROXY.directory().toFile().listFiles((dir, name) -> name.endsWith(".segment"))) {
      try {
        if (Files.readString(file.toPath(), ISO_8859_1).contains(text)) {
          return true;
        }
      } catch (NoSuchFileException deleted) {
        // Its records went with it.
      }
    }
    return false;
  }
}
