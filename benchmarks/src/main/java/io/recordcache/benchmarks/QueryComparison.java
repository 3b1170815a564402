package io.recordcache.benchmarks;

import io.recordcache.ReadQuery;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.Units;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Measures queries of a topic of 12 partitions beside a tuned consumer: what the newest 50 records
 * download, and how fast a warm merge is. Each record's successor in time is in another partition,
 * which is the most work that a merge can have.
 *
 * <p>The one optional argument is the number of records in each partition.
 */
public final class QueryComparison {
  private static final int PARTITIONS = 12;
  private static final int NEWEST = 50;
  private static final int WARM_UP_ROUNDS = 6;
  private static final int ROUNDS = 11;

  private final KafkaCluster kafka;
  private final int recordsEach;
  private final int records;
  private final String topic;
  private final List<TopicPartition> partitions;

  private QueryComparison(KafkaCluster kafka, int recordsEach) {
    this.kafka = kafka;
    this.recordsEach = recordsEach;
    records = PARTITIONS * recordsEach;
    String name = kafka.topics().create(PARTITIONS, Map.of("retention.ms", "-1"));
    topic = name;
    partitions = IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(name, n)).toList();
  }

  public static void main(String[] arguments) {
    int recordsEach = arguments.length == 0 ? 100_000 : Integer.parseInt(arguments[0]);
    if (recordsEach < NEWEST) {
      throw new IllegalArgumentException("A partition needs " + NEWEST + " records or more");
    }
    try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().start()) {
      QueryComparison comparison = new QueryComparison(kafka, recordsEach);
      comparison.write();
      comparison.compareNewest();
      comparison.compareMerge();
    }
  }

  /** Record number N has the timestamp N. Batches are full, and of the producer's default size. */
  private void write() {
    SplittableRandom random = new SplittableRandom(1);
    try (KafkaProducer<byte[], byte[]> producer =
        kafka.producer(Map.of("compression.type", "lz4", "linger.ms", 10_000))) {
      for (int n = 0; n < records; n++) {
        var unused =
            producer.send(
                new ProducerRecord<>(
                    topic, n % PARTITIONS, (long) n, Events.key(n), Events.value(n, random)));
      }
    }
    long written = partitions.stream().mapToLong(kafka.topics()::endOffset).sum();
    check(written == records, "Wrote " + written + " records of " + records);
    long bytes = partitions.stream().mapToLong(each -> kafka.broker(0).logBytes(each).length).sum();
    System.out.println(records + " records, " + Units.bytes((double) bytes));
  }

  /** The consumer takes the last 50 of each partition, as it must before it can sort them. */
  private void compareNewest() {
    Relay relay = kafka.relay();
    ReadQuery newest = query().order(ReadQuery.Order.NEWEST_FIRST).limit(NEWEST).build();
    try (RecordCache cache = RecordCache.builder(relay.clientConfig()).build();
        RecordReader reader = cache.read(newest)) {
      for (int n = 1; n <= NEWEST; n++) {
        check(reader.next() && reader.timestamp() == records - n, "Not the newest records");
      }
    }
    long ofCache = relay.traffic().bytesDown();
    relay.resetCounters();
    try (KafkaConsumer<byte[], byte[]> consumer = Consumers.forReplay(relay.bootstrapServers())) {
      consumer.assign(partitions);
      consumer.endOffsets(partitions).forEach((each, end) -> consumer.seek(each, end - NEWEST));
      poll(consumer, PARTITIONS * NEWEST);
    }
    System.out.println("Downloaded for the newest " + NEWEST + ", cold");
    System.out.println("  query: " + Units.bytes((double) ofCache));
    System.out.println("  consumer: " + Units.bytes((double) relay.traffic().bytesDown()));
  }

  private void compareMerge() {
    try (RecordCache cache =
            RecordCache.builder(kafka.clientConfig())
                .storage(RecordStorage.inMemory(Runtime.getRuntime().maxMemory() / 2))
                .build();
        KafkaConsumer<byte[], byte[]> consumer = Consumers.forReplay(kafka.bootstrapServers())) {
      partitions.forEach(each -> cache.warm(each, 0, recordsEach));
      long downloaded = cache.stats().bytesFromBrokers();
      consumer.assign(partitions);
      List<String> names =
          List.of("consumer, not merging", "OLDEST_FIRST", "NEWEST_FIRST", "BY_PARTITION");
      double[][] rates =
          inTurns(
              List.of(
                  () -> {
                    partitions.forEach(each -> consumer.seek(each, 0));
                    return poll(consumer, records);
                  },
                  () -> read(cache, ReadQuery.Order.OLDEST_FIRST),
                  () -> read(cache, ReadQuery.Order.NEWEST_FIRST),
                  () -> read(cache, ReadQuery.Order.BY_PARTITION)));
      check(cache.stats().bytesFromBrokers() == downloaded, "A warm cache downloaded");
      System.out.println("All records, warm: median (range) of " + ROUNDS + " passes");
      for (int i = 0; i < rates.length; i++) {
        System.out.printf(
            "  %s: %s M records/s (%s to %s), %sx%n",
            names.get(i),
            Units.number(rates[i][ROUNDS / 2] / 1e6),
            Units.number(rates[i][0] / 1e6),
            Units.number(rates[i][ROUNDS - 1] / 1e6),
            Units.number(rates[i][ROUNDS / 2] / rates[0][ROUNDS / 2]));
      }
    }
  }

  /** Each contender's records a second, sorted. All must return the same sum. */
  private double[][] inTurns(List<LongSupplier> contenders) {
    double[][] rates = new double[contenders.size()][ROUNDS];
    long expected = contenders.get(0).getAsLong();
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (int i = 0; i < contenders.size(); i++) {
        long start = System.nanoTime();
        long sum = contenders.get(i).getAsLong();
        rates[i][Math.max(0, round)] = records * 1e9 / (System.nanoTime() - start);
        check(sum == expected, "The contenders read different records");
      }
    }
    Arrays.stream(rates).forEach(Arrays::sort);
    return rates;
  }

  private long read(RecordCache cache, ReadQuery.Order order) {
    long sum = 0;
    try (RecordReader reader = cache.read(query().order(order).build())) {
      while (reader.next()) {
        ByteBuffer value = Objects.requireNonNull(reader.value());
        sum += reader.offset() + Objects.requireNonNull(reader.key()).remaining();
        sum += value.get(value.limit() - 1);
      }
    }
    return sum;
  }

  private static long poll(KafkaConsumer<byte[], byte[]> consumer, int records) {
    long sum = 0;
    for (int left = records; left > 0; ) {
      for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
        byte[] value = record.value();
        sum += record.offset() + record.key().length + value[value.length - 1];
        left--;
      }
    }
    return sum;
  }

  private ReadQuery.Builder query() {
    return ReadQuery.builder().topic(topic);
  }

  private static void check(boolean condition, String message) {
    if (!condition) {
      throw new IllegalStateException(message);
    }
  }
}
