package io.recordcache.benchmarks.compaction;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.TopicWriter;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Topics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * A topic of {@link Events} in 30 partitions, in full lz4 batches, which knows the state that a
 * reader must end in. Every key is written once before any changes, so a search for a repeated key
 * has the longest way to go. Not thread-safe.
 */
public final class CompactedTopic {
  static final int KEYS = Scale.of(1_000_000);
  static final int PARTITIONS = 30;

  /** The producer's {@code batch.size} for each column of {@link #newTable}. */
  static final List<Integer> BATCH_BYTES = List.of(Dataset.DEFAULT_BATCH_BYTES, 1_000_000);

  static final Map<String, String> COMPACT = Map.of("cleanup.policy", "compact");

  /** Each topic is named as the changelog of this store, so that Streams can restore it. */
  static final String STORE = "store";

  private static final int CHANGES_PER_DELETE = 10;

  final String application = Topics.uniqueName("application");
  final String name = application + "-" + STORE + "-changelog";
  final KeyState state = new KeyState();
  private final KafkaCluster kafka;
  private final int keys;
  private final int batchBytes;
  private final boolean keysRepeat;
  private final SplittableRandom random = new SplittableRandom(1);
  private int records;
  private byte[] lastUpdated = new byte[0];
  private byte[] lastDeleted = new byte[0];

  /** Creates it, and writes each key once. */
  CompactedTopic(
      KafkaCluster kafka,
      int keys,
      int batchBytes,
      boolean keysRepeat,
      Map<String, String> settings) {
    this.kafka = kafka;
    this.keys = keys;
    this.batchBytes = batchBytes;
    this.keysRepeat = keysRepeat;
    Map<String, String> all = new HashMap<>(settings);
    all.put("max.message.bytes", TopicWriter.MAX_MESSAGE_BYTES);
    kafka.topics().create(new NewTopic(name, PARTITIONS, (short) 1).configs(all));
    write(keys);
  }

  /** One with these keys, and then a fifth as many updates and deletes. No segment has rolled. */
  public static CompactedTopic changing(KafkaCluster kafka, int keys, int batchBytes) {
    CompactedTopic topic = new CompactedTopic(kafka, keys, batchBytes, true, COMPACT);
    topic.write(keys / 5);
    return topic;
  }

  static Table newTable(String heading) {
    return new Table(heading, "16 KiB batches", "1 MB batches");
  }

  /** Writes this share of the records that were written so far. */
  public void writeMore(double share) {
    write((int) (records * share));
  }

  /** Writes changes to random keys, of which a tenth are deletes, or new keys if none repeat. */
  void write(int count) {
    try (TopicWriter writer = new TopicWriter(kafka, name, "lz4", batchBytes)) {
      for (int end = records + count; records < end; records++) {
        boolean change = keysRepeat && records >= keys;
        byte[] key = Events.key(change ? random.nextInt(keys) : records);
        byte[] value = null;
        if (change && records % CHANGES_PER_DELETE == 0) {
          lastDeleted = key;
        } else {
          value = Events.value(records, random);
          lastUpdated = key;
        }
        state.put(key, value);
        writer.send(key, value);
      }
    }
  }

  byte[] lastUpdated() {
    return lastUpdated;
  }

  byte[] lastDeleted() {
    return lastDeleted;
  }

  List<TopicPartition> partitions() {
    return IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(name, n)).toList();
  }

  /**
   * Reads it all as a newly deployed process does, with a new consumer that is attached to the
   * cache if there is one. Throws unless that ends in the right state.
   */
  public void rebuild(Map<String, Object> connection, @Nullable RecordCache cache) {
    try (KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(connection)) {
      if (cache != null) {
        cache.attach(consumer);
      }
      consumer.assign(partitions());
      consumer.seekToBeginning(partitions());
      state.check(readToEnd(consumer));
    }
  }

  /** The state that the records after the consumer's positions make. */
  KeyState readToEnd(KafkaConsumer<byte[], byte[]> consumer) {
    KeyState rebuilt = new KeyState();
    Map<TopicPartition, Long> ends = new HashMap<>(consumer.endOffsets(partitions()));
    while (!ends.isEmpty()) {
      for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
        rebuilt.put(record.key(), record.value());
      }
      ends.entrySet().removeIf(end -> consumer.position(end.getKey()) >= end.getValue());
    }
    return rebuilt;
  }
}
