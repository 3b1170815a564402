package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.recordcache.RecordCache;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Records;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** {@code warm}, {@code ls}, {@code verify} and {@code purge}, and the directory's limit. */
class DirectoryIT extends BrokerFixture {
  private static final long PARTITION_BYTES = 1000L * VALUE_BYTES;

  @Test
  void warmFetchesOnlyWhatIsMissing() {
    Outcome first = run(LARGE, "warm -p 0,1");
    assertThat(first.lines()).isEmpty();
    assertThat(first.err).hasLineCount(1).contains("2000 offsets").doesNotContain("\r");

    RELAY.resetCounters();
    run(LARGE, "warm").exits(0);
    assertThat(RELAY.traffic().recordBytes()).isBetween(PARTITION_BYTES, PARTITION_BYTES * 3 / 2);

    RELAY.resetCounters();
    assertThat(run(LARGE, "warm").exits(0).err).contains("downloaded 0 B");
    assertThat(RELAY.traffic().recordBytes()).isZero();
    assertThat(run(LARGE, "read --offline -f %o\\n").lines()).hasSize(3000);
  }

  @Test
  void warmDrawsAProgressBarOnATerminal() {
    shell.terminal = true;

    assertThat(run(LARGE, "warm").exits(0).err).contains("\r[" + "#".repeat(30) + "] 100%");
  }

  @Test
  void warmTakesWhatRemainsOfAPartitionWhoseStartExpiresBeforeItsTurn() {
    // More partitions than are warmed at once.
    String topic = CLUSTER.topics().create(17);
    CLUSTER
        .records()
        .write(
            Map.of(),
            IntStream.range(0, 34)
                .mapToObj(n -> Records.of(new TopicPartition(topic, n % 17), null, "v" + n))
                .toList());
    shell.terminal = true;
    shell.atFirstOutput.set(
        () -> CLUSTER.topics().deleteRecordsBefore(new TopicPartition(topic, 16), 1));

    run(topic, "warm").exits(0);

    assertThat(run(topic, "read --offline").lines()).hasSize(33).doesNotContain("v16");
  }

  @Test
  void warmExits1IfTheRangeDoesNotFit() throws IOException {
    assertThat(run(LARGE, "warm -p 0 --max-size 512KiB").exits(1).err)
        .contains(LARGE + "-0 lacks ", "does not fit in 512.0 KiB");
    assertThat(directoryBytes()).isLessThanOrEqualTo(512 << 10);
  }

  @Test
  void warmStopsOnceItHasDownloadedMoreThanTheLimit() {
    Outcome outcome = run(LARGE, "warm --max-size 32K").exits(1);

    assertThat(outcome.err).contains(LARGE + "-0 lacks ", LARGE + "-2 lacks ", "does not fit");
    assertThat(RELAY.traffic().recordBytes()).isLessThan(PARTITION_BYTES);
  }

  @Test
  void warmExits1IfThePartitionsFitOnlyOneByOne() {
    assertThat(run(LARGE, "warm --max-size 2M").exits(1).err).contains("does not fit");
    run(LARGE, "warm --max-size 4M").exits(0);
  }

  @Test
  void theLimitStaysAsLastGivenAndLookingNeverShrinks() throws IOException {
    run(LARGE, "warm --max-size 1M").exits(1);
    assertThat(run(LARGE, "warm").exits(1).err).contains("does not fit in 1.0 MiB");

    // A program fills the directory beyond the limit that the command knows.
    try (RecordCache cache =
        RecordCache.builder(CLUSTER.clientConfig())
            .storage(RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30))
            .build()) {
      cache.partitions(LARGE).forEach(partition -> cache.warm(partition, 0, Long.MAX_VALUE));
    }
    run(SMALL, "get -p 0 -o 0").exits(0);
    run(LARGE, "get -p 0 -o 0 --offline --max-size 64K").exits(0);
    shell.run("ls").exits(0);
    shell.run("verify").exits(0);
    assertThat(run(LARGE, "read --offline -f %o\\n").lines()).hasSize(3000);

    run(SMALL, "get -p 0 -o 0 --max-size 1M").exits(0);
    assertThat(directoryBytes()).isLessThanOrEqualTo(1 << 20);
  }

  @Test
  void lsShowsRangesCoverageSizeAndAge() throws IOException {
    long before = System.currentTimeMillis();
    run(LARGE, "warm -p 0").exits(0);
    run(LARGE, "warm -p 2 -o -100").exits(0);
    run(SMALL, "warm -p 1").exits(0);

    List<String> table = shell.run("ls -t {}", LARGE).lines();
    assertThat(table).hasSize(3);
    assertThat(table.get(0)).matches("TOPIC +PARTITION +COVERAGE +SIZE +AGE +OFFSETS");
    assertThat(table.get(1))
        .matches(LARGE + " +0 +\\[#{20}] 100% +9\\d\\d\\.\\d KiB +\\d+s +0-999");
    assertThat(table.get(2)).matches(LARGE + " +2 +\\[\\.{17}[.+]##] +1\\d% .* [89]\\d\\d-999");

    assertThat(shell.run("ls -J").json().get("partitions")).hasSize(3);
    JsonNode whole = shell.run("ls -J -t {} -p 0", LARGE).json().get("partitions").get(0);
    assertThat(whole.get("topic_id").asText())
        .isEqualTo(CLUSTER.topics().describe(LARGE).topicId().toString());
    assertThat(whole.get("log_end").asLong()).isEqualTo(1000);
    assertThat(whole.get("cached_offsets").asLong()).isEqualTo(1000);
    assertThat(whole.get("size_bytes").asLong())
        .isEqualTo(CLUSTER.broker(0).logBytes(new TopicPartition(LARGE, 0)).length);
    assertThat(whole.get("age_ms").asLong()).isBetween(1L, System.currentTimeMillis() - before);
    assertThat(whole.get("ranges").findValuesAsText("to")).containsExactly("1000");
  }

  @Test
  void verifyFindsAFlippedBitThatReadThenNeverServes() throws IOException {
    byte[] records = run(LARGE, "read -p 0").exits(0).out;
    assertThat(shell.run("verify").exits(0).err).contains("no damage");

    Path segment = files().stream().max(Comparator.comparingLong(f -> f.toFile().length())).get();
    byte[] bytes = Files.readAllBytes(segment);
    bytes[bytes.length / 2] ^= 1;
    Files.write(segment, bytes);

    assertThat(shell.run("verify").exits(1).text())
        .hasLineCount(1)
        .contains(segment.getFileName().toString(), LARGE + "-0, offsets ");
    assertThat(run(LARGE, "read -p 0").exits(0).out).isEqualTo(records);
  }

  @Test
  void purgeForgetsATopicOrEverythingAndNothingElse() throws IOException {
    run(LARGE, "warm").exits(0);
    run(SMALL, "warm").exits(0);
    Path notes = Files.writeString(shell.cacheDirectory().resolve("notes.txt"), "mine");

    assertThat(shell.run("purge -t {}", SMALL).exits(0).err).contains("forgot 2 partitions");
    assertThat(shell.run("ls -J").json().findValuesAsText("topic")).containsOnly(LARGE);
    run(SMALL, "read --offline").failsWith(SMALL);

    shell.run("purge").exits(0);
    assertThat(shell.run("ls").lines()).isEmpty();
    assertThat(directoryBytes()).isLessThan(10_000);
    assertThat(notes).hasContent("mine");
  }

  /** The batches are compressed and a topic's first pages are not, so only pages show the text. */
  @Test
  void purgeErasesThePagesThatLookupsHaveBuilt() throws IOException {
    TopicPartition secret = CLUSTER.topics().createPartition();
    CLUSTER
        .records()
        .write(
            Map.of("compression.type", "gzip", "linger.ms", 1000),
            IntStream.range(0, 100)
                .mapToObj(n -> Records.of(secret, null, "a-secret " + UUID.randomUUID()))
                .toList());
    run(LARGE, "warm").exits(0);
    run(secret.topic(), "warm").exits(0);
    assertThat(holds(shell.cacheDirectory(), "a-secret")).isFalse();
    try (RecordCache cache =
        RecordCache.builder(RELAY.clientConfig())
            .storage(RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30))
            .build()) {
      await()
          .atMost(Duration.ofSeconds(30))
          .until(
              () -> cache.get(secret, 50).isPresent() && holds(shell.cacheDirectory(), "a-secret"));
    }

    shell.run("purge -t {}", secret.topic()).exits(0);

    assertThat(holds(shell.cacheDirectory(), "a-secret")).isFalse();
    assertThat(run(LARGE, "read --offline -f %o\\n").lines()).hasSize(3000);
  }

  @Test
  void whatOnlyReadsUsesADirectoryThatIsHeld() throws IOException {
    run(SMALL, "warm -p 0").exits(0);
    try (RecordStorage held = RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30)) {
      long bytes = directoryBytes();
      RELAY.resetCounters();

      assertThat(shell.run("ls").lines()).hasSize(2);
      assertThat(shell.run("verify").exits(0).err).contains("no damage");
      assertThat(run(SMALL, "read --offline -p 0").lines()).hasSize(10);
      assertThat(run(SMALL, "read -p 0").lines()).hasSize(10);
      assertThat(run(SMALL, "get -p 0 -o 7").lines()).containsExactly("0.7");
      assertThat(RELAY.traffic().recordBytes()).isZero();

      assertThat(run(SMALL, "read").lines()).hasSize(20);
      assertThat(held.partitions()).hasSize(1);
      assertThat(directoryBytes()).isEqualTo(bytes);
    }
  }

  @Test
  void whatNeedsTheDirectoryFailsWhileItIsHeld() {
    run(SMALL, "warm").exits(0);
    String directory = shell.cacheDirectory().toString();

    try (RecordStorage held = RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30)) {
      run(SMALL, "warm").failsWith(directory);
      shell.run("purge").failsWith(directory);
      assertThat(held.partitions()).hasSize(2);
    }
  }

  private List<Path> files() throws IOException {
    try (Stream<Path> files = Files.list(shell.cacheDirectory())) {
      return files.toList();
    }
  }

  private long directoryBytes() throws IOException {
    return files().stream().mapToLong(file -> file.toFile().length()).sum();
  }
}
