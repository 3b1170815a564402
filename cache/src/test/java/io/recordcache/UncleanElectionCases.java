package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Leaders;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * One unclean election, and all who had read the log before it. The log had kept-0 to kept-4 and
 * then lost-0 to lost-4; now new-0 to new-7 stand at offsets 5 to 12.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class UncleanElectionCases {
  private static final Duration LONG = Duration.ofDays(1);

  private final KafkaCluster kafka;
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private final Map<String, KafkaConsumer<byte[], byte[]>> consumers = new HashMap<>();
  private final Map<Duration, Witnesses> witnesses = new HashMap<>();
  private final List<RecordSnapshot> tailed = new CopyOnWriteArrayList<>();
  private TopicPartition log;
  private TopicPartition transactional;
  private Path closedCaches;
  private RecordCache tailing;
  private Repeater tail;
  private RecordReader pastTheCut;
  private RecordReader beforeTheCut;
  private RecordCache withVerdict;
  private RecordCache withTable;
  private Path closedTable;

  UncleanElectionCases(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  @BeforeAll
  void readThenElect(@TempDir Path directory, @TempDir Path another) {
    closedCaches = directory;
    closedTable = another;
    List<Integer> replicas = List.of(0, 1, 2);
    String topic =
        kafka
            .topics()
            .create(new NewTopic(Topics.uniqueName("unclean"), Map.of(0, replicas, 1, replicas)));
    log = new TopicPartition(topic, 0);
    transactional = new TopicPartition(topic, 1);
    kafka.records().writeSingly(log, "kept", 5);
    Transactions producer = keep(kafka.records().transactions(transactional));
    producer.write("key", "committed by a lost marker");

    Leaders.UncleanElection election = kafka.leaders().isolate(log, transactional);
    kafka.records().writeSingly(log, "lost", 5);
    producer.commit();
    readTheOldLog();

    election.complete();
    kafka.records().writeSingly(log, "new", 8);
    producer.forceAbort();
    kafka.topics().awaitNoOpenTransaction(transactional);
  }

  private void readTheOldLog() {
    try (Witnesses closing = Witnesses.onDisk(kafka.clientConfig(), log, closedCaches)) {
      closing.cache(7, "lost-2");
    }
    for (Duration maxStaleness : List.of(Duration.ZERO, Duration.ofMillis(500))) {
      witnesses.put(maxStaleness, keep(new Witnesses(kafka.clientConfig(), log, maxStaleness)));
      witnesses.get(maxStaleness).cache(7, "lost-2");
    }

    RecordCache strict = cache(Duration.ZERO);
    pastTheCut = keep(strict.read(log, 6, 10));
    beforeTheCut = keep(strict.read(log, 3, 10));
    assertThat(pastTheCut.next() && beforeTheCut.next()).isTrue();

    for (String protocol : List.of("classic", "consumer")) {
      for (String reset : List.of("none", "earliest")) {
        openConsumers(protocol, reset);
      }
    }

    withVerdict = cache(Duration.ZERO);
    assertThat(withVerdict.get(transactional, 0)).isPresent();

    withTable = cache(Duration.ofMillis(500));
    try (RecordCache closing = onClosedTable()) {
      for (RecordCache cache : List.of(withTable, closing)) {
        assertThat(TableChecks.of(cache, log.topic()).getAll(List.of("key-2", "key")))
            .extracting(record -> record.value())
            .containsExactly("lost-2", "committed by a lost marker");
      }
    }

    tailing = cache(LONG);
    AtomicLong position = new AtomicLong();
    tail = keep(new Repeater(() -> tailOnce(position)));
    tail.await(() -> tailed.size() == 10);
  }

  private RecordCache onClosedTable() {
    return RecordCache.builder(kafka.clientConfig())
        .storage(RecordStorage.onDisk(closedTable, 1 << 20))
        .build();
  }

  private void openConsumers(String protocol, String reset) {
    Map<String, Object> settings = Map.of("group.protocol", protocol, "auto.offset.reset", reset);
    RecordCache cache = cache(LONG);
    assertThat(cache.warm(log, 0, 10).isComplete()).isTrue();
    consumers.put("plain " + protocol + " " + reset, keep(kafka.consumer(settings)));
    consumers.put(
        "attached " + protocol + " " + reset, keep(cache.attach(kafka.consumer(settings))));
    for (String kind : List.of("plain", "attached")) {
      assertThat(Polls.upTo(Polls.at(consumer(kind, protocol, reset), log, 0), 10)).hasSize(10);
    }
  }

  /** Long-polls at the end, where the new leader will answer as if nothing had happened. */
  private void tailOnce(AtomicLong position) {
    FetchQuery query =
        FetchQuery.builder().add(log, position.get()).maxWait(Duration.ofMillis(200)).build();
    FetchResult.Partition fetched = tailing.fetch(query).partition(log);
    if (fetched.error().isEmpty()) {
      tailed.addAll(Caches.drain(fetched.reader()));
      position.set(fetched.nextOffset());
    }
  }

  @AfterAll
  void closeAll() throws Exception {
    while (!opened.isEmpty()) {
      opened.pop().close();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"PT0S", "PT0.5S"})
  void openCachesServeTheNewLog(Duration maxStaleness) {
    Polls.outlast(maxStaleness);

    assertSeeTheNewLog(witnesses.get(maxStaleness));
  }

  @Test
  void aRunningTableAndASavedOneAreBuiltAnew() {
    Polls.outlast(Duration.ofMillis(500));
    try (RecordCache reopened = onClosedTable()) {
      for (RecordCache cache : List.of(withTable, reopened)) {
        RecordTable<String, String> table = TableChecks.of(cache, log.topic());
        assertThat(table.size()).isEqualTo(8);
        assertThat(table.get("key")).isEmpty();
        TableChecks.assertAsConsumed(kafka, cache, log.topic());
      }
    }
  }

  @Test
  void cachesThatWereClosedServeTheNewLog() {
    try (Witnesses reopened = Witnesses.onDisk(kafka.clientConfig(), log, closedCaches)) {
      assertSeeTheNewLog(reopened);
    }
    try (Witnesses again = Witnesses.onDisk(kafka.clientConfig(), log, closedCaches)) {
      assertSeeTheNewLog(again);
    }
  }

  @Test
  void tailingDoesNotKeepTheTruncatedRangeAlive() {
    tail.await(() -> tailed.size() == 13);

    assertThat(tailing.get(log, 7).orElseThrow().value()).asString().isEqualTo("new-2");
    assertThat(tailing.stats().invalidations()).isEqualTo(1);
    new Doors(kafka, log, READ_COMMITTED).check(tailing);
  }

  @Test
  void aReaderThatPassedTheCutFails() {
    assertThatThrownBy(pastTheCut::next)
        .isInstanceOf(LogTruncationException.class)
        .hasMessageContaining(log.toString());
  }

  @Test
  void aReaderShortOfTheCutGoesOnInTheNewLog() {
    assertThat(Caches.drain(beforeTheCut))
        .isEqualTo(kafka.records().read(log, 4, 10, READ_COMMITTED));
  }

  @Test
  void aVerdictFallsWithTheMarkerThatItRestedOn() {
    Doors doors = new Doors(kafka, transactional, READ_COMMITTED);
    assertThat(doors.expected()).isEmpty();

    assertThat(withVerdict.get(transactional, 0)).isEmpty();
    doors.check(withVerdict);
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void anAttachedConsumerIsToldOfTheTruncationAsAPlainOneIs(String protocol) {
    LogTruncationException plain = truncation(consumer("plain", protocol, "none"));
    LogTruncationException attached = truncation(consumer("attached", protocol, "none"));

    assertThat(plain.divergentOffsets().get(log).offset()).isEqualTo(5);
    assertThat(attached.divergentOffsets()).isEqualTo(plain.divergentOffsets());
    assertThat(attached.offsetOutOfRangePartitions()).isEqualTo(plain.offsetOutOfRangePartitions());
    assertThat(Polls.upTo(Polls.at(consumer("attached", protocol, "none"), log, 0), 13))
        .isEqualTo(kafka.records().read(log, READ_COMMITTED));
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void anAttachedConsumerGoesBackToTheCutAsAPlainOneDoes(String protocol) {
    List<RecordSnapshot> plain = Polls.upTo(consumer("plain", protocol, "earliest"), 13);

    assertThat(plain).isEqualTo(kafka.records().read(log, 5, 13, READ_COMMITTED));
    assertThat(Polls.upTo(consumer("attached", protocol, "earliest"), 13)).isEqualTo(plain);
  }

  private static void assertSeeTheNewLog(Witnesses all) {
    all.allSee(7, "new-2");
    all.allSee(5, "new-0");
    all.allSee(4, "kept-4");
    all.allSee(12, "new-7");
  }

  private static LogTruncationException truncation(KafkaConsumer<byte[], byte[]> consumer) {
    List<RecordSnapshot> delivered = new ArrayList<>();
    LogTruncationException thrown =
        catchThrowableOfType(
            LogTruncationException.class, () -> Polls.upTo(consumer, 13, delivered));
    assertThat(delivered).isEmpty();
    return thrown;
  }

  private KafkaConsumer<byte[], byte[]> consumer(String kind, String protocol, String reset) {
    return consumers.get(kind + " " + protocol + " " + reset);
  }

  private RecordCache cache(Duration maxStaleness) {
    Map<String, Object> config = kafka.clientConfig();
    config.put("default.api.timeout.ms", 240_000);
    return keep(RecordCache.builder(config).maxStaleness(maxStaleness).build());
  }

  private <T extends AutoCloseable> T keep(T resource) {
    opened.push(resource);
    return resource;
  }
}
