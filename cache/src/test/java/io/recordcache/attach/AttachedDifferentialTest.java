package io.recordcache.attach;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Caches;
import io.recordcache.RecordCache;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Makes the same random calls on a plain and an attached consumer. Repeat a run with {@code
 * -Drecordcache.seed}.
 */
class AttachedDifferentialTest extends ConsumerFixture {
  private static final long SEED = Seeds.forTest(AttachedDifferentialTest.class);
  private static final int CALLS = Boolean.getBoolean("recordcache.soak") ? 3000 : 100;

  private static final List<TopicPartition> partitions = new ArrayList<>();
  private static final List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();

  @BeforeAll
  static void write() {
    Random random = new Random(SEED);
    partitions.addAll(filledTopic(3, 600));
    kafka.topics().deleteRecordsBefore(partitions.get(0), 77);
    TopicPartition compacted = kafka.topics().createPartition(Map.of("cleanup.policy", "compact"));
    TopicPartition transactional = kafka.topics().createPartition();
    partitions.addAll(List.of(compacted, transactional));

    for (String codec : List.of("none", "lz4")) {
      String id = Topics.uniqueName("tx");
      producers.add(
          kafka.producer(
              Map.of(
                  "transactional.id", id,
                  "transaction.timeout.ms", "900000",
                  "compression.type", codec)));
    }
    producers.forEach(KafkaProducer::initTransactions);
    for (int round = 0; round < 8; round++) {
      producers.forEach(KafkaProducer::beginTransaction);
      for (int batch = 0; batch < 8; batch++) {
        writeBatch(producers.get(random.nextInt(2)), List.of(compacted, transactional), random);
      }
      for (KafkaProducer<byte[], byte[]> producer : producers) {
        if (random.nextBoolean()) {
          producer.commitTransaction();
        } else {
          producer.abortTransaction();
        }
      }
    }
    kafka.topics().awaitNoOpenTransaction(compacted);
    kafka.topics().awaitNoOpenTransaction(transactional);
    kafka.topics().compact(compacted);
    producers.get(0).beginTransaction();
    writeBatch(producers.get(0), List.of(transactional), random);
  }

  private static void writeBatch(
      KafkaProducer<byte[], byte[]> producer, List<TopicPartition> targets, Random random) {
    for (TopicPartition partition : targets) {
      for (int left = 1 + random.nextInt(12); left > 0; left--) {
        String value = random.nextInt(10) == 0 ? null : "value-" + random.nextLong();
        Future<?> unused = producer.send(Records.of(partition, "key-" + random.nextInt(80), value));
      }
    }
    producer.flush();
  }

  @AfterAll
  static void endTransaction() {
    producers.get(0).abortTransaction();
    producers.forEach(KafkaProducer::close);
  }

  @ParameterizedTest(name = "{0}, {1} then {2}")
  @CsvSource({
    "classic, READ_COMMITTED, READ_UNCOMMITTED",
    "classic, READ_UNCOMMITTED, READ_COMMITTED",
    "consumer, READ_COMMITTED, READ_UNCOMMITTED",
    "consumer, READ_UNCOMMITTED, READ_COMMITTED"
  })
  void coldThenWarm(String protocol, IsolationLevel first, IsolationLevel second) {
    Random random = new Random(SEED + protocol.length() + first.id());
    RecordCache cache = cache();
    new Pair(cache, protocol, first, random).run();
    long downloaded = cache.stats().bytesFromBrokers();

    new Pair(cache, protocol, first, random).run();
    assertThat(cache.stats().bytesFromBrokers()).isEqualTo(downloaded);

    new Pair(cache, protocol, second, random).run();
    assertThat(cache.stats().errors()).isZero();
  }

  @ParameterizedTest(name = "{0}, {1}")
  @CsvSource({"classic, READ_COMMITTED", "consumer, READ_UNCOMMITTED", "consumer, READ_COMMITTED"})
  void underEviction(String protocol, IsolationLevel isolation) {
    RecordCache cache = cache(options -> options.storage(RecordStorage.inMemory(48 << 10)));
    new Pair(cache, protocol, isolation, new Random(SEED - protocol.length() - isolation.id()))
        .run();
    assertThat(cache.stats().evictions()).isPositive();
    assertThat(cache.stats().errors()).isZero();
  }

  /**
   * Two consumers in step. They may cut the same records into different polls, so after each poll
   * the plain one catches up, and what it has delivered beyond the attached one is kept for later.
   */
  private final class Pair {
    private final KafkaConsumer<byte[], byte[]> plain;
    private final KafkaConsumer<byte[], byte[]> attached;
    private final Random random;
    private final Map<TopicPartition, Long> starts;
    private final Map<TopicPartition, Long> ends;
    private final Map<TopicPartition, Deque<RecordSnapshot>> ahead = new HashMap<>();

    Pair(RecordCache cache, String protocol, IsolationLevel isolation, Random random) {
      this.random = random;
      Map<String, Integer> limits =
          Map.of(
              "fetch.max.wait.ms",
              2,
              "fetch.max.bytes",
              1 << (10 + random.nextInt(8)),
              "max.partition.fetch.bytes",
              1 << (9 + random.nextInt(5)),
              "max.poll.records",
              20 + random.nextInt(200));
      plain = consumer(protocol, limits, Caches.isolation(isolation));
      attached = cache.attach(consumer(protocol, limits, Caches.isolation(isolation)));
      starts = plain.beginningOffsets(partitions);
      ends = plain.endOffsets(partitions);
    }

    void run() {
      try (plain;
          attached) {
        assign(someOf(partitions));
        for (int call = 0; call < CALLS; call++) {
          randomCall();
        }
        assign(partitions);
        both(consumer -> consumer.resume(partitions));
        partitions.forEach(each -> move(each, consumer -> consumer.seek(each, starts.get(each))));
        repeat(this::pollBoth, () -> remaining() == 0);
        ends.forEach((each, end) -> both(c -> assertThat(c.position(each)).isEqualTo(end)));
      }
    }

    private void randomCall() {
      List<TopicPartition> assigned = partitions.stream().filter(ahead::containsKey).toList();
      List<TopicPartition> some = someOf(assigned);
      TopicPartition one = some.get(0);
      long offset = random.nextLong(starts.get(one), ends.get(one) + 1);
      switch (random.nextInt(16)) {
        case 0 -> assign(someOf(partitions));
        case 1 -> both(consumer -> consumer.pause(some));
        case 2, 3 -> both(consumer -> consumer.resume(some));
        case 4 -> move(one, consumer -> consumer.seekToBeginning(List.of(one)));
        case 5 -> move(one, consumer -> consumer.seekToEnd(List.of(one)));
        case 6, 7, 8, 9 -> move(one, consumer -> consumer.seek(one, offset));
        default -> {
          long before = remaining();
          pollBoth();
          repeat(this::pollBoth, () -> before == 0 || remaining() < before);
        }
      }
    }

    private List<TopicPartition> someOf(List<TopicPartition> all) {
      List<TopicPartition> shuffled = new ArrayList<>(all);
      Collections.shuffle(shuffled, random);
      return shuffled.subList(0, 1 + random.nextInt(all.size()));
    }

    private void both(Consumer<KafkaConsumer<byte[], byte[]>> call) {
      call.accept(plain);
      call.accept(attached);
    }

    private void assign(List<TopicPartition> assignment) {
      both(consumer -> consumer.assign(assignment));
      ahead.keySet().retainAll(assignment);
      assignment.stream().filter(each -> !ahead.containsKey(each)).forEach(this::restart);
    }

    private void move(TopicPartition partition, Consumer<KafkaConsumer<byte[], byte[]>> seek) {
      both(seek);
      restart(partition);
    }

    private void restart(TopicPartition partition) {
      assertThat(attached.position(partition)).isEqualTo(plain.position(partition));
      ahead.put(partition, new ArrayDeque<>());
    }

    /** The offsets that the attached consumer has yet to pass in partitions that are not paused. */
    private long remaining() {
      Set<TopicPartition> paused = attached.paused();
      return ahead.keySet().stream()
          .filter(each -> !paused.contains(each))
          .mapToLong(each -> ends.get(each) - attached.position(each))
          .sum();
    }

    private void pollBoth() {
      ConsumerRecords<byte[], byte[]> delivered = attached.poll(Duration.ofMillis(2));
      assertThat(ahead.keySet()).containsAll(delivered.partitions());
      assertThat(delivered.partitions()).noneMatch(plain.paused()::contains);
      ahead.forEach(
          (partition, queue) -> {
            long position = attached.position(partition);
            repeat(this::pollPlain, () -> plain.position(partition) >= position);
            List<RecordSnapshot> passed = new ArrayList<>();
            while (!queue.isEmpty() && queue.element().offset() < position) {
              passed.add(queue.remove());
            }
            assertThat(RecordSnapshot.ofAll(delivered.records(partition)))
                .as("%s up to %d, with seed %d", partition, position, SEED)
                .isEqualTo(passed);
          });
    }

    private void pollPlain() {
      for (RecordSnapshot record : poll(plain)) {
        ahead.get(new TopicPartition(record.topic(), record.partition())).add(record);
      }
    }
  }
}
