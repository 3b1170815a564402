package io.recordcache.benchmarks.workload;

import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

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
  TEN_TIMES("lz4", 1, 10_000_000, Dataset.DEFAULT_BATCH_BYTES),
  MANY_PARTITIONS("lz4", 1_000, 1_000, Dataset.DEFAULT_BATCH_BYTES),

  /** One uncompressed record of two bytes in each batch. There are fewer: each takes a request. */
  TINY_BATCHES("none", 1, 100_000, 0),
  LARGE_BATCHES("lz4", 1, 1_000_000, 1 << 20),

  /** Starts empty, for benchmarks that append. */
  TAIL("lz4", 1, 0, Dataset.DEFAULT_BATCH_BYTES);

  private static final int DEFAULT_BATCH_BYTES = 16_384;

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
    this.recordsPerPartition = recordsPerPartition;
    this.batchBytes = batchBytes;
  }

  /** The name in lower case, with hyphens. */
  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  public String topic() {
    return "recordcache-benchmark-" + label();
  }

  /** The producer's {@code compression.type}. */
  public String codec() {
    return codec;
  }

  public List<TopicPartition> partitions() {
    String topic = topic();
    return IntStream.range(0, partitionCount).mapToObj(i -> new TopicPartition(topic, i)).toList();
  }

  /** Each partition's offsets run from 0 to just below this. */
  public int recordsPerPartition() {
    return recordsPerPartition;
  }

  public int records() {
    return partitionCount * recordsPerPartition;
  }

  /** The producer's {@code batch.size}. */
  int batchBytes() {
    return batchBytes;
  }
}
