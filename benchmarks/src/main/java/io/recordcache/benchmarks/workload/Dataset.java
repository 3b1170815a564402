package io.recordcache.benchmarks.workload;

import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;

/**
 * A topic that benchmarks read. The first five are the standard workload: one partition of a
 * million {@link Events} in full batches of the producer's default size. The others each change one
 * thing about {@link #LZ4}.
 */
public enum Dataset {
  LZ4("lz4"),
  ZSTD("zstd"),
  SNAPPY("snappy"),
  GZIP("gzip"),
  NONE("none"),
  /** {@link Articles}, which take about as much room as the million events. */
  PROSE("lz4", 1, 250_000, Dataset.DEFAULT_BATCH_BYTES),
  MANY_PARTITIONS("lz4", 1_000, 1_000, Dataset.DEFAULT_BATCH_BYTES),

  /** One uncompressed record of two bytes in each batch. There are fewer: each takes a request. */
  TINY_BATCHES("none", 1, 100_000, 0),
  LARGE_BATCHES("lz4", 1, 1_000_000, 1 << 20),

  /** Fewer events, so that the demo is soon over on a small machine. */
  DEMO("lz4", 1, 300_000, Dataset.DEFAULT_BATCH_BYTES);

  public static final int DEFAULT_BATCH_BYTES = 16_384;

  private final String topic = "recordcache-benchmark-" + label();
  private final String codec;
  private final int partitionCount;
  private final int recordsPerPartition;
  private final int batchBytes;

  Dataset(String codec) {
    this(codec, 1, 1_000_000, DEFAULT_BATCH_BYTES);
  }

  Dataset(String codec, int partitionCount, int recordsPerPartition, int batchBytes) {
    this.codec = codec;
    this.partitionCount = partitionCount;
    this.recordsPerPartition = Scale.of(recordsPerPartition);
    this.batchBytes = batchBytes;
  }

  /** The name in lower case, with hyphens. */
  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  public String topic() {
    return topic;
  }

  public List<TopicPartition> partitions() {
    return IntStream.range(0, partitionCount).mapToObj(i -> new TopicPartition(topic, i)).toList();
  }

  /** Each partition's offsets run from 0 to just below this. */
  public int recordsPerPartition() {
    return recordsPerPartition;
  }

  public int records() {
    return partitionCount * recordsPerPartition;
  }

  /**
   * Creates and fills the topic, always with the same keys and values, and checks that it is whole.
   */
  public void write(KafkaCluster kafka) {
    Map<String, String> limit = Map.of("max.message.bytes", TopicWriter.MAX_MESSAGE_BYTES);
    kafka.topics().create(new NewTopic(topic, partitionCount, (short) 1).configs(limit));
    Map<String, Object> settings = TopicWriter.fullBatches(topic, codec, batchBytes);
    if (this == TINY_BATCHES) {
      // Each record is flushed, and should not wait for a response as well.
      settings.put("acks", "0");
    }
    SplittableRandom random = new SplittableRandom(1);
    try (TopicWriter writer = new TopicWriter(kafka, topic, settings)) {
      for (int n = 0; n < records(); n++) {
        writer.send(new ProducerRecord<>(topic, n / recordsPerPartition, key(n), value(n, random)));
        if (this == TINY_BATCHES) {
          // Even with a batch.size of 0, a waiting batch has room for more such records.
          writer.flush();
        }
      }
    }
    Awaitility.await(topic + " has " + records() + " records")
        .atMost(Duration.ofMinutes(2))
        .until(() -> partitions().stream().mapToLong(kafka.topics()::endOffset).sum() == records());
  }

  private byte @Nullable [] key(int sequence) {
    return switch (this) {
      case TINY_BATCHES -> null;
      case PROSE -> Articles.key(sequence);
      default -> Events.key(sequence);
    };
  }

  private byte[] value(int sequence, SplittableRandom random) {
    return switch (this) {
      case TINY_BATCHES -> new byte[2];
      case PROSE -> Articles.value(sequence, random);
      default -> Events.value(sequence, random);
    };
  }
}
