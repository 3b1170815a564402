package io.recordcache.pipeline.internal.rounds;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.pipeline.DeadLetterHandler;
import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.VirtualPartition;
import io.recordcache.pipeline.VirtualPartitionHandler;
import io.recordcache.pipeline.internal.group.PolledPartition;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import io.recordcache.pipeline.internal.group.Tenure;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A partition's rounds without a broker, a thread or a clock: the test runs each task itself. */
public final class SimulatedPartition implements PartitionProgress.Coordinator {
  static final TopicPartition PARTITION = new TopicPartition("orders", 0);

  /** A value that does not deserialize. */
  public static final String GARBLED = "garbled";

  final List<Runnable> tasks = new ArrayList<>();
  final List<Throwable> failures = new CopyOnWriteArrayList<>();
  final Tenure tenure = new Tenure(PARTITION, Uuid.ZERO_UUID, 0);

  // Settings, to be changed before start.
  Function<ConsumerRecord<String, String>, Object> partitioner = ConsumerRecord::key;
  Deserializer<String> values = SimulatedPartition::parse;
  Executor executor = tasks::add;
  int maxPartitions = 4;
  int minRoundRecords = 500;
  boolean manual;
  boolean exactMetadata;
  boolean hasStore;
  int attempts = 2;
  DeadLetterHandler deadLetters;
  PartitionWork<String, String> predecessor;

  PartitionWork<String, String> work;
  long now;

  SimulatedPartition start(VirtualPartitionHandler<String, String> handler) {
    return startEach(() -> handler);
  }

  SimulatedPartition startEach(Supplier<VirtualPartitionHandler<String, String>> handlers) {
    ProcessingOptions<String, String> options =
        new ProcessingOptions<>(
            handlers,
            partitioner,
            maxPartitions,
            new HandlerExecutor(executor),
            manual,
            exactMetadata,
            1 << 20,
            minRoundRecords,
            0,
            4_000,
            100,
            400,
            attempts,
            deadLetters,
            (partition, failure) -> failures.add(failure));
    work =
        new PartitionWork<>(
            tenure,
            new RecordDecoder<>(new StringDeserializer(), values),
            options,
            this,
            () -> now);
    work.startAfter(predecessor);
    return this;
  }

  public static String parse(String topic, byte[] bytes) {
    String text = new String(bytes, UTF_8);
    if (text.equals(GARBLED)) {
      throw new SerializationException(topic + " has a garbled value");
    }
    return text;
  }

  /** A key that falls in this virtual partition. */
  String keyOf(int index) {
    return IntStream.range(0, 10_000)
        .mapToObj(n -> "key-" + n)
        .filter(key -> VirtualPartitioner.bucket(key, maxPartitions) == index)
        .findFirst()
        .orElseThrow();
  }

  /** Adds one poll's records, each written as the letter of its virtual partition and an offset. */
  void add(String records) {
    add(
        Stream.of(records.split(" ", -1))
            .map(
                each ->
                    raw(Long.parseLong(each.substring(1)), keyOf(each.charAt(0) - 'A'), "value"))
            .toList());
  }

  void add(List<ConsumerRecord<byte[], byte[]>> records) {
    work.add(new PolledPartition(tenure, null, records, null));
  }

  /** Adds a poll that found no record through this offset. */
  void addGap(long through) {
    work.add(new PolledPartition(tenure, tenure.mark(through, Optional.empty()), List.of(), null));
  }

  static ConsumerRecord<byte[], byte[]> raw(long offset, String key, String value) {
    return new ConsumerRecord<>(
        PARTITION.topic(),
        PARTITION.partition(),
        offset,
        key == null ? null : key.getBytes(UTF_8),
        value.getBytes(UTF_8));
  }

  /** Runs the round that is waiting, in the order that the argument leaves its tasks in. */
  void runRound(Consumer<List<Runnable>> order) {
    List<Runnable> round = new ArrayList<>(tasks);
    tasks.clear();
    order.accept(round);
    round.forEach(Runnable::run);
  }

  void runRound() {
    runRound(round -> {});
  }

  void awaitRetry() {
    now += 400;
    work.retryIfDue();
  }

  /** Runs rounds and retries until nothing is left to do. */
  void runAll() {
    for (int rounds = 0; rounds < 10_000; rounds++) {
      awaitRetry();
      if (tasks.isEmpty()) {
        return;
      }
      runRound();
    }
    throw new AssertionError("the rounds never end");
  }

  Mark committable() {
    PartitionProgress.Snapshot snapshot = work.progress().uncommitted();
    return snapshot == null ? null : snapshot.mark();
  }

  /** The offset that a commit would now mark, or -1. */
  long through() {
    return committable() == null ? -1 : committable().offset();
  }

  public static List<Long> offsets(VirtualPartition<?, ?> partition) {
    return partition.records().stream().map(ConsumerRecord::offset).toList();
  }

  @Override
  public ConsumerGroupMetadata groupMetadata() {
    return null;
  }

  @Override
  public boolean isStopping() {
    return false;
  }

  @Override
  public boolean hasStore() {
    return hasStore;
  }

  @Override
  public boolean commitIfOnConsumerThread() {
    return false;
  }
}
