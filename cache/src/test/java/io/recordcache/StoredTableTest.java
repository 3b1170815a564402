package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A compacted topic and its table's index, as release 0.2.0 stored them. Partition 0 had been
 * cleaned once, and each partition has a tombstone. {@code compacted.txt} holds what a {@code
 * KafkaConsumer} read.
 */
class StoredTableTest {
  private static final Path FIXTURE = Path.of("src/test/fixtures/release-0.2.0");
  private static final String TOPIC = "compacted";

  @TempDir Path directory;

  @Test
  void everyRecordIsRead() throws IOException {
    try (RecordCache cache = openFiles(".*")) {
      assertThat(
              StoredCacheTest.describe(
                  cache, new TopicPartition(TOPIC, 0), new TopicPartition(TOPIC, 1)))
          .isEqualTo(Files.readAllLines(FIXTURE.resolve("compacted.txt")));
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void everyKeyHasItsLatestValue() throws IOException {
    try (RecordCache cache = openFiles(".*")) {
      RecordTable<String, String> table = TableChecks.of(cache, TOPIC);
      assertThat(table.getAll(List.of("a", "b", "c", "d", "e", "x", "y")))
          .extracting(record -> record.key() + "=" + record.value())
          .containsExactly("a=2", "c=2", "d=1", "e=1", "x=2");
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void theIndexIsResumedWithNoBatchesToRebuildItFrom() throws IOException {
    try (RecordCache cache = openFiles(".*\\.(manifest|index)")) {
      assertThat(cache.table(TOPIC).size()).isEqualTo(6); // With the testkit's filler.
    }
  }

  private RecordCache openFiles(String names) throws IOException {
    for (File file : FIXTURE.resolve("directory").toFile().listFiles()) {
      if (file.getName().matches(names)) {
        Files.copy(file.toPath(), directory.resolve(file.getName()));
      }
    }
    return RecordCache.builder(Map.of())
        .storage(RecordStorage.onDisk(directory, 1 << 20))
        .offline(true)
        .build();
  }
}
