package io.recordcache.internal.fetch.compaction;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.PartitionRuns;
import io.recordcache.internal.transport.Environment;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** One generation of a partition's stored batches, as records. Aborted ones are included. */
record RecordSource(
    CachedPartition partition, long generation, Decoder decoder, Environment environment) {
  RunScanner walkFrom(long offset) {
    return new RunScanner(partition, generation, offset, environment.currentTimeMillis());
  }

  /** Reads the records of some batches that lie in {@code [from, to)}. */
  RecordReader read(Slice batches, long from, long to) {
    TopicPartition name = new TopicPartition(partition.key().topic(), partition.key().partition());
    return decoder.forward(name, List.of(batches), from, Math.min(to, batches.to()));
  }

  /** The stored batches from the one that covers an offset, or null. */
  @Nullable Slice batchesAt(long offset) {
    PartitionRuns.Loaded run = partition.runs().load(generation, offset, 1);
    return run == null ? null : run.slice().with(Slice.NONE_ABORTED, null);
  }

  /** The key of the stored record at an offset; null if there is none. */
  byte @Nullable [] keyAt(long offset) {
    Slice batches = batchesAt(offset);
    if (batches == null) {
      return null;
    }
    try (RecordReader records = read(batches, offset, offset + 1)) {
      return records.next() ? records.copy().key() : null;
    }
  }
}
