package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.io.ByteArrayInputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.nio.charset.Charset;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code get -k}, {@code read -k} and {@code read --latest}. */
class KeysIT extends BrokerFixture {
  private static final String PEOPLE = people();

  @Test
  void getPrintsEachKeysLatestInTheOrderAskedAndReadItsHistory() {
    assertThat(run(PEOPLE, "get -k zoë -k ann -k a,b -k ann").lines())
        .containsExactly("z1", "a2", "comma", "a2");
    assertThat(run(PEOPLE, "get -k YW5u --key-encoding base64").lines()).containsExactly("a2");
    assertThat(run(PEOPLE, "get -k ann -k zoë -c 1").lines()).containsExactly("a2");
    assertThat(run(PEOPLE, "read -k bob -Z").lines()).containsExactly("b1", "NULL");
  }

  @Test
  void anAbsentOrDeletedKeyIsExit1AndTheOthersArePrinted() {
    Outcome outcome = run(PEOPLE, "get -k bob -k ann -k {} -k \"ann\"", "ann ").exits(1);

    assertThat(outcome.text()).isEqualTo("a2\n");
    assertThat(outcome.err.lines())
        .satisfiesExactly(
            line -> assertThat(line).endsWith("'bob' has no record, or was deleted"),
            line -> assertThat(line).contains("'ann '", "spaces or quotes"),
            line -> assertThat(line).contains("spaces or quotes"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16", "x-UTF-16LE-BOM"})
  void keysComeFromStandardInputHoweverItWasSaved(String charset) {
    String text = "zoë\r\n\r\n".repeat(200) + "ann";
    shell.in = new ByteArrayInputStream(text.getBytes(Charset.forName(charset)));

    List<String> lines = run(PEOPLE, "get -k -").lines();

    assertThat(lines.subList(0, 200)).isEqualTo(Collections.nCopies(200, "z1"));
    assertThat(lines).hasSize(201).endsWith("a2");
  }

  @Test
  void aKeyThatIsNotUtf8IsAnErrorAndNotAbsent() {
    shell.in =
        new ByteArrayInputStream("ann\r\nzoë’s\r\n".getBytes(Charset.forName("windows-1252")));

    Outcome outcome = run(PEOPLE, "get -k -").exits(2);

    assertThat(outcome.text()).isEqualTo("a2\n");
    assertThat(outcome.err).hasLineCount(1).contains("line 2", "not valid UTF-8");
  }

  @Test
  void aKeyIsAnsweredBeforeTheInputEndsAndABadOneIsNamed() throws Exception {
    try (PipedOutputStream keyboard = new PipedOutputStream()) {
      shell.in = new PipedInputStream(keyboard);
      var get = shell.start(on(PEOPLE, "get -k - --key-encoding base64"));
      keyboard.write(bytes("YW5u\n"));
      shell.awaitLines("a2");
      keyboard.write(bytes("ann!\n"));

      assertThat(get.get(1, TimeUnit.MINUTES).exits(2).err).contains("line 2", "not Base64");
    }
  }

  @Test
  void latestPrintsEachLiveKeyOnce() {
    assertThat(run(PEOPLE, "read --latest -K =").lines())
        .containsExactlyInAnyOrder("ann=a2", "zoë=z1", "a,b=comma");
    assertThat(run(PEOPLE + "," + SMALL, "read --latest").lines()).hasSize(13);
    assertThat(run(PEOPLE + "," + SMALL, "read --latest -c 4").lines()).hasSize(4);
    run(Topics.uniqueName("missing"), "get -k a").failsWith("missing");
  }

  @Test
  void aLaterRunSeesNewRecordsAndSoDoOneOfflineAndOneBesideAHolder() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    String topic = partition.topic();
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, "k", "old")));
    assertThat(run(topic, "get -k k").lines()).containsExactly("old");
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, "k", "new")));

    assertThat(run(topic, "get -k k").lines()).containsExactly("new");
    assertThat(run(topic, "get -k k --offline").lines()).containsExactly("new");
    try (RecordStorage held = RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30)) {
      assertThat(held.partitions()).hasSize(1);
      RELAY.resetCounters();
      assertThat(run(topic, "get -k k").lines()).containsExactly("new");
      assertThat(RELAY.traffic().recordBytes()).isZero();
    }
  }

  private static String people() {
    String topic = CLUSTER.topics().create(2, Map.of("cleanup.policy", "compact"));
    TopicPartition first = new TopicPartition(topic, 0);
    TopicPartition second = new TopicPartition(topic, 1);
    CLUSTER
        .records()
        .write(
            Map.of(),
            List.of(
                Records.of(first, "ann", "a1"),
                Records.of(first, "a,b", "comma"),
                Records.of(first, "ann", "a2"),
                Records.of(second, "bob", "b1"),
                Records.of(second, "zoë", "z1"),
                Records.of(second, "bob", null)));
    return topic;
  }
}
