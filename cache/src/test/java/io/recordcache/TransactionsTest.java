package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Doors.Door;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Transactions;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Transactions read as a consumer reads them, whoever filled the cache and from wherever. */
class TransactionsTest {
  private final KafkaCluster kafka = KafkaCluster.shared();
  private final TopicPartition partition = kafka.topics().createPartition();
  @TempDir Path scratch;

  @ParameterizedTest
  @EnumSource(IsolationLevel.class)
  void commitAbortCommitReadsAlikeFromEveryOffset(IsolationLevel isolation) {
    writeCommitAbortCommit();
    Doors doors = new Doors(kafka, partition, isolation);
    assertThat(Caches.offsets(doors.expected()))
        .isEqualTo(isolation == READ_COMMITTED ? List.of(1L, 5L) : List.of(1L, 3L, 5L));

    doors.checkColdWarmAndReopened(scratch);
    for (long filledFrom = 1; filledFrom < 7; filledFrom++) {
      try (RecordCache cache = Caches.on(kafka.relay(), isolation).build()) {
        doors.check(cache, Door.CONSUMER, filledFrom, 7);
        for (long from = 6; from >= 1; from--) {
          doors.check(cache, from, 7);
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource(IsolationLevel.class)
  void whatOneIsolationLevelStoredServesTheOtherRightly(IsolationLevel filling) {
    writeCommitAbortCommit();
    IsolationLevel reading = filling == READ_COMMITTED ? READ_UNCOMMITTED : READ_COMMITTED;
    Doors filler = new Doors(kafka, partition, filling);
    Doors reader = new Doors(kafka, partition, reading);

    for (Door door : Door.values()) {
      Path directory = scratch.resolve(door.name());
      try (RecordCache cache = onDisk(filling, directory)) {
        filler.check(cache, door);
      }
      try (RecordCache cache = onDisk(reading, directory)) {
        reader.check(cache, door);
        if (filling == READ_COMMITTED) {
          assertThat(cache.stats().bytesFromBrokers()).isZero();
        }
        filler.check(cache, Door.CONSUMER);
        reader.check(cache, door);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anOpenTransactionThatIsCachedStaysHiddenUntilItCommits(boolean commit) {
    try (Transactions producer = kafka.records().transactions(partition);
        RecordCache cache = Caches.on(kafka.relay()).maxStaleness(Duration.ofDays(1)).build()) {
      kafka.records().write(partition, "before", 1);
      producer.write("key", "open");
      kafka.records().write(partition, "behind", 1);
      new Doors(kafka, partition, READ_UNCOMMITTED).check(cache, Door.CONSUMER);

      assertThat(cache.get(partition, 1)).isEmpty();
      assertThat(cache.get(partition, 2)).isEmpty();
      assertThat(values(Caches.drain(cache.read(partition)))).containsExactly("before-0");
      new Doors(kafka, partition, READ_COMMITTED).check(cache);

      if (commit) {
        producer.commit();
      } else {
        producer.abort();
      }

      assertThat(cache.get(partition, 2)).isPresent();
      assertThat(cache.get(partition, 1).isPresent()).isEqualTo(commit);
      new Doors(kafka, partition, READ_COMMITTED).check(cache);
    }
  }

  @Test
  void aStrayAbortMarkerDoesNotEndItsProducersNextTransaction() {
    try (Transactions producer = kafka.records().transactions(partition)) {
      producer.forceAbort().write("key", "first").write("key", "second").abort();
    }
    assertThat(kafka.topics().endOffset(partition)).isEqualTo(4);

    assertThat(checked(READ_COMMITTED)).isEmpty();
    assertThat(Caches.offsets(checked(READ_UNCOMMITTED))).containsExactly(1L, 2L);
  }

  @Test
  void aRecordBehindAnAbortedRunLongerThanAFetchArrives() {
    try (Transactions producer = kafka.records().transactions(partition)) {
      for (int i = 0; i < 24; i++) {
        producer.write("key", "x".repeat(100_000));
      }
      producer.abort().write("key", "committed").commit();
    }

    assertThat(values(checked(READ_COMMITTED))).containsExactly("committed");
  }

  @Test
  void markersThatCompactionOrphanedOrEmptiedAreSkipped() {
    kafka
        .topics()
        .configure(
            partition.topic(), Map.of("cleanup.policy", "compact", "delete.retention.ms", "0"));
    try (Transactions producer = kafka.records().transactions(partition)) {
      producer.write("a", "committed").commit().write("b", "aborted").abort();
      kafka.topics().compact(partition);
      assertThat(recordsInControlBatches()).containsExactly(1, 1);
      checkWithLongLivedEntries();

      Polls.patiently()
          .until(
              () -> {
                kafka.topics().compact(partition);
                return recordsInControlBatches().contains(0);
              });
      producer.write("c", "committed later").commit();
    }

    assertThat(values(checkWithLongLivedEntries()))
        .contains("committed", "committed later")
        .doesNotContain("aborted");
  }

  /** Entries live for half of delete.retention.ms, and must outlast the check. */
  private List<RecordSnapshot> checkWithLongLivedEntries() {
    kafka.topics().configure(partition.topic(), Map.of("delete.retention.ms", "3600000"));
    checked(READ_UNCOMMITTED);
    List<RecordSnapshot> committed = checked(READ_COMMITTED);
    kafka.topics().configure(partition.topic(), Map.of("delete.retention.ms", "0"));
    return committed;
  }

  /** The record count of each control batch in the broker's log. */
  private List<Integer> recordsInControlBatches() {
    ByteBuffer log = ByteBuffer.wrap(kafka.broker(0).logBytes(partition));
    List<Integer> counts = new ArrayList<>();
    for (int at = 0; at < log.limit(); at += 12 + log.getInt(at + 8)) {
      if ((log.getShort(at + 21) & 0x20) != 0) {
        counts.add(log.getInt(at + 57));
      }
    }
    return counts;
  }

  private List<RecordSnapshot> checked(IsolationLevel isolation) {
    Doors doors = new Doors(kafka, partition, isolation);
    doors.checkColdWarmAndReopened(scratch);
    return doors.expected();
  }

  /** Data at 1, 3 and 5, each followed by its marker. */
  private void writeCommitAbortCommit() {
    kafka.records().write(partition, "deleted", 1);
    kafka.topics().deleteRecordsBefore(partition, 1);
    try (Transactions producer = kafka.records().transactions(partition)) {
      producer.write("key", "first").commit();
      producer.write("key", "second").abort();
      producer.write("key", "third").commit();
    }
  }

  private RecordCache onDisk(IsolationLevel isolation, Path directory) {
    return Caches.on(kafka.relay(), isolation)
        .storage(RecordStorage.onDisk(directory, 64 << 20))
        .build();
  }

  private static List<String> values(List<RecordSnapshot> records) {
    return records.stream().map(RecordSnapshot::value).toList();
  }
}
