package io.recordcache.benchmarks;

import io.recordcache.ReadQuery;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.contender.Replays;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.TopicWriter;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Measures queries of a topic of 12 partitions beside a tuned consumer: what the newest 50 records
 * download, and how fast a warm merge is. Each record's successor in time is in another partition,
 * which is the most work that a merge can have.
 */
public final class QueryComparison {
  private static final int PARTITIONS = 12;
  private static final int NEWEST = 50;
  private static final int NEWEST_TOPICS = 20;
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

  public static Table measure(KafkaCluster kafka) throws Exception {
    Table table = Table.comparison();
    compareNewest(kafka, table);
    QueryComparison comparison = new QueryComparison(kafka, Scale.of(100_000));
    comparison.write();
    comparison.compareMerge(table);
    return table;
  }

  /**
   * How many batches hold a partition's newest records depends on how full its last one is. So this
   * is the mean of topics whose lengths are spread over more than one batch.
   */
  private static void compareNewest(KafkaCluster kafka, Table table) {
    int topics = Scale.of(NEWEST_TOPICS);
    long ofCache = 0;
    long ofConsumer = 0;
    for (int n = 0; n < topics; n++) {
      QueryComparison comparison = new QueryComparison(kafka, 2000 + 7 * n);
      comparison.write();
      ofCache += comparison.bytesForNewestByQuery();
      ofConsumer += comparison.bytesForNewestByConsumer();
    }
    table.compare(
        "Bytes for the newest " + NEWEST + ", cold",
        Cost.bytes(ofCache / topics),
        "consumer",
        Cost.bytes(ofConsumer / topics));
  }

  /** Record number N has the timestamp N. Batches are full, and of the producer's default size. */
  private void write() {
    SplittableRandom random = new SplittableRandom(1);
    Map<String, ?> settings = Map.of("compression.type", "lz4", "linger.ms", 10_000);
    try (TopicWriter writer = new TopicWriter(kafka, topic, settings)) {
      for (int n = 0; n < records; n++) {
        byte[] value = Events.value(n, random);
        writer.send(new ProducerRecord<>(topic, n % PARTITIONS, (long) n, Events.key(n), value));
      }
    }
  }

  private long bytesForNewestByQuery() {
    Relay relay = kafka.relay();
    relay.resetCounters();
    ReadQuery newest = query().order(ReadQuery.Order.NEWEST_FIRST).limit(NEWEST).build();
    try (RecordCache cache = RecordCache.builder(relay.clientConfig()).build();
        RecordReader reader = cache.read(newest)) {
      for (int n = 1; n <= NEWEST; n++) {
        check(reader.next() && reader.timestamp() == records - n, "Not the newest records");
      }
    }
    return relay.traffic().bytesDown();
  }

  /** It takes the last 50 of each partition, as it must before it can sort them. */
  private long bytesForNewestByConsumer() {
    Relay relay = kafka.relay();
    relay.resetCounters();
    try (KafkaConsumer<byte[], byte[]> consumer = Consumers.forReplay(relay.bootstrapServers())) {
      consumer.assign(partitions);
      consumer.endOffsets(partitions).forEach((each, end) -> consumer.seek(each, end - NEWEST));
      Replays.poll(consumer, PARTITIONS * NEWEST);
    }
    return relay.traffic().bytesDown();
  }

  private void compareMerge(Table table) throws Exception {
    try (RecordCache cache =
            RecordCache.builder(kafka.clientConfig())
                .storage(RecordStorage.inMemory(Runtime.getRuntime().maxMemory() / 2))
                .build();
        KafkaConsumer<byte[], byte[]> consumer = Consumers.forReplay(kafka.bootstrapServers())) {
      partitions.forEach(each -> cache.warm(each, 0, recordsEach));
      long downloaded = cache.stats().bytesFromBrokers();
      consumer.assign(partitions);
      LongSupplier unmerged =
          () -> {
            partitions.forEach(each -> consumer.seek(each, 0));
            return Replays.poll(consumer, records);
          };
      long sum = unmerged.getAsLong();
      List<Samples> nanos =
          Samples.inTurns(
              WARM_UP_ROUNDS,
              ROUNDS,
              List.of(
                  () -> nanosEach(unmerged, sum),
                  () -> nanosEach(() -> read(cache, ReadQuery.Order.OLDEST_FIRST), sum),
                  () -> nanosEach(() -> read(cache, ReadQuery.Order.NEWEST_FIRST), sum)));
      check(cache.stats().bytesFromBrokers() == downloaded, "A warm cache downloaded");
      Cost peer = nanos.get(0).rate();
      table.compare("Warm, `OLDEST_FIRST`", nanos.get(1).rate(), "consumer", peer);
      table.compare("Warm, `NEWEST_FIRST`", nanos.get(2).rate(), "consumer", peer);
    }
  }

  private double nanosEach(LongSupplier pass, long expectedSum) {
    long start = System.nanoTime();
    check(pass.getAsLong() == expectedSum, "The contenders read different records");
    return (double) (System.nanoTime() - start) / records;
  }

  private long read(RecordCache cache, ReadQuery.Order order) {
    return Replays.query(cache, query().order(order).build(), records);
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
