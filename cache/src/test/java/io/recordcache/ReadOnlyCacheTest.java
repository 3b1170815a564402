package io.recordcache;

import static io.recordcache.Caches.drain;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Transactions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Caches over a directory that another cache has open. The owner's traffic passes no relay. */
class ReadOnlyCacheTest extends OnSharedBroker {
  private TopicPartition partition;
  private RecordCache owner;

  @BeforeEach
  void openOwner() {
    partition = kafka.topics().createPartition();
    kafka.records().writeSingly(partition, "old", 5);
    owner =
        RecordCache.builder(kafka.clientConfig())
            .maxStaleness(Duration.ZERO)
            .storage(RecordStorage.onDisk(scratch, 64 << 20))
            .build();
  }

  @AfterEach
  void closeOwner() {
    owner.close();
  }

  @Test
  void onlineItServesWhatTheOwnerHasAndGetsLaterAndDownloadsTheRest() {
    try (RecordCache reader = online(RecordStorage.readOnly(scratch))) {
      assertThat(downloadedBy(() -> assertReadsAll(reader))).isPositive();

      owner.warm(partition, 0, 5);
      eventually().until(() -> downloadedBy(() -> assertReadsAll(reader)) == 0);

      try (Transactions producer = kafka.records().transactions(partition)) {
        producer.write("key", "aborted").abort().write("key", "committed").commit();
      }
      assertReadsAll(reader);
      assertReadsAll(owner);
      eventually().until(() -> downloadedBy(() -> assertReadsAll(reader)) == 0);
      assertThat(reader.stats().errors()).isZero();
    }
  }

  @Test
  void aSeededCacheKeepsItsOwnDownloadsUntilTheOwnerInvalidates() {
    owner.warm(partition, 0, 5);
    try (RecordCache replica = online(seeded())) {
      assertThat(downloadedBy(() -> assertReadsAll(replica))).isZero();
      kafka.records().writeSingly(partition, "new", 5);
      assertThat(downloadedBy(() -> assertReadsAll(replica))).isPositive();
      assertThat(downloadedBy(() -> assertReadsAll(replica))).isZero();
      assertThat(downloadedBy(() -> replica.get(partition, 2))).isZero();

      owner.invalidate(partition);

      eventually().until(() -> downloadedBy(() -> replica.get(partition, 2)) > 0);
      eventually().until(() -> downloadedBy(() -> assertReadsAll(replica)) == 0);
      assertThat(replica.stats().errors()).isZero();
    }
  }

  @Test
  void aSeedThatIsOutOfDateServesNothingThatTheLogHasLost() {
    owner.warm(partition, 0, 5);
    kafka.topics().recreate(partition.topic());
    kafka.records().writeSingly(partition, "new", 3);
    try (RecordCache replica = online(seeded())) {
      assertReadsAll(replica);
      assertThat(replica.stats().errors()).isZero();
    }
  }

  @Test
  void invalidatingAReaderLeavesTheOwnerItsData() {
    owner.warm(partition, 0, 5);
    long ownersDownloads = owner.stats().bytesFromBrokers();
    try (RecordCache reader = online(RecordStorage.readOnly(scratch))) {
      assertThat(downloadedBy(() -> assertReadsAll(reader))).isZero();
      reader.invalidate(partition);
      assertThat(downloadedBy(() -> assertReadsAll(reader))).isPositive();
    }
    assertReadsAll(owner);
    assertThat(owner.stats().bytesFromBrokers()).isEqualTo(ownersDownloads);
  }

  @Test
  void offlineItFollowsTheOwnerAndAnOpenReaderNeverJoinsTwoLogs() {
    try (RecordCache offline =
        RecordCache.builder(Map.of())
            .storage(RecordStorage.readOnly(scratch))
            .offline(true)
            .build()) {
      assertThatThrownBy(() -> offline.get(partition, 0)).isInstanceOf(NotCachedException.class);
      owner.warm(partition, 0, 5);
      awaitReadsAll(offline);
      kafka.records().writeSingly(partition, "more", 2);
      owner.warm(partition, 5, 7);
      awaitReadsAll(offline);

      try (RecordReader open = offline.read(partition)) {
        assertThat(open.next()).isTrue();
        assertThat(offline.get(partition, 1).orElseThrow().value())
            .asString(UTF_8)
            .isEqualTo("old-1");

        kafka.topics().recreate(partition.topic());
        kafka.records().writeSingly(partition, "new", 9);
        assertReadsAll(owner);
        awaitReadsAll(offline);

        assertThat(offline.get(partition, 1).orElseThrow().value())
            .asString(UTF_8)
            .isEqualTo("new-1");
        assertThatThrownBy(open::next).isInstanceOf(NotCachedException.class);
      }

      owner.invalidate(partition);
      eventually()
          .untilAsserted(
              () ->
                  assertThatThrownBy(() -> offline.get(partition, 1))
                      .isInstanceOf(NotCachedException.class));
    }
  }

  private RecordStorage seeded() {
    return RecordStorage.tiered(RecordStorage.inMemory(16 << 20), RecordStorage.readOnly(scratch));
  }

  private RecordCache online(RecordStorage storage) {
    return Caches.on(relay).maxStaleness(Duration.ZERO).storage(storage).build();
  }

  private void assertReadsAll(RecordCache cache) {
    assertThat(drain(cache.read(partition)))
        .isEqualTo(kafka.records().read(partition, READ_COMMITTED));
  }

  private void awaitReadsAll(RecordCache offline) {
    List<RecordSnapshot> expected = kafka.records().read(partition, READ_COMMITTED);
    eventually()
        .ignoreException(NotCachedException.class)
        .until(() -> drain(offline.read(partition)).equals(expected));
  }
}
