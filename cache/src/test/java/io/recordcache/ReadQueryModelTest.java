package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Topics;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

/** Random queries give what is worked out from a plain consumer's records. */
class ReadQueryModelTest extends OnSharedBroker {
  private static final int QUERIES = Boolean.getBoolean("recordcache.soak") ? 1500 : 80;

  private final Random random = new Random(Seeds.forTest(getClass()));
  private final long startMs = System.currentTimeMillis() - 3_600_000;

  @Test
  void onOddPartitionsColdWarmAndOffline() {
    String topic = kafka.topics().create(4);
    TopicPartition transactional = new TopicPartition(topic, 0);
    TopicPartition empty = new TopicPartition(topic, 1);
    TopicPartition outOfOrder = new TopicPartition(topic, 2);
    TopicPartition inOrder = new TopicPartition(topic, 3);
    TopicPartition compacted = kafka.topics().createPartition(Map.of("cleanup.policy", "compact"));

    SampleLog.append(Map.of("compression.type", "lz4"), 7, records(outOfOrder, 0, 150, 300));
    kafka.topics().deleteRecordsBefore(outOfOrder, 10);
    SampleLog.append(Map.of(), 12, records(inOrder, 0, 200, 1));
    SampleLog.append(Map.of(), 9, records(compacted, 0, 150, 30));
    kafka.topics().compact(compacted);
    try (KafkaProducer<byte[], byte[]> producer =
        kafka.producer(
            Map.of(
                "transactional.id",
                Topics.uniqueName("model"),
                "transaction.timeout.ms",
                600_000))) {
      writeTransactions(producer, transactional);
      for (IsolationLevel isolation : IsolationLevel.values()) {
        check(isolation, List.of(transactional, empty, outOfOrder, inOrder, compacted));
      }
    }
  }

  /** The markers are an hour later than the records, and the last transaction stays open. */
  private void writeTransactions(KafkaProducer<byte[], byte[]> producer, TopicPartition partition) {
    producer.initTransactions();
    for (int first = 0; first < 120; first += 10) {
      producer.beginTransaction();
      send(producer, records(partition, first, 1 + random.nextInt(10), 30));
      if (random.nextInt(3) == 0) {
        producer.abortTransaction();
      } else {
        producer.commitTransaction();
      }
    }
    kafka.topics().awaitNoOpenTransaction(partition);
    producer.beginTransaction();
    send(producer, records(partition, 120, 3, 30));
  }

  private static void send(
      KafkaProducer<byte[], byte[]> producer, List<ProducerRecord<byte[], byte[]>> records) {
    records.stream().map(producer::send).toList().forEach(OnSharedBroker::resultOf);
  }

  private List<ProducerRecord<byte[], byte[]>> records(
      TopicPartition partition, int first, int count, int disorderMs) {
    boolean needsKeys = partition.partition() == 0;
    return IntStream.range(first, first + count)
        .mapToObj(
            n -> {
              int key = random.nextInt(random.nextBoolean() ? 4 : 80);
              return new ProducerRecord<>(
                  partition.topic(),
                  partition.partition(),
                  startMs + 10L * n + random.nextInt(disorderMs),
                  key == 3 && !needsKeys ? null : (key == 0 ? "" : "key-" + key).getBytes(UTF_8),
                  n % 11 == 0 ? null : (n + " ").repeat(random.nextInt(300)).getBytes(UTF_8));
            })
        .toList();
  }

  private void check(IsolationLevel isolation, List<TopicPartition> partitions) {
    List<RandomQuery.Log> logs = partitions.stream().map(each -> log(each, isolation)).toList();
    Path directory = scratch.resolve(isolation.name());
    try (RecordCache filler = on(isolation, directory).build()) {
      partitions.forEach(each -> warm(filler, each));
    }

    int answered = 0;
    try (RecordCache cold = Caches.on(relay, isolation).build();
        RecordCache warm = Caches.on(relay, isolation).build();
        RecordCache offline = on(isolation, directory).offline(true).build()) {
      partitions.forEach(each -> warm(warm, each));
      long filled = warm.stats().bytesFromBrokers();
      for (int i = 0; i < QUERIES; i++) {
        RandomQuery query = new RandomQuery(random, logs);
        List<RecordSnapshot> expected = query.answer();
        answered += expected.isEmpty() ? 0 : 1;
        // Those that are spared keep the stretches that earlier queries have left.
        partitions.stream().filter(each -> random.nextInt(4) > 0).forEach(cold::invalidate);
        assertAnswers(offline, query, false, expected, "offline, " + isolation + ", " + query);
        assertAnswers(warm, query, false, expected, "warm, " + isolation + ", " + query);
        assertAnswers(cold, query, true, expected, "cold, " + isolation + ", " + query);
      }
      assertThat(warm.stats().bytesFromBrokers()).isEqualTo(filled);
    }
    assertThat(answered).isGreaterThan(QUERIES / 4);
  }

  private static void warm(RecordCache cache, TopicPartition partition) {
    cache.warm(partition, cache.offsets(partition).from(), Long.MAX_VALUE);
  }

  private RecordCacheBuilder on(IsolationLevel isolation, Path directory) {
    return Caches.on(relay, isolation).storage(RecordStorage.onDisk(directory, 64 << 20));
  }

  private RandomQuery.Log log(TopicPartition partition, IsolationLevel isolation) {
    return new RandomQuery.Log(
        partition,
        kafka.topics().startOffset(partition),
        isolation == IsolationLevel.READ_COMMITTED
            ? kafka.topics().lastStableOffset(partition)
            : kafka.topics().endOffset(partition),
        kafka.records().read(partition, isolation));
  }

  private static void assertAnswers(
      RecordCache cache,
      RandomQuery random,
      boolean mayFollow,
      List<RecordSnapshot> expected,
      String description) {
    boolean follows = random.follows && mayFollow;
    List<RecordSnapshot> actual = new ArrayList<>();
    try (RecordReader reader = cache.read(random.build(mayFollow))) {
      while (next(reader, follows, actual.size() < expected.size())) {
        actual.add(RecordSnapshot.of(reader.copy()));
      }
    } catch (RuntimeException e) {
      throw new AssertionError(description, e);
    }
    assertThat(addresses(actual)).as(description).isEqualTo(addresses(expected));
    assertThat(actual).as(description).isEqualTo(expected);
  }

  /** Gives no call any time, so that a search is stopped and resumed at every batch. */
  private static boolean next(RecordReader reader, boolean follows, boolean expected) {
    if (follows) {
      return reader.next(Duration.ZERO)
          || reader.next(expected ? PATIENCE : Duration.ofMillis(100));
    }
    while (true) {
      try {
        return reader.next(Duration.ZERO);
      } catch (TimeoutException e) {
        assertThat(e).hasMessageContaining("call next again");
      }
    }
  }

  private static List<String> addresses(List<RecordSnapshot> records) {
    return records.stream().map(r -> r.topic() + "-" + r.partition() + "@" + r.offset()).toList();
  }
}
