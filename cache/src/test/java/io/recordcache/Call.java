package io.recordcache;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;

/** The calls that read one partition, each run to its end with any failure thrown as it is. */
enum Call {
  GET,
  GET_ASYNC,
  GET_ALL,
  READ,
  READ_BACKWARD,
  FETCH,
  OFFSETS,
  OFFSET_AT,
  WARM;

  Object on(RecordCache cache, TopicPartition partition) {
    return switch (this) {
      case GET -> cache.get(partition, 0);
      case GET_ASYNC -> await(cache.getAsync(partition, 0));
      case GET_ALL -> cache.getAll(List.of(new RecordAddress(partition, 0)));
      case READ -> Caches.drain(cache.read(partition));
      case READ_BACKWARD -> Caches.drain(cache.readBackward(partition, Long.MAX_VALUE));
      case FETCH ->
          cache
              .fetch(FetchQuery.builder().add(partition, 0).build())
              .partition(partition)
              .batches();
      case OFFSETS -> cache.offsets(partition);
      case OFFSET_AT -> cache.offsetAt(partition, Instant.EPOCH);
      case WARM -> cache.warm(partition, 0, Long.MAX_VALUE);
    };
  }

  private static Object await(Future<?> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException e) {
      throw (RuntimeException) e.getCause();
    }
  }
}
