package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Owners that are killed, paused or overtaken. */
class CrashTest {
  private static final int PARTITIONS = 6;

  @TempDir Path directory;
  private String url;

  static Stream<Object[]> everyWay() {
    return Stream.of(Protocol.values())
        .flatMap(
            protocol ->
                Stream.of(Database.values()).map(database -> new Object[] {protocol, database}));
  }

  private JdbcMarkStore open(Database database) throws SQLException {
    url = database.create(directory);
    Database.execute(url, Worker.TABLE);
    return MarkStore.jdbc(Database.dataSource(url), "copier").createTableIfMissing();
  }

  private List<Long> rowsOf(int partition) throws SQLException {
    return Database.numbers(
        url,
        "SELECT record_offset FROM copied WHERE part = " + partition + " ORDER BY record_offset");
  }

  private static List<Long> upTo(long end) {
    return LongStream.range(0, end).boxed().toList();
  }

  @ParameterizedTest
  @EnumSource
  void aProcessKilledWhileStillAMemberResumesAfterItsStoredMark(Protocol protocol)
      throws IOException {
    Group group = new Group(protocol, 1).write(10);
    Path file = directory.resolve("marks");
    try (ChildProcess child = new ChildProcess(group, protocol, file.toString(), directory)) {
      child.awaitReady();
      assertThatThrownBy(() -> MarkStore.file(file)).hasMessageContaining("in use");
      assertThat(group.members()).isEqualTo(1);
    }
    try (Source<String, String> source = group.source().marks(MarkStore.file(file)).build()) {
      assertThat(Group.nextOffset(source)).isEqualTo(7);
    }
    assertThat(group.committed()).isEqualTo(3);
  }

  @ParameterizedTest
  @MethodSource("everyWay")
  void killsAndRebalancesLoseAndRepeatNoRow(Protocol protocol, Database database) throws Exception {
    open(database);
    Group group = new Group(protocol, PARTITIONS);
    Random random = new Random(Seeds.forTest(getClass()));
    Worker survivor = new Worker(group.config, group.topic, url, () -> {});
    AtomicBoolean feeding = new AtomicBoolean(true);
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      Future<?> surviving = threads.submit(survivor);
      Future<?> feeder = threads.submit(() -> feed(group, feeding));
      for (int kills = Group.SOAK ? 100 : 2; kills > 0; kills--) {
        try (ChildProcess child = new ChildProcess(group, protocol, url, directory)) {
          child.awaitReady();
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(random.nextInt(300)));
        }
      }
      feeding.set(false);
      feeder.get();
      long each = group.cluster.topics().endOffset(group.first);
      Group.await()
          .pollInterval(Duration.ofMillis(200))
          .until(
              () ->
                  surviving.isDone()
                      || Database.numbers(
                                  url, "SELECT SUM(last_offset + 1) FROM recordcache_marks_v1")
                              .get(0)
                          == each * PARTITIONS);
      survivor.stopped = true;
      surviving.get();
      for (int partition = 0; partition < PARTITIONS; partition++) {
        assertThat(rowsOf(partition)).isNotEmpty().isEqualTo(upTo(each));
      }
    } finally {
      feeding.set(false);
      survivor.stopped = true;
      threads.shutdown();
    }
  }

  private static void feed(Group group, AtomicBoolean feeding) {
    try (KafkaProducer<byte[], byte[]> producer = group.cluster.producer(Map.of("linger.ms", 20))) {
      while (feeding.get()) {
        for (int n = 0; n < 3 * PARTITIONS; n++) {
          var unused = producer.send(Records.of(group.partition(n % PARTITIONS), "key", "value"));
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
      }
    }
  }

  @ParameterizedTest
  @MethodSource("everyWay")
  void aPausedFormerOwnerCommitsNoRowAndDoesNotFenceTheNewOwner(
      Protocol protocol, Database database) throws SQLException {
    JdbcMarkStore store = open(database);
    Group group = new Group(protocol, 1).write(10);
    try (Source<String, String> paused =
            group.source(Map.of("max.poll.interval.ms", 3_000)).marks(store).build();
        Source<String, String> owner = group.source().marks(store).build()) {
      List<ConsumerRecord<String, String>> stale = read(paused, 10);
      Group.await().until(() -> group.members() == 0);
      List<ConsumerRecord<String, String>> fresh = read(owner, 10);

      assertThatThrownBy(() -> copy(store, paused, stale)).isInstanceOf(FencedException.class);
      assertThatThrownBy(() -> paused.commitMarks(List.of(paused.markOf(stale.get(9)))))
          .isInstanceOf(FencedException.class);
      paused.rewind();
      assertThat(rowsOf(0)).isEmpty();

      copy(store, owner, fresh);
      assertThat(rowsOf(0)).isEqualTo(upTo(10));
    }
  }

  @ParameterizedTest
  @MethodSource("everyWay")
  void anOwnerFencedByALateClaimClaimsAgainAndRewinds(Protocol protocol, Database database)
      throws SQLException {
    JdbcMarkStore store = open(database);
    Group group = new Group(protocol, 1).write(10);
    try (Source<String, String> source = group.source().marks(store).build()) {
      List<ConsumerRecord<String, String>> records = read(source, 10);
      copy(store, source, records.subList(0, 4));
      store.claim(List.of(group.first));
      assertThatThrownBy(() -> copy(store, source, records.subList(4, 10)))
          .isInstanceOf(FencedException.class);
      source.rewind();
      List<ConsumerRecord<String, String>> again = read(source, 6);
      assertThatThrownBy(() -> copy(store, source, records.subList(4, 10)))
          .as("records from before the new claim")
          .isInstanceOf(FencedException.class);
      copy(store, source, again.subList(0, 3));

      store.claim(List.of(group.first));
      assertThatThrownBy(() -> source.commitMarks(List.of(source.markOf(again.get(5)))))
          .isInstanceOf(FencedException.class);
      copy(store, source, read(source, 3));
      assertThat(rowsOf(0)).isEqualTo(upTo(10));
    }
  }

  private void copy(
      JdbcMarkStore store,
      Source<String, String> source,
      List<ConsumerRecord<String, String>> records)
      throws SQLException {
    try (Connection connection = Database.begin(url)) {
      Worker.insert(connection, records);
      store.save(connection, records.stream().map(source::markOf).toList());
      connection.commit();
    }
  }
}
