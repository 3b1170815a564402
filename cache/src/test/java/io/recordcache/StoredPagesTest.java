package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.stored.Inventory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.testkit.RecordSnapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Lookups from the pages in a directory. None is kept on the heap, so each is read from there. */
class StoredPagesTest extends OnSharedBroker {
  private final TopicPartition partition = kafka.topics().createPartition();

  @Test
  void lookupsBuildPagesThatOutlastARestartAndAReplayBuildsNone() {
    List<RecordSnapshot> log = write(6000);
    try (RecordCache cache = open().build()) {
      for (int time = 0; time < 3; time++) {
        assertThat(Caches.drain(cache.read(partition))).isEqualTo(log);
      }
    }
    assertThat(pagedOffsets()).isZero();
    buildPages(log);
    relay.resetCounters();

    // No batch fits this limit, so only pages can answer.
    for (boolean offline : new boolean[] {false, true}) {
      try (RecordCache cache = open().maxBatchBytes(1).offline(offline).build()) {
        cache.offsets(partition);
        eventually().ignoreExceptions().until(() -> cache.get(partition, 0).isPresent());
        assertGets(cache, log);
        assertThat(cache.stats().errors()).isZero();
      }
    }
    assertThat(downloaded()).isZero();
    try (RecordStorage storage = RecordStorage.readOnly(scratch)) {
      assertThat(Inventory.of(storage, storage.partitions().get(0)).orElseThrow().log())
          .isEqualTo(new OffsetRange(0, log.size()));
    }
  }

  @Test
  void invalidationErasesPagesAndDeletedRecordsFreeThem() throws IOException {
    List<RecordSnapshot> log = write(300);
    buildPages(log);
    assertThat(filesContain("customer-299")).isTrue();
    kafka.topics().deleteRecordsBefore(partition, 200);

    try (RecordCache cache = open().build()) {
      assertThat(cache.get(partition, 199)).isEmpty();
      assertGets(cache, log.subList(200, 300));
      eventually().until(() -> !isPaged(100));
      cache.invalidate(partition);
      assertThat(filesContain("customer-299")).isFalse();
    }
    assertThat(pagedOffsets()).isZero();
  }

  /** A cut is what a process leaves that is killed while it appends. */
  @Test
  @Tag("slow")
  void noFlippedByteOrCutInPagesGivesAWrongRecord() throws IOException {
    List<RecordSnapshot> log = write(20);
    buildPages(log);
    Map<Path, byte[]> sound = new TreeMap<>();
    for (Path file : files()) {
      sound.put(file, Files.readAllBytes(file));
    }
    Path pages =
        sound.keySet().stream()
            .filter(file -> file.toString().endsWith(".segment"))
            .max(Comparator.naturalOrder())
            .orElseThrow();
    byte[] bytes = sound.get(pages);

    for (int at = 0; at < bytes.length; at++) {
      byte[] flipped = bytes.clone();
      flipped[at] ^= (byte) (1 << at % 8);
      for (byte[] damaged :
          at % 16 == 0 ? List.of(flipped, Arrays.copyOf(bytes, at)) : List.of(flipped)) {
        Files.write(pages, damaged);
        try (RecordCache cache =
            trusting().storage(RecordStorage.readOnly(scratch)).offline(true).jmx(false).build()) {
          assertGets(cache, log);
        }
      }
    }
  }

  @Test
  void aProcessThatIsKilledWhileItWritesPagesLeavesNoWrongRecord() throws Exception {
    List<RecordSnapshot> log = write(20_000);
    try (RecordCache cache = open().build()) {
      cache.warm(partition, 0, log.size());
    }
    Process process =
        ForkedJvm.start(
            List.of("-Xmx64m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"),
            LooksUpAll.class,
            scratch.toString(),
            kafka.bootstrapServers(),
            partition.topic());
    try {
      // By then it has begun to encode with a symbol table.
      eventually().until(() -> pagedOffsets() >= 5000 || !process.isAlive());
      assertThat(process.isAlive()).isTrue();
    } finally {
      process.destroyForcibly().waitFor();
    }
    relay.resetCounters();

    for (boolean offline : new boolean[] {true, false}) {
      try (RecordCache cache = open().offline(offline).build()) {
        assertGets(cache, log);
        assertThat(cache.stats().errors()).isZero();
      }
    }
    assertThat(downloaded()).isZero();
  }

  /** Looks up one record after another, until it is killed or its parent has ended. */
  static final class LooksUpAll {
    public static void main(String[] arguments) {
      ProcessHandle parent = ProcessHandle.current().parent().orElseThrow();
      try (RecordCache cache =
          RecordCache.builder(Map.of("bootstrap.servers", arguments[1]))
              .storage(RecordStorage.onDisk(Path.of(arguments[0]), 64 << 20))
              .decodedBytes(0)
              .build()) {
        for (long offset = 0; parent.isAlive(); offset = (offset + 1) % 20_000) {
          assertThat(cache.get(new TopicPartition(arguments[2], 0), offset)).isPresent();
        }
      }
    }
  }

  private RecordCacheBuilder open() {
    return trusting().storage(RecordStorage.onDisk(scratch, 64 << 20)).decodedBytes(0);
  }

  /** Writes batches of 100 records. */
  private List<RecordSnapshot> write(int count) {
    Random random = new Random(1);
    Map<String, Object> settings =
        Map.of("compression.type", "zstd", "linger.ms", 60_000, "batch.size", 1 << 20);
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(settings)) {
      for (int n = 0; n < count; n++) {
        String value =
            "{\"customer\":\"customer-%d\",\"status\":\"shipped\",\"ids\":\"%s\"}"
                .formatted(n, random.longs(4).boxed().toList());
        var unused =
            producer.send(new ProducerRecord<>(partition.topic(), 0, null, value.getBytes(UTF_8)));
        if (n % 100 == 99) {
          producer.flush();
        }
      }
    }
    return kafka.records().read(partition, IsolationLevel.READ_COMMITTED);
  }

  private void buildPages(List<RecordSnapshot> log) {
    try (RecordCache cache = open().build()) {
      cache.warm(partition, 0, log.size());
      eventually()
          .until(
              () -> {
                assertGets(cache, log);
                return pagedOffsets() == log.size();
              });
    }
  }

  private void assertGets(RecordCache cache, List<RecordSnapshot> expected) {
    for (RecordSnapshot record : expected) {
      assertThat(cache.get(partition, record.offset()).map(RecordSnapshot::of)).contains(record);
    }
  }

  private long pagedOffsets() {
    try (RecordStorage storage = RecordStorage.readOnly(scratch)) {
      return storage.partitions().stream()
          .flatMap(key -> storage.list(key, Run.PAGES_FROM, Run.PAGES_FROM + 1_000_000).stream())
          .mapToLong(range -> range.to() - range.from())
          .sum();
    }
  }

  /** A run without notes only erases pages. */
  private boolean isPaged(long offset) {
    try (RecordStorage storage = RecordStorage.readOnly(scratch)) {
      PartitionKey key = storage.partitions().get(0);
      Run run = storage.load(key, storage.readState(key).generation(), Run.PAGES_FROM + offset, 1);
      return run != null && run.metadata().length > 0;
    }
  }

  /** Batches are compressed and the first pages are not, so this finds the text in pages. */
  private boolean filesContain(String text) throws IOException {
    for (Path file : files()) {
      if (!file.toString().endsWith(".lock")
          && new String(Files.readAllBytes(file), UTF_8).contains(text)) {
        return true;
      }
    }
    return false;
  }

  private List<Path> files() throws IOException {
    try (Stream<Path> files = Files.list(scratch)) {
      return files.toList();
    }
  }
}
