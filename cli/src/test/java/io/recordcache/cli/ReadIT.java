package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.recordcache.testkit.Topics;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReadIT extends BrokerFixture {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "-p 0 | 0.0 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9",
        "-p 1 -o 7 | 1.7 1.8 1.9",
        "-o beginning -c 2 -C -e -q | 0.0 0.1",
        "-o -2 | 0.8 0.9 1.8 1.9",
        "-o -2 -c 3 -p 1,0 | 1.8 1.9 0.8",
        "-p 0 -o -99 -c 1 | 0.0",
        "-p 0 -o 3 --to 5 | 0.3 0.4",
        "-o s@1700000002500 -o e@1700000004000 | 0.3 1.2 1.3",
        "-p 0 -o e@2023-11-14T22:13:22Z | 0.0 0.1",
        "-p 0 -o 2023-11-14T23:13:28+01:00 -o e@2099-01-01 | 0.8 0.9",
        "-o 2 --to 4 -o e@1700000003200 | 0.2 0.3 1.2",
        "-o 2 --to 3 -o e@1700000009000 --reverse | 1.2 0.2",
        "-o s@2099-01-01 | ''",
        "-o end | ''",
        "-o 99 | ''",
        "-c 0 | ''",
        "--reverse -p 0 | 0.9 0.8 0.7 0.6 0.5 0.4 0.3 0.2 0.1 0.0",
        "--merge -c 5 | 0.0 1.0 0.1 1.1 0.2",
        "--merge -o -2 | 0.8 1.8 0.9 1.9",
        "--last 2 | 0.8 0.9 1.8 1.9",
        "--last 2 --merge --to 5 | 0.3 1.3 0.4 1.4",
        "--last 99 -p 1 -o 8 | 1.8 1.9",
        "--last 1 --reverse | 1.9 0.9",
        "--last 0 | ''",
        "-k k3 | 0.3 1.3",
        "-k k3 --reverse -c 1 | 1.3",
        "-k azM= --key-encoding base64 -p 0 | 0.3",
        "-k k | ''",
        "--follow --last 1 -c 2 --merge | 0.9 1.9",
        "--reverse -o -2 | 1.9 0.9 1.8 0.8",
        "--reverse -o end | ''",
        "--reverse -c 5 | 1.9 0.9 1.8 0.8 1.7",
        "--reverse -o 3 --to 5 | 1.4 0.4 1.3 0.3"
      })
  void printsTheRangeAndStops(String options, String values) {
    Outcome outcome = run(SMALL, "read " + options);

    assertThat(String.join(" ", outcome.lines())).isEqualTo(values);
    assertThat(outcome.err).isEmpty();
  }

  @Test
  void manyPartitionsKeepTheirOrderColdWarmedAndReversed() {
    String topic = CLUSTER.topics().create(24, KEEP_FOREVER);
    // Every third partition stays empty.
    List<Integer> filled = IntStream.range(0, 24).filter(p -> p % 3 != 1).boxed().toList();
    CLUSTER
        .records()
        .write(
            Map.of(),
            filled.stream()
                .map(
                    p ->
                        new ProducerRecord<byte[], byte[]>(
                            topic, p, EPOCH_MS - p, null, bytes("v" + p)))
                .toList());
    List<String> values = filled.stream().map(p -> "v" + p).toList();

    assertThat(run(topic, "read -c 5").lines()).isEqualTo(values.subList(0, 5));
    assertThat(run(topic, "read --dir {}", home.resolve("a")).lines()).isEqualTo(values);
    assertThat(run(topic, "read --reverse --dir {}", home.resolve("b")).lines()).isEqualTo(values);
    assertThat(run(topic, "warm").exits(0).err).contains("16 offsets");
    assertThat(run(topic, "read --offline").lines()).isEqualTo(values);
  }

  @Test
  void printsJson() throws IOException {
    JsonNode record = run(SMALL, "read -p 1 -o 4 -c 1 -J").json();

    assertThat(record.toString())
        .isEqualTo(
            """
            {"topic":"%s","partition":1,"offset":4,"tstype":"create","ts":1700000004500,\
            "key":"k4","payload":"1.4"}\
            """
                .formatted(SMALL));
  }

  @Test
  void commitsNothingEvenWithAGroupInTheSettings() throws IOException {
    Path file =
        shell.file(
            """
            group.id=operators
            enable.auto.commit=true
            auto.offset.reset=smallest
            fetch.wait.max.ms=10
            value.deserializer=com.example.NotOnTheClassPath
            schema.registry.url=unused
            """);

    Outcome outcome = run(SMALL, "read -F {}", file);

    assertThat(outcome.lines()).hasSize(20);
    assertThat(outcome.err).isEmpty();
    assertThat(RELAY.traffic().requestsByApi())
        .containsKey(ApiKeys.FETCH)
        .doesNotContainKeys(ApiKeys.FIND_COORDINATOR, ApiKeys.OFFSET_COMMIT);
  }

  @Test
  void flagsOverrideTheFileAndAnUnknownKeyIsPointedOut() throws IOException {
    Path file = shell.file("metadata.broker.list=not:a:broker\nsecurity.protocol=ssl\nclinet.id=a");

    Outcome outcome = run(SMALL, "read -c 1 -F {} -X security.protocol=plaintext", file);

    assertThat(outcome.lines()).containsExactly("0.0");
    assertThat(outcome.err)
        .hasLineCount(1)
        .contains("clinet.id is not a known setting; did you mean client.id?");
  }

  @Test
  void readsCommittedRecordsUnlessToldOtherwise() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    String topic = partition.topic();
    abortOneAndCommitOne(partition);

    assertThat(run(topic, "read -X isolation.level=read_uncommitted").lines())
        .containsExactly("aborted", "committed");
    assertThat(run(topic, "read -X isolation.level=READ_UNCOMMITTED").lines()).hasSize(2);
    assertThat(run(topic, "read").lines()).containsExactly("committed");
    assertThat(run(topic, "read --reverse").lines()).containsExactly("committed");
    assertThat(run(topic, "get -o 0,1,2").exits(1).text()).isEqualTo("committed\n");
  }

  @Test
  void anOffsetThatRetentionTookIsAnErrorAndNotASilentSkip() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    CLUSTER.records().write(partition, "v", 5);
    CLUSTER.topics().deleteRecordsBefore(partition, 3);

    run(partition.topic(), "read -o 1").failsWith("starts at offset 3");
    assertThat(run(partition.topic(), "read").lines()).containsExactly("v-3", "v-4");
    assertThat(run(partition.topic(), "read -o -9").lines()).containsExactly("v-3", "v-4");
  }

  @Test
  void anUnknownTopicOrPartitionIsAnErrorAndIsNotCreated() {
    String topic = Topics.uniqueName("missing");

    run(topic, "read").failsWith(topic);
    run(SMALL, "read -p 2").failsWith("has no partition 2");
    assertThat(CLUSTER.topics().exists(topic)).isFalse();
  }

  @Test
  void anUnreachableBrokerIsNamed() {
    RELAY.refuse();

    run(SMALL, "read -X default.api.timeout.ms=300").failsWith(RELAY.bootstrapServers());
  }

  @Test
  void offlineServesWhatIsCachedWithoutConnectingAndNamesWhatIsNot() {
    byte[] online = run(LARGE, "read -p 1").exits(0).out;
    run(LARGE, "get -p 0 -o 0").exits(0);
    await().until(() -> RELAY.openConnections() == 0);
    RELAY.resetCounters();

    assertThat(shell.run("read --offline -p 1 -t {}", LARGE).exits(0).out).isEqualTo(online);
    assertThat(run(LARGE, "get --offline -p 1 -o -1 -f %o").lines()).containsExactly("999");
    assertThat(run(LARGE, "read --offline -p 1 --reverse -c 1 -f %o").lines())
        .containsExactly("999");
    run(LARGE, "get --offline -p 0 -o 999").failsWith("1000) of " + LARGE + "-0 are not cached");
    run(LARGE, "read --offline -p 2").failsWith(LARGE + "-2");
    assertThat(RELAY.traffic().requests()).isZero();
  }

  @Test
  void aWindowOfTimeThatWasWarmedIsReadOffline() {
    String topic = CLUSTER.topics().create(2, KEEP_FOREVER);
    // Partition 1 ends before the window begins.
    CLUSTER
        .records()
        .write(
            Map.of(),
            IntStream.range(0, 2100)
                .mapToObj(
                    n ->
                        new ProducerRecord<byte[], byte[]>(
                            topic, n / 2000, EPOCH_MS + n % 2000, null, new byte[VALUE_BYTES]))
                .toList());
    String window = " -o s@" + (EPOCH_MS + 900) + " -o e@" + (EPOCH_MS + 1000);
    run(topic, "warm" + window).exits(0);

    Outcome offline = run(topic, "read --offline --stats -f %o\\n" + window);

    assertThat(offline.lines())
        .isEqualTo(IntStream.range(900, 1000).mapToObj(Integer::toString).toList());
    assertThat(offline.stat("bytes_from_cache")).isLessThan(400L * VALUE_BYTES);
  }

  @Test
  void aTimeMayBeCountedBackFromNow() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    long now = System.currentTimeMillis();
    CLUSTER
        .records()
        .write(
            Map.of(),
            Stream.of(180, 60, 0)
                .map(
                    minutes ->
                        new ProducerRecord<byte[], byte[]>(
                            partition.topic(),
                            0,
                            now - minutes * 60_000L,
                            null,
                            bytes("" + minutes)))
                .toList());

    assertThat(run(partition.topic(), "read -o s@-2h -o e@-15m").lines()).containsExactly("60");
    assertThat(run(partition.topic(), "read -o -15m").lines()).containsExactly("0");
  }

  @Test
  void severalTopicsAreReadWarmedListedAndPurged() {
    String both = " -t " + LARGE + " -p 1 -o -1 -f %t\\n";
    assertThat(run(SMALL, "read" + both).lines()).containsExactly(LARGE, SMALL);
    assertThat(run(SMALL + "," + LARGE + "," + SMALL, "warm -p 0").exits(0).err)
        .contains("1010 offsets");
    assertThat(shell.run("ls -p 0 -t {} -t {}", SMALL, LARGE).lines()).hasSize(3);
    assertThat(shell.run("purge -p 0 -t {}", SMALL + "," + LARGE).err)
        .contains("forgot 2 partitions");
  }

  @Test
  void aJavaFileLoadsWithWarningsWhereAConsumerWouldLoadIt() throws IOException {
    Path file =
        shell.file(
            """
            // for staging
            ssl.client.auth=required
            ssl.truststore.location=unused.jks
            sasl.mechanism=PLAIN
            sasl.jaas.config=SECRET
            """);

    Outcome outcome = run(SMALL, "read -c 1 -F {}", file);

    assertThat(outcome.lines()).containsExactly("0.0");
    assertThat(outcome.err)
        .hasLineCount(5)
        .contains("line 1: ignored", "ssl.client.auth is ignored", "does not encrypt")
        .doesNotContain("SECRET");
    run(SMALL, "read -F {}", shell.file("# syntax: kcat\nssl.client.auth=required"))
        .failsWith("ssl.client.auth is not a known security setting");
  }

  @Test
  void topicsAreMergedAndReverseIsThatBackwardEvenAmongEqualTimes() {
    String topic = CLUSTER.topics().create(2, KEEP_FOREVER);
    CLUSTER
        .records()
        .write(
            Map.of(),
            Stream.of(0, 1)
                .map(
                    p ->
                        new ProducerRecord<byte[], byte[]>(
                            topic, p, EPOCH_MS + 100, null, bytes("tie" + p)))
                .toList());
    String both = SMALL + "," + topic;

    assertThat(run(both, "read --to 1 --merge").lines())
        .containsExactly("0.0", "tie0", "tie1", "1.0");
    assertThat(run(both, "read --to 1 --reverse").lines())
        .containsExactly("1.0", "tie1", "tie0", "0.0");
  }

  @Test
  void lastCountsRecordsWhereAnOffsetFromTheEndCountsOffsets() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    CLUSTER.records().write(partition, "v", 2);
    abortOneAndCommitOne(partition);

    assertThat(run(partition.topic(), "read --last 2").lines()).containsExactly("v-1", "committed");
    assertThat(run(partition.topic(), "read -o -2").lines()).containsExactly("committed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-o beginning", "-o -3", "-o s@0", "--last 3"})
  void aRecordThatExpiresBeforeItsPartitionsTurnCostsNoOther(String options) {
    String topic = CLUSTER.topics().create(2);
    TopicPartition second = new TopicPartition(topic, 1);
    CLUSTER.records().write(new TopicPartition(topic, 0), "a", 3);
    CLUSTER.records().write(second, "b", 3);
    shell.atFirstOutput.set(() -> CLUSTER.topics().deleteRecordsBefore(second, 1));

    List<String> lines = run(topic, "read -u " + options).lines();

    // The first record of the second partition may have been downloaded ahead, while it existed.
    assertThat(lines.stream().filter(line -> !line.equals("b-0")))
        .containsExactly("a-0", "a-1", "a-2", "b-1", "b-2");
    assertThat(CLUSTER.topics().startOffset(second)).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"read --follow --last 1", "-C -o -1"})
  void aFollowerPrintsRecordsAsTheyAreWritten(String line) throws Exception {
    String topic = CLUSTER.topics().create(2);
    CLUSTER.records().write(new TopicPartition(topic, 0), "old", 2);

    var follower = shell.start(on(topic, line + " -c 3"));
    shell.awaitLines("old-1");
    CLUSTER.records().write(new TopicPartition(topic, 1), "new", 1);
    shell.awaitLines("old-1", "new-0");
    CLUSTER.records().write(new TopicPartition(topic, 0), "newer", 2);

    assertThat(follower.get(1, TimeUnit.MINUTES).lines())
        .containsExactly("old-1", "new-0", "newer-0");
  }
}
