package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.testkit.KafkaCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;

/** What a table's followers and futures cost, each beside the plainest way to the same end. */
public final class TableInService {
  private static final int FOLLOWERS = 4;
  private static final int CHANGED_KEYS = 100_000;
  private static final int CHANGES = 300_000;

  private final Table table = Table.comparison();
  private final SplittableRandom random = new SplittableRandom(3);
  private final KafkaCluster kafka;

  private TableInService(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  public static Table measure(KafkaCluster kafka) throws Exception {
    TableInService run = new TableInService(kafka);
    run.compareReads(KeyedTopic.write(kafka, Scale.of(1_000_000)));
    run.compareLatency();
    run.compareApplying(KeyedTopic.write(kafka, Scale.of(CHANGED_KEYS)));
    return run.table;
  }

  private void compareReads(KeyedTopic topic) throws Exception {
    try (RecordCache cache = topic.cache().build()) {
      RecordTable<byte[], byte[]> keys = cache.table(topic.name());
      List<Samples> read =
          Samples.inTurns(
              3,
              7,
              List.of(
                  () -> timeSnapshot(keys::follow, topic.keys()),
                  () -> timeSnapshot(keys::read, topic.keys())));
      table.compare("A follower's snapshot", read.get(0).time(), "`read`", read.get(1).time());

      Gets hits = new Gets(() -> Events.key(random.nextInt(topic.keys() / 100)), true);
      List<Cost> got =
          hits.time(
              key -> keys.getAsync(key).join().orElseThrow().value(),
              key -> keys.get(key).orElseThrow().value());
      table.compare(
          "`getAsync`", Cost.time(got.get(0).amount()), "`get`", Cost.time(got.get(1).amount()));
    }
  }

  private static double timeSnapshot(Supplier<RecordReader> open, int keys) {
    long start = System.nanoTime();
    try (RecordReader reader = open.get()) {
      take(reader, keys);
    }
    return (double) (System.nanoTime() - start);
  }

  private static void take(RecordReader reader, int records) {
    for (int i = 0; i < records; i++) {
      if (!reader.next() || reader.key() == null || reader.value() == null) {
        throw new IllegalStateException("A reader lacks a record");
      }
    }
  }

  /** Each contender has a topic of its own, and is timed from the write's acknowledgement. */
  private void compareLatency() throws Exception {
    KeyedTopic followed = KeyedTopic.write(kafka, 0);
    KeyedTopic awaited = KeyedTopic.write(kafka, 0);
    KeyedTopic tailed = KeyedTopic.write(kafka, 0);
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("linger.ms", 0));
        KafkaConsumer<byte[], byte[]> tail = Consumers.untuned(tailed.bootstrap());
        RecordCache cache = followed.cache().build();
        RecordReader changes = cache.table(followed.name()).follow()) {
      RecordTable<byte[], byte[]> own = cache.table(awaited.name());
      tail.assign(tailed.partitions());
      tailed.partitions().forEach(partition -> tail.seek(partition, 0));
      Callable<Double> whenVisible =
          () -> {
            CompletableFuture<Long> acknowledged = new CompletableFuture<>();
            RecordMetadata written =
                producer
                    .send(
                        change(awaited, 0),
                        (metadata, failure) -> acknowledged.complete(System.nanoTime()))
                    .get();
            own.whenVisible(
                    new TopicPartition(written.topic(), written.partition()), written.offset())
                .get();
            return (double) (System.nanoTime() - acknowledged.get());
          };
      List<Samples> seen =
          Samples.inTurns(
              2000,
              1000,
              List.of(
                  () -> timeFromAck(producer, change(followed, 0), () -> take(changes, 1)),
                  whenVisible,
                  () -> timeFromAck(producer, change(tailed, 0), () -> Consumers.pollSome(tail))));
      table.compare(
          "Acknowledged until followed", seen.get(0).time(), "consumer", seen.get(2).time());
      table.compare("Until `whenVisible`", seen.get(1).time(), "consumer", seen.get(2).time());
    }
  }

  /** A reader may see a record before its producer hears of it, so the time may be negative. */
  private static double timeFromAck(
      KafkaProducer<byte[], byte[]> producer,
      ProducerRecord<byte[], byte[]> record,
      Runnable await) {
    CompletableFuture<Long> acknowledged = new CompletableFuture<>();
    var unused =
        producer.send(record, (metadata, failure) -> acknowledged.complete(System.nanoTime()));
    await.run();
    long seen = System.nanoTime();
    return (double) (seen - acknowledged.join());
  }

  private ProducerRecord<byte[], byte[]> change(KeyedTopic topic, int key) {
    return new ProducerRecord<>(topic.name(), Events.key(key), Events.value(key, random));
  }

  private void compareApplying(KeyedTopic topic) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(FOLLOWERS);
    Map<String, Object> settings =
        Map.of("transactional.id", topic.name(), "compression.type", "lz4", "linger.ms", 100);
    try (RecordCache cache = topic.cache().build();
        KafkaProducer<byte[], byte[]> producer = kafka.producer(settings)) {
      producer.initTransactions();
      RecordTable<byte[], byte[]> keys = cache.table(topic.name());
      List<Samples> applied =
          Samples.inTurns(
              1,
              5,
              List.of(
                  () -> timeApplying(topic, keys, producer, threads, FOLLOWERS),
                  () -> timeApplying(topic, keys, producer, threads, 0)));
      table.compare(
          "A backlog, four followers", applied.get(0).time(), "none", applied.get(1).time());
    } finally {
      threads.shutdownNow();
    }
  }

  /** A transaction holds the changes back, so that the producer is done before the table begins. */
  private double timeApplying(
      KeyedTopic topic,
      RecordTable<byte[], byte[]> keys,
      KafkaProducer<byte[], byte[]> producer,
      ExecutorService threads,
      int followers)
      throws Exception {
    int changes = Scale.of(CHANGES);
    List<Future<?>> following = new ArrayList<>();
    for (int i = 0; i < followers; i++) {
      RecordReader reader = keys.follow();
      take(reader, topic.keys());
      following.add(
          threads.submit(
              () -> {
                try (reader) {
                  take(reader, changes);
                }
              }));
    }
    producer.beginTransaction();
    for (int i = 0; i < changes; i++) {
      var unused = producer.send(change(topic, i % topic.keys()));
    }
    producer.flush();
    CompletableFuture<?>[] visible =
        topic.partitions().stream()
            .map(partition -> keys.whenVisible(partition, kafka.topics().endOffset(partition) - 1))
            .toArray(CompletableFuture<?>[]::new);
    long start = System.nanoTime();
    producer.commitTransaction();
    CompletableFuture.allOf(visible).get();
    long nanos = System.nanoTime() - start;
    for (Future<?> follower : following) {
      follower.get();
    }
    return (double) nanos;
  }
}
