package io.recordcache;

import static io.recordcache.TableChecks.COMPACTED;
import static io.recordcache.TableChecks.assertAsConsumed;
import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.Serdes;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A table is the map that a consumer builds. Most tests check one that has followed the writes and
 * one that is built after them.
 */
class TableTest extends OnSharedBroker {
  private final RecordCache cache = trusting().build();

  @AfterEach
  void closeCache() {
    cache.close();
  }

  /** Leaves a table open, so that the topic's index follows whatever is written from now on. */
  private RecordTable<String, String> follow(String topic) {
    RecordTable<String, String> table = TableChecks.of(cache, topic);
    resultOf(table.ready());
    return table;
  }

  private void check(String topic, String... otherKeys) {
    assertAsConsumed(kafka, cache, topic, otherKeys);
    try (RecordCache fresh = trusting().build()) {
      assertAsConsumed(kafka, fresh, topic, otherKeys);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void updatesTombstonesEmptyValuesAndNullKeys(int partitions) {
    String topic = kafka.topics().create(partitions);
    assertThat(follow(topic).size()).isZero();
    Random random = new Random(Seeds.forTest(TableTest.class));
    for (String codec : List.of("none", "lz4", "zstd")) {
      List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
      for (int i = 0; i < 1500; i++) {
        int number = random.nextInt(400);
        byte[] key = number == 0 ? new byte[0] : ("key-" + number).getBytes(UTF_8);
        byte[] value =
            switch (random.nextInt(6)) {
              case 0 -> null;
              case 1 -> new byte[0];
              default -> (codec + i).getBytes(UTF_8);
            };
        records.add(new ProducerRecord<>(topic, i % 50 == 0 ? null : key, value));
      }
      kafka.records().write(Map.of("compression.type", codec, "batch.size", 1024), records);
    }
    check(topic, "never written");
  }

  @Test
  void onlyCommittedRecordsCount() {
    TopicPartition partition = kafka.topics().createPartition();
    RecordTable<String, String> table = follow(partition.topic());
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions.write("a", "committed").write("b", "committed").commit();
      transactions.write("a", "aborted").write("b", null).write("c", "aborted").abort();
      transactions.write("a", "open");
      write(kafka, partition, "d=behind the open one");
      check(partition.topic(), "c", "d");
      assertThat(value(table, "a")).isEqualTo("committed");

      transactions.commit();
      check(partition.topic(), "c");
      assertThat(value(table, "a")).isEqualTo("open");
    }
  }

  @Test
  void compactionAndExpiringTombstonesChangeNoAnswer() {
    TopicPartition partition =
        kafka
            .topics()
            .createPartition(Map.of("cleanup.policy", "compact", "delete.retention.ms", "50"));
    write(kafka, partition, "a=1", "b=1", "c=1", "gone=1");
    RecordTable<String, String> table = follow(partition.topic());
    assertThat(value(table, "gone")).isEqualTo("1");

    write(kafka, partition, "a=2", "b");
    TableChecks.deleteWithoutTrace(kafka, partition, "gone");
    write(kafka, partition, "b=2");
    check(partition.topic(), "gone");
  }

  @Test
  void keysBelowTheLogsStartAreAbsent() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().writeBatch(partition, "value", 10);
    write(kafka, partition, "key-1=written again");
    RecordTable<String, String> table = follow(partition.topic());
    assertThat(value(table, "key-0")).isEqualTo("value-0");

    kafka.topics().deleteRecordsBefore(partition, 4);
    check(partition.topic(), "key-0", "key-2", "key-3");
    assertThat(table.size()).isEqualTo(7);

    kafka.topics().deleteRecordsBefore(partition, 11);
    check(partition.topic(), "key-1", "key-9");
  }

  @Test
  void keysMoveToAddedPartitions() throws Exception {
    String topic = kafka.topics().create(1);
    kafka.records().write(Map.of(), keyed(topic, 0, "old"));
    follow(topic);

    kafka.admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all().get();
    kafka.leaders().of(new TopicPartition(topic, 2));
    kafka.records().write(Map.of(), keyed(topic, 20, "new"));
    assertThat(kafka.topics().endOffset(new TopicPartition(topic, 2))).isPositive();
    check(topic);
  }

  private static List<ProducerRecord<byte[], byte[]>> keyed(String topic, int from, String value) {
    return IntStream.range(from, from + 60)
        .mapToObj(
            i ->
                new ProducerRecord<>(
                    topic, ("key-" + i).getBytes(UTF_8), i % 7 == 0 ? null : value.getBytes(UTF_8)))
        .toList();
  }

  @Test
  void betweenPartitionsTheNewerTimestampWinsAndThenTheHigherPartition() {
    String topic = kafka.topics().create(2, Map.of("retention.ms", "-1"));
    RecordTable<String, String> table = follow(topic);
    for (String row :
        List.of(
            "0 20 newer won", "1 10 newer lost",
            "1 10 tie won", "0 10 tie lost",
            "0 20 offset lost", "0 10 offset won",
            "0 20 deleted", "1 10 deleted lost")) {
      String[] cells = row.split(" ", -1);
      var record =
          new ProducerRecord<>(
              topic,
              Integer.valueOf(cells[0]),
              Long.valueOf(cells[1]),
              cells[2].getBytes(UTF_8),
              cells.length == 4 ? cells[3].getBytes(UTF_8) : null);
      kafka.records().write(Map.of(), List.of(record));
    }
    check(topic);
    assertThat(table.getAll(List.of("tie", "deleted", "offset", "newer", "tie")))
        .extracting(record -> record.key() + " " + record.value())
        .containsExactly("tie won", "offset won", "newer won", "tie won");
  }

  @Test
  void javaAndKcatMayPartitionAKeyDifferently() throws Exception {
    assumeTrue(
        Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
            .anyMatch(folder -> Files.isExecutable(Path.of(folder, "kcat"))),
        "kcat is not installed");
    String topic = kafka.topics().create(4);
    RecordTable<String, String> table = follow(topic);
    kafka.records().write(Map.of(), keyed(topic, 0, "java"));
    table.refresh();
    int javaPartition = table.get("key-30").orElseThrow().partition();

    Path lines = scratch.resolve("lines");
    Files.write(lines, IntStream.range(20, 70).mapToObj(i -> "key-" + i + ":kcat").toList());
    List<String> kcat =
        List.of("kcat", "-P", "-b", kafka.bootstrapServers(), "-t", topic, "-K:", "-l", "" + lines);
    assertThat(new ProcessBuilder(kcat).start().waitFor()).isZero();
    kafka.records().write(Map.of(), keyed(topic, 50, "java again"));

    check(topic);
    assertThat(value(table, "key-30")).isEqualTo("kcat");
    assertThat(table.get("key-30").orElseThrow().partition()).isNotEqualTo(javaPartition);
  }

  @Test
  void anAcknowledgedWriteIsThereAfterARefreshAndSoonWithoutOne() throws Exception {
    TopicPartition partition = kafka.topics().createPartition();
    RecordTable<String, String> table = follow(partition.topic());
    try (var producer = kafka.producer(Map.of("linger.ms", 0));
        RecordCache strict = Caches.on(relay).maxStaleness(Duration.ZERO).build()) {
      RecordTable<String, String> alwaysFresh = TableChecks.of(strict, partition.topic());
      for (int i = 0; i < 60; i++) {
        String written = "value-" + i;
        producer.send(Records.of(partition, "key", written)).get();
        switch (i % 3) {
          case 0 -> table.refresh();
          case 1 -> eventually().until(() -> written.equals(value(table, "key")));
          default -> {}
        }
        assertThat(value(i % 3 == 2 ? alwaysFresh : table, "key")).isEqualTo(written);
      }
    }
  }

  @Test
  void aStorageMayBeFarSmallerThanTheTopic() {
    String topic = kafka.topics().create(2);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int i = 0; i < 1000; i++) {
      byte[] value = (i + "x".repeat(3000)).getBytes(UTF_8);
      records.add(new ProducerRecord<>(topic, ("key-" + i % 300).getBytes(UTF_8), value));
    }
    kafka.records().write(Map.of(), records);
    for (RecordStorage storage :
        List.of(RecordStorage.inMemory(64 << 10), RecordStorage.onDisk(scratch, 64 << 10))) {
      try (RecordCache small = trusting().storage(storage).decodedBytes(0).build()) {
        assertAsConsumed(kafka, small, topic);
        assertThat(small.stats().sizeInBytes()).isLessThanOrEqualTo(64 << 10);
      }
    }
  }

  @Test
  void aReaderIsAsOfItsCallAndReplacesWhatCompactionErases() {
    TopicPartition partition = kafka.topics().createPartition(COMPACTED);
    write(kafka, partition, "updated=1", "deleted=1", "kept=1");
    try (RecordCache uncached = trusting().topics(Pattern.compile("none")).build();
        RecordTable<String, String> table = TableChecks.of(uncached, partition.topic())) {
      RecordReader early = table.read();
      RecordReader late = table.read();
      write(kafka, partition, "updated=2", "deleted", "added=1");
      table.refresh();
      assertThat(lines(early)).containsExactly("updated=1", "deleted=1", "kept=1");

      kafka.topics().compact(partition);
      assertThat(lines(late)).containsExactly("kept=1", "updated=2");
    }
  }

  private static List<String> lines(RecordReader reader) {
    try (var records = reader.stream()) {
      return records.map(RecordSnapshot::of).map(it -> it.key() + "=" + it.value()).toList();
    }
  }

  @Test
  void churnDoesNotGrowTheIndex() {
    String topic = kafka.topics().create(2);
    // Room for some 9,000 keys.
    try (RecordCache limited = trusting().indexBytes(400_000).build();
        RecordTable<String, String> table = TableChecks.of(limited, topic)) {
      for (int round = 0; round < 12; round++) {
        List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
        for (int i = 0; i < 2000; i++) {
          byte[] key = (round + "-" + i).getBytes(UTF_8);
          records.add(new ProducerRecord<>(topic, key, key));
          records.add(new ProducerRecord<>(topic, key, null));
        }
        kafka.records().write(Map.of(), records);
        table.refresh();
        assertThat(table.size()).isZero();
      }
    }
  }

  @Test
  void tablesOfOneTopicShareAnIndexUntilTheLastIsClosed() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=value");
    Set<Thread> before = threads("");
    RecordTable<String, String> first = follow(partition.topic());
    RecordTable<String, String> second = TableChecks.of(cache, partition.topic());
    assertThat(second.ready()).isCompleted();
    assertThat(second.progress()).isEqualTo(1);
    assertThat(threads("table")).filteredOn(thread -> !before.contains(thread)).hasSize(1);

    first.close();
    first.close();
    assertThat(value(second, "key")).isEqualTo("value");
    second.close();
    assertThat(threads("table")).isSubsetOf(before);

    follow(partition.topic());
    cache.close();
    assertThat(threads("")).isSubsetOf(before);
  }

  private static Set<Thread> threads(String role) {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("recordcache-" + role))
        .collect(Collectors.toSet());
  }

  @Test
  void misuseIsRefused() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=not a long");
    RecordTable<String, Long> table =
        cache.table(partition.topic(), Serdes.String(), Serdes.Long());
    assertThatThrownBy(() -> table.get("key")).isInstanceOf(RecordDeserializationException.class);
    assertThatThrownBy(() -> table.get(null))
        .isInstanceOf(NullPointerException.class)
        .hasMessage("key");
    assertThatThrownBy(() -> table.getAll(Arrays.asList("key", null))).hasMessage("key");
    assertThatThrownBy(() -> cache.table(null)).hasMessage("topic");
    assertThatThrownBy(() -> trusting().indexBytes(-1)).hasMessageContaining("indexBytes");

    RecordReader reader = table.read();
    table.close();
    List<ThrowingCallable> calls =
        List.of(
            () -> table.get("key"),
            () -> table.getAll(List.of()),
            table::read,
            table::size,
            table::refresh,
            table::ready,
            table::progress,
            reader::next);
    for (ThrowingCallable call : calls) {
      assertThatThrownBy(call)
          .isInstanceOf(IllegalStateException.class)
          .hasMessage("The table is closed");
    }
    cache.close();
    assertThatThrownBy(() -> cache.table(partition.topic())).hasMessage("The cache is closed");
  }

  @Test
  void anUnknownTopicIsAnErrorUntilItIsCreated() {
    String topic = Topics.uniqueName("later");
    RecordTable<String, String> table = TableChecks.of(cache, topic);
    Future<?> ready = table.ready();
    assertThatThrownBy(() -> table.get("key"))
        .isInstanceOf(UnknownTopicOrPartitionException.class)
        .hasMessageContaining(topic);
    assertThat(failureOf(ready)).isInstanceOf(UnknownTopicOrPartitionException.class);
    assertThat(kafka.topics().exists(topic)).isFalse();

    kafka.topics().create(new NewTopic(topic, 1, (short) 1));
    assertThat(table.get("key")).isEmpty();
    resultOf(table.ready());
  }

  @Test
  void keysThatRetentionDeletedDuringAnOpenTransactionDoNotFillTheIndexForGood() {
    String topic = kafka.topics().create(2);
    TopicPartition busy = new TopicPartition(topic, 0);
    TopicPartition held = new TopicPartition(topic, 1);
    write(kafka, busy, "both=1");
    write(kafka, held, "both=2");
    try (RecordCache limited = trusting().indexBytes(300_000).build();
        KafkaProducer<byte[], byte[]> open = kafka.producer(Map.of("transactional.id", topic))) {
      RecordTable<String, String> table = TableChecks.of(limited, topic);
      open.initTransactions();
      open.beginTransaction();
      resultOf(open.send(Records.of(held, "open", "1")));
      for (int round = 0; round < 8; round++) {
        kafka.topics().deleteRecordsBefore(busy, kafka.topics().endOffset(busy));
        table.refresh();
        String prefix = round + "-";
        write(
            kafka,
            busy,
            IntStream.range(0, 2000).mapToObj(n -> prefix + n + "=1").toArray(String[]::new));
        table.refresh();
        assertThat(table.size()).isEqualTo(2001);
      }
      open.abortTransaction();
    }
  }

  @Test
  void anIndexPastItsLimitFailsAndFreesItsRoom() {
    TopicPartition large = kafka.topics().createPartition();
    TopicPartition small = kafka.topics().createPartition();
    kafka.records().write(large, "value", 3000);
    kafka.records().write(small, "value", 1000);
    try (RecordCache limited = trusting().indexBytes(48_000).build()) {
      RecordTable<String, String> table = TableChecks.of(limited, large.topic());
      for (int call = 0; call < 2; call++) {
        assertThatThrownBy(() -> table.get("key-0"))
            .isInstanceOf(KafkaException.class)
            .hasMessageContainingAll(large.topic(), "indexBytes", "48000");
      }
      assertThat(TableChecks.of(limited, small.topic()).size()).isEqualTo(1000);
    }
  }
}
