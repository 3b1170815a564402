package io.recordcache.pipeline;

import static io.recordcache.pipeline.Group.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.RecordCache;
import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.pipeline.internal.rounds.SimulatedPartition;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Virtual partitions over a broker, in a group of one member. */
class VirtualPartitionsTest {
  private final List<Throwable> failures = new CopyOnWriteArrayList<>();

  private VirtualPartitionsBuilder<String, String> over(SourceBuilder<String, String> source) {
    return quick(source.build()).onFailure((partition, failure) -> failures.add(failure));
  }

  @ParameterizedTest
  @EnumSource
  void runsOnePartitionOnManyThreadsAtOnce(Protocol protocol) {
    Group group = new Group(protocol, 1).write(1, 400, 400);
    CountDownLatch together = new CountDownLatch(8);
    try (VirtualPartitions<String, String> running =
        over(group.source())
            .maxPartitions(8)
            .start(
                () ->
                    partition -> {
                      together.countDown();
                      together.await();
                    })) {
      group.awaitCommitted(running, 400);
    }
    assertThat(failures).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"CLASSIC, 0", "CLASSIC, 2", "CONSUMER, 0", "CONSUMER, 2"})
  void keysKeepTheirOrderThroughFailuresOnAnyExecutor(Protocol protocol, int threads) {
    Group group = new Group(protocol, 2);
    ExecutorService pool = Executors.newFixedThreadPool(Math.max(1, threads));
    try (KeyOrder order = new KeyOrder(group, 2);
        VirtualPartitions<String, String> running =
            over(group.source())
                .executor(threads == 0 ? Runnable::run : pool)
                .start(() -> order::handle)) {
      for (int n = 0; n < 200; n++) {
        order.write();
      }
      order.assertAllHandledInOrder();
      assertThat(running.termination()).isNotDone();
    } finally {
      pool.shutdown();
    }
    assertThat(failures).isNotEmpty().allMatch(failure -> "injected".equals(failure.getMessage()));
  }

  @ParameterizedTest
  @CsvSource({"CLASSIC, false", "CLASSIC, true", "CONSUMER, false", "CONSUMER, true"})
  @ResourceLock(Group.RELAY)
  void aRetryDownloadsNothing(Protocol protocol, boolean cached) {
    Group group = new Group(protocol, 1).write(1, 300, 30);
    Relay relay = group.cluster.relay();
    relay.reset();
    AtomicInteger attempts = new AtomicInteger();
    try (RecordCache cache = RecordCache.builder(relay.clientConfig()).build()) {
      SourceBuilder<String, String> source = group.source(relay.clientConfig());
      try (VirtualPartitions<String, String> running =
          over(cached ? source.cache(cache) : source)
              .start(
                  () ->
                      partition -> {
                        if (SimulatedPartition.offsets(partition).contains(150L)
                            && attempts.incrementAndGet() <= 3) {
                          throw new IOException("injected");
                        }
                      })) {
        group.awaitCommitted(running, 300);
      }
    }
    assertThat(attempts).hasValue(4);
    assertThat(relay.traffic().recordBytes())
        .isEqualTo(group.cluster.broker(0).logBytes(group.first).length);
  }

  @ParameterizedTest
  @EnumSource
  @ResourceLock(Group.RELAY)
  void aStuckHandlerStopsTheDownloadOfItsPartitionAndOfNoOther(Protocol protocol) {
    Group group = new Group(protocol, 2);
    group
        .cluster
        .records()
        .write(
            Map.of(),
            IntStream.range(0, 8_000)
                .mapToObj(n -> Records.of(group.first, "key-" + n, "v".repeat(1_000)))
                .toList());
    group.config.put("max.partition.fetch.bytes", 100_000);
    Relay relay = group.cluster.relay();
    relay.reset();
    CountDownLatch released = new CountDownLatch(1);
    try (VirtualPartitions<String, String> running =
        over(group.source(relay.clientConfig()))
            .maxQueuedBytes(500_000)
            .start(
                () ->
                    partition -> {
                      if (partition.topicPartition().equals(group.first)
                          && partition.index() == 0) {
                        released.await();
                      }
                    })) {
      Group.await().until(() -> relay.traffic().recordBytes() > 350_000);
      // Fetches go on for the other partition, and each could have brought more of this one.
      for (long end = 1; end <= 8; end++) {
        long expected = end;
        group.cluster.records().write(group.partition(1), "value", 1);
        Group.await().until(() -> group.committed(group.partition(1)) == expected);
      }
      assertThat(relay.traffic().recordBytes())
          .as("the limit, one poll and one fetch")
          .isLessThan(720_000);
      assertThat(group.committed()).isEqualTo(-1);
      released.countDown();
      group.awaitCommitted(running, 8_000);
    }
  }

  @ParameterizedTest
  @EnumSource
  void givesUpOnlyTheRecordsToBlame(Protocol protocol) {
    Group group = new Group(protocol, 1).write(10);
    group
        .cluster
        .records()
        .write(Map.of(), List.of(Records.of(group.first, "key", SimulatedPartition.GARBLED)));
    group.write(10);
    List<Long> givenUp = new CopyOnWriteArrayList<>();
    Set<Long> handled = ConcurrentHashMap.newKeySet();
    try (VirtualPartitions<String, String> running =
        over(group.source())
            .deadLetter(2, (record, cause) -> givenUp.add(record.offset()))
            .start(
                () ->
                    partition -> {
                      if (SimulatedPartition.offsets(partition).contains(4L)) {
                        throw new IOException("injected");
                      }
                      handled.addAll(SimulatedPartition.offsets(partition));
                    })) {
      group.awaitCommitted(running, 21);
    }
    assertThat(givenUp).containsExactly(4L, 10L);
    assertThat(handled).hasSize(19);
  }

  @ParameterizedTest
  @EnumSource
  void collapsedTransactionsCopyEachRecordOnceThroughAbortsAndRestarts(Protocol protocol) {
    Group group = new Group(protocol, 1).write(12);
    TopicPartition copies = group.cluster.topics().createPartition();
    AtomicInteger transactions = new AtomicInteger();
    for (long stopAt : new long[] {6, 12}) {
      // With no commit of its own, what the group's offset shows came from the transactions.
      try (KafkaProducer<byte[], byte[]> producer =
          group.cluster.producer(Map.of("transactional.id", group.id))) {
        producer.initTransactions();
        try (VirtualPartitions<String, String> running =
            over(group.source())
                .maxPartitions(1)
                .manualMarking()
                .commitInterval(Duration.ofDays(1))
                .start(
                    () ->
                        partition -> {
                          for (ConsumerRecord<String, String> record : partition.records()) {
                            if (record.offset() < stopAt) {
                              partition.transaction(
                                  producer,
                                  () -> {
                                    producer.send(Records.of(copies, null, record.value())).get();
                                    partition.markAsConsumed(record);
                                    if (transactions.incrementAndGet() % 4 == 0) {
                                      throw new IOException("injected");
                                    }
                                  });
                            }
                          }
                        })) {
          group.awaitCommitted(running, stopAt);
        }
      }
    }
    group.cluster.topics().awaitNoOpenTransaction(copies);
    assertThat(values(group, copies)).isEqualTo(values(group, group.first));
    assertThat(group.cluster.records().read(copies, IsolationLevel.READ_UNCOMMITTED))
        .hasSizeGreaterThan(12);
  }

  private static List<?> values(Group group, TopicPartition partition) {
    return group.cluster.records().read(partition, IsolationLevel.READ_COMMITTED).stream()
        .map(RecordSnapshot::value)
        .toList();
  }

  @ParameterizedTest
  @EnumSource
  void aFencedMemberClaimsAgainAndGoesOnFromTheStoredMark(
      Protocol protocol, @TempDir Path directory) throws SQLException {
    JdbcMarkStore store =
        MarkStore.jdbc(Database.dataSource(Database.SQLITE.create(directory)), "reader")
            .createTableIfMissing();
    Group group = new Group(protocol, 1).write(10);
    try (VirtualPartitions<String, String> running =
        over(group.source().marks(store)).start(() -> partition -> {})) {
      group.awaitCommitted(running, 10);
      store.claim(List.of(group.first));
      group.write(10).awaitCommitted(running, 20);
    }
    assertThat(failures).singleElement().isInstanceOf(FencedException.class);
    assertThat(store.load(List.of(group.first)).get(group.first).offset()).isEqualTo(19);
  }

  @ParameterizedTest
  @EnumSource
  void anUnfitMarkEndsTheProcessingAndIsThrownByClose(Protocol protocol) {
    Group group = new Group(protocol, 1).write(10);
    ObservedStore store = new ObservedStore(Mark.of(group.first, 50));
    Source<String, String> source = group.source().marks(store).build();
    VirtualPartitions<String, String> running = quick(source).start(() -> partition -> {});
    assertThatThrownBy(() -> source.poll(Duration.ZERO)).isInstanceOf(IllegalStateException.class);
    assertThat(running.termination())
        .failsWithin(Duration.ofSeconds(90))
        .withThrowableThat()
        .withCauseInstanceOf(UnfitMarkException.class);
    assertThat(store.closed).isTrue();
    assertThatThrownBy(running::close).hasCauseInstanceOf(UnfitMarkException.class);
    source.close();
  }
}
