package io.recordcache.cli;

import static io.recordcache.testkit.Security.ALICE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Transactions;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.Errors;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compacted topics through the command and the proxy, for a user who has READ and no more. */
@Tag("slow")
class DeletedKeysIT {
  private static final KafkaCluster CLUSTER = KafkaCluster.sharedSecured();
  private static final Relay RELAY = CLUSTER.relay();

  private static final String KEY = "deleted";
  private static final int BATCH_BYTES = 16 << 10;
  private static final Duration MAX_STALENESS = Duration.ofSeconds(5);
  private static final Map<String, String> BRIEF = settings("compact", 100);
  private static final Map<String, String> FOR_A_DAY = settings("compact", 86_400_000);
  private static final Map<String, String> PLAIN = settings("delete", 86_400_000);

  /** Each gets a directory of its own, so that none profits from what another has learned. */
  private static final List<String> COMMANDS =
      List.of(
          "read",
          "read --reverse",
          "read --latest",
          "read -k " + KEY,
          "get -k " + KEY,
          "read --compacted-max-age 12h --append-only");

  @TempDir Path home;
  private Shell shell;
  private Path login;

  @BeforeEach
  void logIn() throws IOException {
    RELAY.reset();
    shell = new Shell(home);
    login =
        shell.file(
            "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=%s\nsasl.password=%s\n"
                .formatted(ALICE, CLUSTER.security().password(ALICE)));
  }

  @Test
  void theCommandDoesNotPrintADeletedKey() {
    Map<TopicPartition, Map<String, String>> topics = topicsOfEveryKind();
    for (TopicPartition partition : topics.keySet()) {
      COMMANDS.forEach(line -> assertThat(run(line, partition).lines()).contains(KEY + "=1"));
    }

    topics.forEach(DeletedKeysIT::deleteAndRestore);

    SoftAssertions softly = new SoftAssertions();
    for (TopicPartition partition : topics.keySet()) {
      for (String line : COMMANDS) {
        Outcome outcome = run(line, partition).exits(line.startsWith("get") ? 1 : 0);
        softly
            .assertThat(outcome.text().lines())
            .as("%s of %s", line, topics.get(partition))
            .containsExactlyInAnyOrderElementsOf(
                line.contains("-k") ? List.of() : lines(partition));
      }
    }
    softly.assertAll();
  }

  @Test
  void theProxyDoesNotServeADeletedKey() throws Exception {
    Map<TopicPartition, Map<String, String>> topics = topicsOfEveryKind();
    try (ProxyProcess running = proxy().start();
        ProxyProcess stopped = proxy().arguments("--compacted-max-age", "12h").start()) {
      for (TopicPartition partition : topics.keySet()) {
        assertThat(rebuild(running, partition)).containsKey(KEY);
        assertThat(rebuild(stopped, partition)).containsKey(KEY);
      }
      stop(stopped);

      topics.forEach(DeletedKeysIT::deleteAndRestore);
      Instant deleted = Instant.now();
      stopped.start();
      // Settings that are read again any sooner count as watched throughout. A reader of a topic
      // that they call not compacted is then served unchecked, and fails at the gap.
      waitUntil(deleted.plus(MAX_STALENESS.multipliedBy(2)));

      SoftAssertions softly = new SoftAssertions();
      for (TopicPartition partition : topics.keySet()) {
        for (ProxyProcess proxy : List.of(running, stopped)) {
          softly
              .assertThat(rebuild(proxy, partition))
              .as("%s, stopped: %s", topics.get(partition), proxy == stopped)
              .isEqualTo(CLUSTER.records().state(partition, READ_COMMITTED));
        }
      }
      softly.assertAll();
    }
  }

  @Tag("soak")
  @Test
  void longAfterCompactedMaxAgeOnlyWhatIsNewAndOneBatchAreDownloaded() throws Exception {
    TopicPartition partition = create(FOR_A_DAY);
    CLUSTER.records().writeKilobytes(partition, "key", 1000);
    write(partition, "key-500", "2");
    Duration age = Duration.ofSeconds(3);
    String option = " --compacted-max-age " + age.toSeconds() + "s";
    List<String> commands = List.of("read" + option, "get -k key-500" + option);
    try (ProxyProcess running = proxy().arguments((Object[]) option.strip().split(" ")).start();
        ProxyProcess restarted = proxy().arguments((Object[]) option.strip().split(" ")).start()) {
      commands.forEach(line -> run(line, partition).exits(0));
      rebuild(running, partition);
      rebuild(restarted, partition);
      Instant cached = Instant.now();
      stop(restarted);
      restarted.start();
      long before = CLUSTER.broker(0).logBytes(partition).length;
      CLUSTER.records().writeKilobytes(partition, "new", 10);
      long written = CLUSTER.broker(0).logBytes(partition).length - before;
      Map<String, String> expected = CLUSTER.records().state(partition, READ_COMMITTED);
      waitUntil(cached.plus(MAX_STALENESS));

      Map<String, Runnable> deploys = new LinkedHashMap<>();
      deploys.put("proxy", () -> assertThat(rebuild(running, partition)).isEqualTo(expected));
      deploys.put("restarted", () -> assertThat(rebuild(restarted, partition)).isEqualTo(expected));
      commands.forEach(line -> deploys.put(line, () -> run(line, partition).exits(0)));
      SoftAssertions softly = new SoftAssertions();
      deploys.forEach(
          (name, deploy) -> {
            RELAY.resetCounters();
            deploy.run();
            softly
                .assertThat(RELAY.traffic().recordBytes())
                .as(name)
                .isBetween(written, written + BATCH_BYTES);
          });
      softly.assertAll();
    }
  }

  @Test
  void aRebuildThroughTheProxyMayTakeNineTenthsOfTheRetention() {
    Duration retention = Duration.ofSeconds(12);
    TopicPartition partition = create(settings("compact", retention.toMillis()));
    CLUSTER.security().grant(ALICE, partition.topic(), DESCRIBE_CONFIGS);
    CLUSTER.records().writeKilobytes(partition, "key", 6000);
    try (ProxyProcess proxy = proxy().start()) {
      assertThat(rebuild(proxy, partition).get(KEY)).isEqualTo("1");
      write(partition, KEY, null);
      CLUSTER.topics().compactQuietly(partition);
      waitUntil(Instant.now().plus(retention.dividedBy(4)));

      Instant start = Instant.now();
      Map<String, String> state = new HashMap<>();
      try (KafkaConsumer<byte[], byte[]> consumer = consumer(proxy, partition)) {
        consume(consumer, 1, state);
        waitUntil(start.plus(retention.multipliedBy(3).dividedBy(4)));
        CLUSTER.topics().compactAway(partition, KEY);
        assumeThat(Instant.now()).isBefore(start.plus(retention.multipliedBy(9).dividedBy(10)));
        consume(consumer, CLUSTER.topics().endOffset(partition), state);
      }
      assertThat(state.get(KEY)).isNull();
      assertThat(state.equals(CLUSTER.records().state(partition, READ_COMMITTED))).isTrue();
    }
  }

  /** Too much is new to catch up, and no cached key repeats, so nothing can be checked first. */
  @Test
  void aReaderThatWasServedUncheckedIsToldAndItsNextTryIsRight() throws Exception {
    Shell.assumeKcat();
    TopicPartition partition = create(PLAIN);
    CLUSTER.security().grant(ALICE, partition.topic(), DESCRIBE_CONFIGS);
    CLUSTER.records().writeKilobytes(partition, "cached", 200);
    try (ProxyProcess forJava = proxy().start();
        ProxyProcess forKcat = proxy().start()) {
      for (ProxyProcess proxy : List.of(forJava, forKcat)) {
        rebuild(proxy, partition);
        stop(proxy);
      }
      run("read", partition).exits(0);
      CLUSTER.records().writeKilobytes(partition, "later", 3000);
      deleteAndRestore(partition, PLAIN);
      forJava.start();
      forKcat.start();
      Map<String, String> expected = CLUSTER.records().state(partition, READ_COMMITTED);

      assertThatThrownBy(() -> rebuild(forJava, partition))
          .hasMessageContaining("error code " + Errors.POLICY_VIOLATION.code());
      assertThat(forJava.output()).contains(partition.toString());
      assertThat(rebuild(forJava, partition).keySet().equals(expected.keySet())).isTrue();

      assertThat(kcat(forKcat, partition).exits(1).err).containsIgnoringCase("policy violation");
      assertThat(kcat(forKcat, partition).lines().size()).isEqualTo(expected.size());

      assertThat(run("read", partition).exits(2).err).contains(partition.toString());
      assertThat(run("read", partition).lines().size()).isEqualTo(expected.size());
    }
  }

  /** Topics that hold the key, each with its settings. */
  private static Map<TopicPartition, Map<String, String>> topicsOfEveryKind() {
    Map<TopicPartition, Map<String, String>> topics = new LinkedHashMap<>();
    for (Map<String, String> settings : List.of(BRIEF, FOR_A_DAY, PLAIN)) {
      topics.put(create(settings), settings);
      TopicPartition described = create(settings);
      CLUSTER.security().grant(ALICE, described.topic(), DESCRIBE_CONFIGS);
      topics.put(described, settings);
    }
    Map<String, String> both = settings("compact,delete", 100);
    TopicPartition transactional = create(both);
    try (Transactions producer = CLUSTER.records().transactions(transactional)) {
      producer.write("kept", "aborted").abort().write("committed", "1").commit();
    }
    topics.put(transactional, both);
    return topics;
  }

  private static Map<String, String> settings(String policy, long deleteRetentionMs) {
    return Map.of("cleanup.policy", policy, "delete.retention.ms", "" + deleteRetentionMs);
  }

  private static TopicPartition create(Map<String, String> settings) {
    TopicPartition partition = CLUSTER.topics().createPartition(settings);
    CLUSTER.security().grant(ALICE, partition.topic(), READ);
    write(partition, KEY, "1");
    write(partition, "kept", "1");
    return partition;
  }

  private static void write(TopicPartition partition, String key, String value) {
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, key, value)));
  }

  /** Has the key and its tombstone erased, and then gives the topic these settings again. */
  private static void deleteAndRestore(TopicPartition partition, Map<String, String> settings) {
    CLUSTER.topics().configure(partition.topic(), BRIEF);
    write(partition, KEY, null);
    CLUSTER.topics().compactAway(partition, KEY);
    CLUSTER.topics().configure(partition.topic(), settings);
  }

  private static List<String> lines(TopicPartition partition) {
    List<String> lines = new ArrayList<>();
    CLUSTER.records().state(partition, READ_COMMITTED).forEach((k, v) -> lines.add(k + "=" + v));
    return lines;
  }

  private Outcome run(String line, TopicPartition partition) {
    return shell.run(
        line + " -K = -F {} -b {} -t {} --dir {}",
        login,
        RELAY.bootstrapServers(),
        partition.topic(),
        home.resolve(line.replace(' ', '_')));
  }

  private Outcome kcat(ProxyProcess proxy, TopicPartition partition) throws Exception {
    String line = "kcat -C -e -q -X fetch.wait.max.ms=10 -f %k\\n -F {} -b {} -t {}";
    return shell.finish(shell.program(line, login, proxy.bootstrapServers(), partition.topic()));
  }

  private static ProxyProcess.Builder proxy() {
    return ProxyProcess.builder(RELAY.bootstrapServers());
  }

  private static void stop(ProxyProcess proxy) throws Exception {
    assertThat(proxy.terminate().get(1, TimeUnit.MINUTES)).isZero();
  }

  private static Map<String, String> rebuild(ProxyProcess proxy, TopicPartition partition) {
    Map<String, String> state = new HashMap<>();
    try (KafkaConsumer<byte[], byte[]> consumer = consumer(proxy, partition)) {
      consume(consumer, CLUSTER.topics().endOffset(partition), state);
    }
    return state;
  }

  private static KafkaConsumer<byte[], byte[]> consumer(
      ProxyProcess proxy, TopicPartition partition) {
    Map<String, Object> config = CLUSTER.security().clientConfig(RELAY, ALICE);
    config.putAll(proxy.clientConfig());
    config.putAll(Map.of("isolation.level", "read_committed", "fetch.max.wait.ms", 10));
    KafkaConsumer<byte[], byte[]> consumer = CLUSTER.consumer(config);
    consumer.assign(List.of(partition));
    consumer.seek(partition, 0);
    return consumer;
  }

  private static void consume(
      KafkaConsumer<byte[], byte[]> consumer, long to, Map<String, String> state) {
    TopicPartition partition = consumer.assignment().iterator().next();
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInSameThread()
        .pollInterval(Duration.ZERO)
        .until(
            () -> {
              for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(20))) {
                String value = record.value() == null ? null : new String(record.value(), UTF_8);
                state.compute(new String(record.key(), UTF_8), (key, old) -> value);
              }
              return consumer.position(partition) >= to;
            });
  }

  /** Only to let a promised limit pass: what follows must be right at its first try. */
  private static void waitUntil(Instant time) {
    await().atMost(Duration.ofMinutes(1)).until(() -> Instant.now().isAfter(time));
  }
}
