package io.recordcache.attach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.RecordCache;
import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/** Members of real groups behave as they do without the cache. */
@Tag("clients")
class AttachedGroupTest extends ConsumerFixture {
  private static final int COUNT = 300;
  private static final Map<String, String> SMALL_STEPS =
      Map.of("max.poll.records", "50", "max.partition.fetch.bytes", "4096");

  private static List<TopicPartition> partitions;
  private static List<RecordSnapshot> expected;

  @BeforeAll
  static void write() {
    partitions = filledTopic(4, COUNT);
    expected = reference(partitions);
  }

  /** Prepares a consumer for use: attaches it, or leaves it plain. */
  private interface Setup extends UnaryOperator<KafkaConsumer<byte[], byte[]>> {}

  /** Runs a scenario plain, then on a cold cache, then on that cache warm. */
  private void plainColdAndWarm(Consumer<Setup> scenario) {
    scenario.accept(plain -> plain);
    RecordCache cache = cache();
    scenario.accept(cache::attach);
    relay.resetCounters();
    scenario.accept(cache::attach);
    assertThat(relay.traffic().recordBytes()).as("downloaded when warm").isZero();
  }

  private static KafkaConsumer<byte[], byte[]> subscribed(KafkaConsumer<byte[], byte[]> consumer) {
    consumer.subscribe(List.of(partitions.get(0).topic()));
    return consumer;
  }

  private static long committed(KafkaConsumer<byte[], byte[]> consumer) {
    return total(consumer.committed(Set.copyOf(partitions)));
  }

  private static long total(Map<TopicPartition, OffsetAndMetadata> offsets) {
    return offsets.values().stream().mapToLong(each -> each == null ? 0 : each.offset()).sum();
  }

  @BothProtocols
  void aSuccessorResumesAtWhatWasCommitted(String protocol) {
    plainColdAndWarm(
        setup -> {
          Map<String, String> group = newGroup(protocol);
          List<RecordSnapshot> records;
          try (var first = subscribed(setup.apply(consumer(protocol, group, SMALL_STEPS)))) {
            records = take(first, COUNT);
            first.commitSync();
            assertThat(committed(first)).isEqualTo(records.size());
            assertThat(take(first, 1)).as("read and not committed").isNotEmpty();
          }
          try (var next = subscribed(setup.apply(consumer(protocol, group, SMALL_STEPS)))) {
            records.addAll(take(next, expected.size() - records.size()));
            CompletableFuture<Long> acknowledged = new CompletableFuture<>();
            next.commitAsync(
                (offsets, error) -> acknowledged.complete(error == null ? total(offsets) : -1));
            pollIdle(next, acknowledged::isDone);
            assertThat(acknowledged.join()).isEqualTo(expected.size());
          }
          assertThat(sorted(records)).isEqualTo(expected);
        });
  }

  /** Notes what it is shown in the {@link Seen} that its consumer's settings hold. */
  public static final class Interceptor implements ConsumerInterceptor<byte[], byte[]> {
    private Seen seen;

    @Override
    public void configure(Map<String, ?> settings) {
      seen = (Seen) settings.get("seen");
    }

    @Override
    public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
      seen.records.addAll(RecordSnapshot.ofAll(records));
      return records;
    }

    @Override
    public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {
      seen.committed = total(offsets);
    }

    @Override
    public void close() {
      seen.closed = true;
    }
  }

  private static final class Seen {
    final List<RecordSnapshot> records = new ArrayList<>();
    volatile long committed;
    boolean closed;
  }

  @BothProtocols
  void autoCommitInterceptorsAndMetricsSeeEveryRecord(String protocol) {
    plainColdAndWarm(
        setup -> {
          Seen seen = new Seen();
          Map<String, Object> settings =
              Map.of(
                  "enable.auto.commit",
                  "true",
                  "auto.commit.interval.ms",
                  "20",
                  "interceptor.classes",
                  Interceptor.class.getName(),
                  "seen",
                  seen);
          try (var consumer =
              subscribed(setup.apply(consumer(protocol, newGroup(protocol), settings)))) {
            assertThat(take(consumer, expected.size())).isEqualTo(seen.records);
            pollIdle(consumer, () -> seen.committed == expected.size());
            assertThat(committed(consumer)).isEqualTo(expected.size());
            assertThat(metric(consumer, "records-consumed-total")).isEqualTo(expected.size());
          }
          assertThat(sorted(seen.records)).isEqualTo(expected);
          assertThat(seen.closed).isTrue();
        });
  }

  @BothProtocols
  void closeCommitsLeavesTheGroupAndEndsItsConnections(String protocol) throws Exception {
    Map<String, String> group = newGroup(protocol);
    Map<String, String> onlyOnClose =
        Map.of("enable.auto.commit", "true", "auto.commit.interval.ms", "600000");
    var consumer = subscribed(cache().attach(consumer(protocol, group, onlyOnClose, SMALL_STEPS)));
    int delivered = take(consumer, COUNT).size();

    consumer.close();

    String id = group.get("group.id");
    var offsets = kafka.admin().listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata();
    assertThat(total(offsets.get())).isEqualTo(delivered);
    assertThat(kafka.admin().describeConsumerGroups(List.of(id)).all().get().get(id).members())
        .isEmpty();
    await().atMost(Duration.ofMinutes(1)).until(() -> relay.openConnections() == 0);
    assertThatIllegalStateException().isThrownBy(() -> poll(consumer));
  }

  /** A member that commits all it reads, and reads only when told to. */
  private static final class Member implements ConsumerRebalanceListener {
    final KafkaConsumer<byte[], byte[]> consumer;
    final Set<TopicPartition> owned = new HashSet<>();

    Member(KafkaConsumer<byte[], byte[]> consumer) {
      this.consumer = consumer;
      consumer.subscribe(List.of(partitions.get(0).topic()), this);
    }

    List<RecordSnapshot> read(int count) {
      consumer.resume(owned);
      List<RecordSnapshot> records = take(consumer, count);
      consumer.pause(owned);
      consumer.commitSync();
      return records;
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> gained) {
      owned.addAll(gained);
      consumer.pause(gained);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> lost) {
      owned.removeAll(lost);
    }
  }

  @BothProtocols
  void rebalancesInMidStreamLoseAndRepeatNothing(String protocol) {
    RecordCache cache = cache();
    warm(cache, partitions.subList(0, 3));
    Map<String, String> group = newGroup(protocol);
    Member first = new Member(cache.attach(consumer(protocol, group, SMALL_STEPS)));
    pollIdle(first.consumer, () -> first.owned.size() == 4);
    List<RecordSnapshot> records = first.read(COUNT / 2);

    Member second = new Member(cache.attach(consumer(protocol, group, SMALL_STEPS)));
    repeat(
        () -> List.of(first, second).forEach(each -> assertThat(poll(each.consumer)).isEmpty()),
        () -> first.owned.size() == 2 && second.owned.size() == 2);
    assertThat(first.owned).doesNotContainAnyElementsOf(second.owned);
    records.addAll(first.read(COUNT / 2));
    records.addAll(second.read(COUNT / 2));

    second.consumer.close();
    pollIdle(first.consumer, () -> first.owned.size() == 4);
    records.addAll(first.read(expected.size() - records.size()));

    assertThat(sorted(records)).isEqualTo(expected);
    assertThat(cache.stats().hits()).isPositive();
  }

  @BothProtocols
  void wakeupEndsAPollAndLosesNothing(String protocol) {
    plainColdAndWarm(
        setup -> {
          try (var consumer =
              subscribed(setup.apply(consumer(protocol, newGroup(protocol), SMALL_STEPS)))) {
            List<RecordSnapshot> records = take(consumer, 1);
            consumer.wakeup();
            assertThatThrownBy(() -> poll(consumer)).isInstanceOf(WakeupException.class);
            records.addAll(take(consumer, expected.size() - records.size()));
            assertThat(sorted(records)).isEqualTo(expected);

            long fetches = relay.traffic().fetches();
            CompletableFuture<?> waker =
                CompletableFuture.runAsync(
                    () -> {
                      repeat(Thread::yield, () -> relay.traffic().fetches() > fetches + 1);
                      consumer.wakeup();
                    });
            assertThatThrownBy(() -> consumer.poll(FOREVER)).isInstanceOf(WakeupException.class);
            waker.join();
          }
        });
  }

  @BothProtocols
  void currentLagCountsDownToZero(String protocol) {
    plainColdAndWarm(
        setup -> {
          try (var consumer =
              subscribed(setup.apply(consumer(protocol, newGroup(protocol), SMALL_STEPS)))) {
            for (int left = expected.size(); left > 0; ) {
              List<RecordSnapshot> records = take(consumer, 1);
              RecordSnapshot last = records.get(records.size() - 1);
              assertThat(consumer.currentLag(partitions.get(last.partition())))
                  .hasValue(COUNT - 1 - last.offset());
              left -= records.size();
            }
          }
        });
  }

  @BothProtocols
  void offsetsOutsideTheLogAreResetThoughTheyWereCached(String protocol) {
    List<TopicPartition> one = filledTopic(1, COUNT);
    TopicPartition partition = one.get(0);
    List<RecordSnapshot> kept = reference(one).subList(101, COUNT);
    RecordCache cache = cache(options -> options.maxStaleness(Duration.ZERO));
    warm(cache, one);
    kafka.topics().deleteRecordsBefore(partition, 101);

    for (Setup setup : List.<Setup>of(plain -> plain, cache::attach)) {
      Function<String, KafkaConsumer<byte[], byte[]>> resetting =
          policy ->
              fromStart(
                  setup.apply(
                      consumer(protocol, newGroup(protocol), Map.of("auto.offset.reset", policy))),
                  one);
      try (var earliest = resetting.apply("earliest")) {
        assertThat(take(earliest, kept.size())).isEqualTo(kept);
        earliest.seek(partition, COUNT + 1);
        assertThat(take(earliest, kept.size())).isEqualTo(kept);
      }
      try (var latest = resetting.apply("latest")) {
        pollIdle(latest, () -> latest.position(partition) == COUNT);
      }
      try (var none = resetting.apply("none")) {
        none.seek(partition, 100);
        assertThatThrownBy(() -> take(none, 1))
            .isInstanceOfSatisfying(
                OffsetOutOfRangeException.class,
                e -> assertThat(e.offsetOutOfRangePartitions()).containsEntry(partition, 100L));
      }
    }
    assertThat(cache.stats().hits()).isPositive();
  }

  @BothProtocols
  void aRecreatedTopicGivesNoOldRecordAndIsCachedAgain(String protocol) {
    List<TopicPartition> one = filledTopic(1, 10);
    TopicPartition partition = one.get(0);
    RecordCache cache = cache();
    var consumer = cache.attach(consumer(protocol, newGroup(protocol)));
    take(fromStart(consumer, one), 10);

    kafka.topics().recreate(partition.topic());
    kafka.records().write(partition, "new", 20);
    List<RecordSnapshot> fresh = reference(one);

    List<RecordSnapshot> records = new ArrayList<>();
    repeat(() -> records.addAll(poll(consumer)), () -> records.contains(fresh.get(19)));
    assertThat(fresh).containsAll(records);
    consumer.seek(partition, 0);
    assertThat(take(consumer, 20)).isEqualTo(fresh);
    relay.resetCounters();
    consumer.seek(partition, 0);
    assertThat(take(consumer, 20)).isEqualTo(fresh);
    assertThat(relay.traffic().recordBytes()).isZero();
  }
}
