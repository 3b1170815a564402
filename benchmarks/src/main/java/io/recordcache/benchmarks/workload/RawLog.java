package io.recordcache.benchmarks.workload;

import io.recordcache.FetchQuery;
import io.recordcache.FetchResult;
import io.recordcache.RecordCache;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** A dataset's batches as the broker holds them, read through a cache that is then thrown away. */
public final class RawLog {

  private static final int FETCH_BYTES = 4 << 20;

  private RawLog() {}

  /** A copy of each batch, in log order. */
  public static List<byte[]> batches(String bootstrap, Dataset dataset) {
    List<byte[]> batches = new ArrayList<>();

    try (RecordCache cache =
        RecordCache.builder(Map.of("bootstrap.servers", bootstrap))
            .storage(RecordStorage.inMemory(8L * FETCH_BYTES))
            .build()) {
      for (TopicPartition partition : dataset.partitions()) {
        for (long offset = 0; offset < dataset.recordsPerPartition(); ) {
          FetchQuery query =
              FetchQuery.builder().add(partition, offset).maxPartitionBytes(FETCH_BYTES).build();
          FetchResult.Partition fetched = cache.fetch(query).partition(partition);
          if (fetched.error().isPresent()) {
            throw fetched.error().get();
          }
          ByteBuffer bytes = fetched.batches();
          for (int at = bytes.position(); at < bytes.limit(); ) {
            byte[] batch = new byte[BatchHeader.LOG_OVERHEAD + bytes.getInt(at + Long.BYTES)];
            bytes.get(at, batch);
            batches.add(batch);
            at += batch.length;
          }
          offset = fetched.nextOffset();
        }
      }
    }
    return batches;
  }

  /** The size of all the batches. */
  public static long bytes(String bootstrap, Dataset dataset) {
    return batches(bootstrap, dataset).stream().mapToLong(batch -> batch.length).sum();
  }
}
