package io.recordcache.cli;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A user's shell, and a real broker behind a relay that counts what the command downloads. */
abstract class BrokerFixture {
  static final KafkaCluster CLUSTER = KafkaCluster.shared();
  static final Relay RELAY = CLUSTER.relay();

  /** 2023-11-14T22:13:20Z. */
  static final long EPOCH_MS = 1_700_000_000_000L;

  static final Map<String, String> KEEP_FOREVER = Map.of("retention.ms", "-1");

  /**
   * Two partitions of ten records, in several batches. Offset O of partition P has the key {@code
   * kO}, the value {@code P.O} and the timestamp {@code EPOCH_MS + 1000 * O + 500 * P}.
   */
  static final String SMALL = small();

  /** Three partitions of a thousand random values of {@link #VALUE_BYTES}. */
  static final String LARGE = large();

  static final int VALUE_BYTES = 1000;

  @TempDir Path home;
  Shell shell;

  @BeforeEach
  void logIn() {
    shell = new Shell(home);
    RELAY.reset();
  }

  /** Runs a command on a topic, through the relay. */
  Outcome run(String topic, String line, Object... arguments) {
    return shell.run(on(topic, line), arguments);
  }

  static String on(String topic, String line) {
    return line + " -b " + RELAY.bootstrapServers() + " -t " + topic;
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  /** Whether any file under a directory has the text. */
  static boolean holds(Path directory, String text) throws IOException {
    List<Path> files;
    try (Stream<Path> all = Files.walk(directory)) {
      files = all.filter(Files::isRegularFile).toList();
    }
    for (Path file : files) {
      if (Files.readString(file, StandardCharsets.ISO_8859_1).contains(text)) {
        return true;
      }
    }
    return false;
  }

  /** Writes the values {@code aborted} and {@code committed}, each in a transaction. */
  static void abortOneAndCommitOne(TopicPartition partition) {
    try (KafkaProducer<byte[], byte[]> producer =
        CLUSTER.producer(Map.of("transactional.id", Topics.uniqueName("cli")))) {
      producer.initTransactions();
      producer.beginTransaction();
      var unused = producer.send(Records.of(partition, null, "aborted"));
      producer.flush();
      producer.abortTransaction();
      producer.beginTransaction();
      unused = producer.send(Records.of(partition, null, "committed"));
      producer.commitTransaction();
    }
    CLUSTER.topics().awaitNoOpenTransaction(partition);
  }

  private static String small() {
    String topic = CLUSTER.topics().create(2, KEEP_FOREVER);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int partition = 0; partition < 2; partition++) {
      for (int offset = 0; offset < 10; offset++) {
        long timestamp = EPOCH_MS + 1000L * offset + 500L * partition;
        records.add(
            new ProducerRecord<>(
                topic, partition, timestamp, bytes("k" + offset), bytes(partition + "." + offset)));
      }
    }
    CLUSTER.records().write(Map.of("batch.size", 120), records);
    return topic;
  }

  private static String large() {
    String topic = CLUSTER.topics().create(3);
    Random random = new Random(1);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int i = 0; i < 3000; i++) {
      byte[] value = new byte[VALUE_BYTES];
      random.nextBytes(value);
      records.add(new ProducerRecord<>(topic, i / 1000, null, value));
    }
    CLUSTER.records().write(Map.of(), records);
    return topic;
  }
}
