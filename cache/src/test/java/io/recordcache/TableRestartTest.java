package io.recordcache;

import static io.recordcache.TableChecks.COMPACTED;
import static io.recordcache.TableChecks.assertAsConsumed;
import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.IndexContent;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Transactions;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A table's index is saved with a disk storage, and resumed only where that is safe. */
class TableRestartTest extends OnSharedBroker {
  private static final long DISK_BYTES = 16 << 20;

  /** It serves no stored batch, so a table that is built anew downloads the whole topic. */
  private RecordCacheBuilder onDisk() {
    return trusting()
        .compactedMaxAge(Duration.ZERO)
        .storage(RecordStorage.onDisk(scratch, DISK_BYTES));
  }

  private RecordCache offline() {
    return onDisk().offline(true).build();
  }

  private void build(String topic) {
    try (RecordCache cache = onDisk().build()) {
      resultOf(cache.table(topic).ready());
    }
  }

  private List<Path> indexFiles() throws IOException {
    try (Stream<Path> files = Files.list(scratch)) {
      return files.filter(file -> file.toString().endsWith(".index")).toList();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"disk", "tiered", "read-only"})
  void aRestartDownloadsOnlyWhatIsNew(String kind) {
    String topic = kafka.topics().create(2, COMPACTED); // One partition stays empty.
    TopicPartition partition = new TopicPartition(topic, 1);
    kafka.records().write(partition, "old", 500);
    kafka.records().write(partition, "value", 500);
    kafka.topics().compact(partition);
    build(topic);
    write(kafka, partition, "key-1=new", "key-2");

    Supplier<RecordStorage> storage =
        () ->
            switch (kind) {
              case "disk" -> RecordStorage.onDisk(scratch, DISK_BYTES);
              case "tiered" ->
                  RecordStorage.tiered(
                      RecordStorage.inMemory(1 << 20), RecordStorage.onDisk(scratch, DISK_BYTES));
              default ->
                  RecordStorage.tiered(
                      RecordStorage.inMemory(1 << 20), RecordStorage.readOnly(scratch));
            };
    try (RecordCache cache =
        trusting().compactedMaxAge(Duration.ZERO).storage(storage.get()).build()) {
      assertThat(downloadedBy(() -> assertThat(cache.table(topic).size()).isEqualTo(500)))
          .as("for the index")
          .isBetween(1L, 300L);
      assertThat(cache.stats().errors()).isZero();
    }
    try (RecordCache cache = trusting().storage(storage.get()).build()) {
      assertThat(downloadedBy(() -> assertAsConsumed(kafka, cache, topic, "key-2")))
          .as("for the values")
          .isLessThan(300);
      assertThat(cache.stats().errors()).isZero();
    }
  }

  @Test
  void maxAgeEndsTheValuesButNotTheIndex() {
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    write(kafka, partition, "key=value");
    build(partition.topic());
    try (RecordCache cache =
        onDisk().compactedMaxAge(Duration.ofHours(1)).maxAge(Duration.ZERO).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThat(downloadedBy(table::size)).isZero();
      assertThat(downloadedBy(() -> value(table, "key"))).isPositive();
    }
  }

  @Test
  void aTombstoneThatCameAndWentLeavesItsKeyDeleted() {
    TopicPartition partition =
        kafka
            .topics()
            .createPartition(Map.of("cleanup.policy", "compact", "delete.retention.ms", "50"));
    write(kafka, partition, "kept=1", "gone=1");
    build(partition.topic());

    TableChecks.deleteWithoutTrace(kafka, partition, "gone");
    try (RecordCache cache = onDisk().build()) {
      assertAsConsumed(kafka, cache, partition.topic(), "gone");
    }
  }

  @Test
  void aRecreatedTopicIsBuiltAnewAndItsOldIndexGoes() throws IOException {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "old=1", "both=1");
    build(partition.topic());
    List<Path> old = indexFiles();

    kafka.topics().recreate(partition.topic());
    write(kafka, partition, "both=2", "new=2", "more=2");
    try (RecordCache cache = onDisk().build()) {
      assertAsConsumed(kafka, cache, partition.topic(), "old");
    }
    assertThat(indexFiles()).hasSize(1).isNotEqualTo(old);
  }

  @Test
  void anIndexIsOfOneIsolationLevel() {
    TopicPartition partition = kafka.topics().createPartition();
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions.write("key", "committed").commit().write("key", "aborted").abort();
    }
    try (RecordCache cache =
        Caches.on(relay, IsolationLevel.READ_UNCOMMITTED)
            .storage(RecordStorage.onDisk(scratch, DISK_BYTES))
            .build()) {
      assertThat(value(TableChecks.of(cache, partition.topic()), "key")).isEqualTo("aborted");
    }
    try (RecordCache cache = onDisk().build()) {
      assertThat(value(TableChecks.of(cache, partition.topic()), "key")).isEqualTo("committed");
    }
  }

  @Test
  void anAbortedRecordThatWasErasedIsNotExemptFromCompactedMaxAge() {
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions.write("key", "committed").commit().write("key", "aborted").abort();
    }
    try (RecordCache cache =
        Caches.on(relay, IsolationLevel.READ_UNCOMMITTED).compactedMaxAge(Duration.ZERO).build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThat(value(table, "key")).isEqualTo("aborted");
      kafka.topics().compact(partition);
      eventually().until(() -> "committed".equals(value(table, "key")));
    }
  }

  @Test
  void anIndexIsSavedWhileOpenAndGoesWithAnInvalidation() throws IOException {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 100);
    Path file;
    byte[] saved;
    try (RecordCache cache = onDisk().build()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      eventually().until(() -> !indexFiles().isEmpty());
      file = indexFiles().get(0);
      saved = Files.readAllBytes(file);

      relay.refuse(); // Or it would be built and saved again.
      cache.invalidate(partition);
      assertThat(indexFiles()).isEmpty();
      table.close();
      assertThat(indexFiles()).isEmpty();
      relay.resume();
    }

    // Release 0.1.0 invalidates the batches and leaves the file.
    try (RecordCache cache = onDisk().build()) {
      cache.get(partition, 99);
    }
    Files.write(file, saved);
    try (RecordCache cache = onDisk().maxAge(Duration.ZERO).build()) {
      assertThat(downloadedBy(() -> cache.table(partition.topic()).size())).isPositive();
    }
  }

  @Test
  void anyFlippedByteOrCutCostsOnlyARebuild() throws IOException {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "a=1", "b=1", "c=1", "a=2", "b");
    build(partition.topic());
    Path file = indexFiles().get(0);
    byte[] sound = Files.readAllBytes(file);
    // The storage's own CRC, in the last four bytes, is only for verifying a directory.
    int usedBytes = sound.length - Integer.BYTES;

    try (RecordCache cache = offline()) {
      for (int at = 0; at < 2 * sound.length; at++) {
        byte[] damaged = Arrays.copyOf(sound, at < sound.length ? sound.length : at - sound.length);
        if (at < sound.length) {
          damaged[at] ^= (byte) (1 << (at % 8));
        }
        Files.write(file, damaged);
        long errors = cache.stats().errors();
        try (RecordTable<String, String> table = TableChecks.of(cache, partition.topic())) {
          assertThat(table.getAll(List.of("a", "b", "c")))
              .as("damage %d", at)
              .extracting(record -> record.key() + record.value())
              .containsExactly("a2", "c1");
          assertThat(table.size()).isEqualTo(2);
        }
        assertThat(cache.stats().errors() - errors)
            .as("errors counted for damage %d", at)
            .isEqualTo(usedBytes <= at && at < sound.length ? 0 : 1);
      }
    }
  }

  /** Ends its process, as {@code kill -9} does, once a part of the index has been written. */
  static final class KilledWhileSaving {
    public static void main(String[] arguments) throws Exception {
      RecordStorage disk = RecordStorage.onDisk(Path.of(arguments[2]), DISK_BYTES);
      InvocationHandler halting =
          (self, method, passed) -> {
            if (method.getName().equals("storeIndex")) {
              IndexContent content = (IndexContent) passed[2];
              passed[2] = (IndexContent) channel -> content.writeTo(haltingHalfWay(channel));
            }
            return method.invoke(disk, passed);
          };
      Class<?>[] types = {RecordStorage.class};
      var storage =
          (RecordStorage) Proxy.newProxyInstance(types[0].getClassLoader(), types, halting);
      try (RecordCache cache =
          RecordCache.builder(Map.of("bootstrap.servers", arguments[0])).storage(storage).build()) {
        cache.table(arguments[1]).refresh();
      }
      throw new AssertionError("The index was not saved");
    }

    private static WritableByteChannel haltingHalfWay(WritableByteChannel file) {
      return Channels.newChannel(
          new OutputStream() {
            private int written;

            @Override
            public void write(int oneByte) throws IOException {
              file.write(ByteBuffer.wrap(new byte[] {(byte) oneByte}));
              if (++written == 1000) {
                Runtime.getRuntime().halt(0);
              }
            }
          });
    }
  }

  @Test
  void aProcessThatIsKilledWhileSavingLeavesTheLastIndex() throws Exception {
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    kafka.records().write(partition, "value", 100);
    build(partition.topic());
    write(kafka, partition, "key-1=new", "key-2");

    ForkedJvm.run(
        List.of(),
        KilledWhileSaving.class,
        kafka.bootstrapServers(),
        partition.topic(),
        "" + scratch);
    assertThat(scratch).isDirectoryContaining("glob:**.index.tmp");
    try (RecordCache cache = onDisk().build()) {
      assertThat(scratch).isDirectoryNotContaining("glob:**.index.tmp");
      assertThat(downloadedBy(cache.table(partition.topic())::size)).isLessThan(300);
      assertAsConsumed(kafka, cache, partition.topic(), "key-2");
    }
  }

  @Test
  void offlineItAnswersAsOfItsSavedIndex() {
    String topic = kafka.topics().create(2);
    TopicPartition partition = new TopicPartition(topic, 0);
    write(kafka, partition, "a=1", "b=1", "b");
    build(topic);
    write(kafka, partition, "a=2", "c=2");
    try (RecordCache cache = onDisk().build()) {
      cache.offsets(partition); // The cache now knows of records that it lacks.
    }

    relay.refuse();
    try (RecordCache cache = offline()) {
      RecordTable<String, String> table = TableChecks.of(cache, topic);
      table.refresh();
      assertThat(value(table, "a")).isEqualTo("1");
      assertThat(table.getAll(List.of("b", "c"))).isEmpty();
      assertThat(Caches.drain(table.read())).extracting(RecordSnapshot::key).containsExactly("a");
    }
  }

  @Test
  void offlineItSaysWhatIsMissing() throws IOException {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeSingly(partition, "value", 5);
    try (RecordCache cache = onDisk().build()) {
      cache.get(partition, 0);
    }
    try (RecordCache cache = offline()) {
      assertThatThrownBy(() -> TableChecks.of(cache, partition.topic()).get("key-0"))
          .isInstanceOf(NotCachedException.class)
          .hasMessageContaining("[1, 5) of " + partition);
      assertThatThrownBy(() -> cache.table("other").size()).isInstanceOf(NotCachedException.class);
    }

    build(partition.topic());
    try (Stream<Path> files = Files.list(scratch)) {
      for (Path file : files.filter(file -> file.toString().endsWith(".segment")).toList()) {
        Files.delete(file);
      }
    }
    try (RecordCache cache = offline()) {
      RecordTable<String, String> table = TableChecks.of(cache, partition.topic());
      assertThat(table.get("never written")).isEmpty();
      assertThatThrownBy(() -> table.get("key-0"))
          .isInstanceOf(NotCachedException.class)
          .hasMessageContaining(partition.toString());
      assertThatThrownBy(() -> Caches.drain(table.read())).isInstanceOf(NotCachedException.class);
    }
  }
}
