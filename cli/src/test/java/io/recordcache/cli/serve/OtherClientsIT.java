package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clients in other languages, and an old one in Java, each compared with its own direct read. */
@Tag("slow")
class OtherClientsIT extends Served {
  private static final int RECORDS_PER_PART = 100;
  private static final String NO_GROUP = "";

  private final Random random = new Random(Seeds.forTest(getClass()));
  @TempDir Path directory;
  private OtherClient client;
  private List<String> program;
  private IsolationLevel isolation;
  private List<TopicPartition> partitions;

  /** kafka-python 2.0.2 has no read_committed. */
  @ParameterizedTest
  @CsvSource({
    "KCAT, READ_COMMITTED",
    "KCAT, READ_UNCOMMITTED",
    "KAFKA_PYTHON, READ_UNCOMMITTED",
    "KAFKAJS, READ_COMMITTED",
    "KAFKAJS, READ_UNCOMMITTED",
    "PLATFORMATIC, READ_UNCOMMITTED",
    "JAVA_3_4, READ_COMMITTED",
    "JAVA_3_4, READ_UNCOMMITTED"
  })
  void readsWhatItReadsDirectlyColdAndWarmFromAnyOffsetAndInAGroup(
      OtherClient client, IsolationLevel isolation) throws Exception {
    this.client = client;
    this.isolation = isolation;
    program = client.program();
    partitions = topic(3);
    write();
    List<String> expected = read(CLUSTER.bootstrapServers(), NO_GROUP, 0);
    // Not equal: kafka-python takes the markers of transactions for records.
    assertThat(expected).containsAll(reference());
    assertThat(expected.stream().anyMatch(line -> line.contains("aborted")))
        .isEqualTo(isolation == IsolationLevel.READ_UNCOMMITTED);

    // The first read leaves the first part of the topic cold for the group.
    readsFrom(RECORDS_PER_PART + random.nextInt(RECORDS_PER_PART), expected);
    assertThat(RELAY.traffic().recordBytes()).isPositive();
    readsInAGroup(expected);
    assertThat(RELAY.traffic().recordBytes()).isPositive();

    readsFrom(random.nextInt(2 * RECORDS_PER_PART), expected);
    assertThat(RELAY.traffic().recordBytes()).isZero();
    readsInAGroup(expected);
    assertThat(RELAY.traffic().recordBytes()).isZero();
  }

  private void readsFrom(long offset, List<String> all) throws Exception {
    RELAY.resetCounters();

    assertThat(read(PROXY.bootstrapServers(), NO_GROUP, offset))
        .isEqualTo(all.stream().filter(line -> field(line, 1) >= offset).toList());
  }

  private void readsInAGroup(List<String> all) throws Exception {
    String group = Topics.uniqueName("group");
    String joins = "recordcache_proxy_requests_total{api=\"JoinGroup\"}";
    long joinsBefore = PROXY.metric(joins);
    RELAY.resetCounters();

    assertThat(read(PROXY.bootstrapServers(), group, 0)).isEqualTo(all);

    // A client that was told the coordinator's own address would reach the relay past the proxy.
    assertThat(RELAY.traffic().requests(ApiKeys.JOIN_GROUP))
        .isBetween(1L, PROXY.metric(joins) - joinsBefore);
    var committed =
        CLUSTER.admin().listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
    assertThat(committed).containsOnlyKeys(partitions);
    committed.forEach(
        (partition, at) ->
            assertThat(at.offset()).isEqualTo(CLUSTER.topics().endOffset(partition)));
  }

  /** The client's lines, partition by partition, and within each in the order that it printed. */
  private List<String> read(String servers, String group, long offset) throws Exception {
    var read =
        new OtherClient.Read(
            servers, partitions.get(0).topic(), partitions.size(), isolation, group, offset);
    return Program.output(directory, client.command(program, read)).stream()
        .sorted(Comparator.comparing(line -> field(line, 0)))
        .toList();
  }

  private static long field(String line, int index) {
    return Long.parseLong(line.split(" ", -1)[index]);
  }

  /** A plain part, transactions in one partition, and a part in the one codec that all have. */
  private void write() {
    CLUSTER.records().write(Map.of("batch.size", 2000), part("last of the first part"));
    try (Transactions transactions = CLUSTER.records().transactions(partitions.get(1))) {
      transactions.write("a", "aborted").abort().write("c", "committed").commit();
    }
    CLUSTER.topics().awaitNoOpenTransaction(partitions.get(1));
    CLUSTER.records().write(Map.of("batch.size", 2000, "compression.type", "gzip"), part("end"));
  }

  private List<ProducerRecord<byte[], byte[]>> part(String lastKey) {
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      for (int n = 1; n < RECORDS_PER_PART; n++) {
        String value = Long.toHexString(random.nextLong()).repeat(1 + random.nextInt(20));
        var record = Records.of(partition, n % 7 == 0 ? null : "k" + n, n % 11 == 0 ? null : value);
        if (n % 3 == 0) {
          record.headers().add("n", Integer.toString(n).getBytes(UTF_8)).add("empty", new byte[0]);
        }
        records.add(record);
      }
      records.add(Records.of(partition, lastKey, "value"));
    }
    return records;
  }

  /** What today's Java client reads directly, in the same lines. */
  private List<String> reference() {
    return direct(partitions, isolation).values().stream()
        .flatMap(List::stream)
        .map(OtherClientsIT::line)
        .toList();
  }

  private static String line(RecordSnapshot record) {
    return "%d %d %d %s %s %s"
        .formatted(
            record.partition(),
            record.offset(),
            record.timestamp(),
            Objects.toString(record.key(), ""),
            Objects.toString(record.value(), ""),
            record.headers().stream().map(h -> h.key() + "=" + h.value()).collect(joining(",")));
  }
}
