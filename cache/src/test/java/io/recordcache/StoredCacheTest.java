package io.recordcache;

import static io.recordcache.Caches.drain;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The notes that a cache keeps with runs and partitions are part of the stored format. The fixtures
 * stand for directories that users have, and are never regenerated or edited.
 *
 * <p>Their text files hold what a {@code KafkaConsumer} read. Partition 0 of {@code plain} has
 * batches in each codec and starts inside the first; its other two were never read. {@code
 * transactions} has two producers' interleaved commits and aborts, and ends with an open
 * transaction. Its partition 0 was cached under both isolation levels, and its partition 1 under
 * read_uncommitted.
 *
 * <p>{@code release-0.1.0} was filled by {@code warm}, through that release's jars, from a Kafka
 * 4.4.0 broker. Half of each log was written and cached, then the broker was restarted, which began
 * a new leader epoch, and then the rest was. Four caches in turn had the directory, one for each
 * half and isolation level. Its transactions are compressed, in four codecs.
 *
 * <p>{@code release-0.2.0} was filled by {@code read}, through that release's jars, from a Kafka
 * 4.4.0 broker. It also has the compacted topic of {@link StoredTableTest}.
 */
@ParameterizedClass
@ValueSource(strings = {"cache-1", "release-0.1.0", "release-0.2.0"})
class StoredCacheTest {
  private static final TopicPartition PLAIN = new TopicPartition("plain", 0);
  private static final TopicPartition DECIDED = new TopicPartition("transactions", 0);
  private static final TopicPartition UNDECIDED = new TopicPartition("transactions", 1);

  private final Path fixture;

  @TempDir Path directory;

  StoredCacheTest(String name) {
    fixture = Path.of("src/test/fixtures", name);
  }

  @BeforeEach
  void copyFixture() throws IOException {
    for (File file : fixture.resolve("directory").toFile().listFiles()) {
      Files.copy(file.toPath(), directory.resolve(file.getName()));
    }
  }

  @Test
  void everyRecordIsReadUncommitted() throws IOException {
    try (RecordCache cache = open(READ_UNCOMMITTED)) {
      assertThat(describe(cache, PLAIN, DECIDED, UNDECIDED))
          .isEqualTo(Files.readAllLines(fixture.resolve("read_uncommitted.txt")));
      assertThat(cache.partitions("plain")).hasSize(3);
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void storedVerdictsHideAbortedRecords() throws IOException {
    try (RecordCache cache = open(READ_COMMITTED)) {
      assertThat(describe(cache, PLAIN, DECIDED))
          .isEqualTo(Files.readAllLines(fixture.resolve("read_committed.txt")));
    }
  }

  @Test
  void batchesWithoutVerdictsAreNotReadCommitted() {
    try (RecordCache cache = open(READ_COMMITTED)) {
      assertThatThrownBy(() -> drain(cache.read(UNDECIDED)))
          .isInstanceOf(NotCachedException.class)
          .hasMessageContainingAll(UNDECIDED.toString(), "isolation.level");
    }
  }

  private RecordCache open(IsolationLevel isolation) {
    return RecordCache.builder(Caches.isolation(isolation))
        .storage(RecordStorage.onDisk(directory, 1 << 20))
        .offline(true)
        .build();
  }

  static List<String> describe(RecordCache cache, TopicPartition... partitions) {
    List<String> lines = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      lines.add(partition + " " + cache.offsets(partition));
      drain(cache.read(partition)).forEach(record -> lines.add(line(record)));
    }
    return lines;
  }

  static String line(RecordSnapshot record) {
    return "  %d at %d epoch %d: %s = %s %s"
        .formatted(
            record.offset(),
            record.timestamp(),
            record.leaderEpoch().orElseThrow(),
            record.key(),
            record.value(),
            record.headers().stream().map(each -> each.key() + ":" + each.value()).toList());
  }
}
