package io.recordcache.internal.read;

import io.recordcache.internal.fetch.compaction.MissedTombstonesException;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Route;
import java.util.List;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.ApiException;
import org.jspecify.annotations.Nullable;

/**
 * One partition's answer to a query: an error, or watermarks and perhaps batches.
 *
 * @param route by which a broker was asked for the batches; null if they are of a stored log
 */
public record QueryAnswer(
    @Nullable KafkaException error,
    Watermarks watermarks,
    List<Slice> slices,
    @Nullable Route route) {
  QueryAnswer(@Nullable KafkaException error, Watermarks watermarks, List<Slice> slices) {
    this(error, watermarks, slices, null);
  }

  static QueryAnswer failed(KafkaException error) {
    return new QueryAnswer(error, Watermarks.UNKNOWN, List.of());
  }

  /** The exception that users of the cache's own reads are told to expect for a reply's error. */
  static KafkaException forCaller(ApiException error) {
    return error instanceof MissedTombstonesException missed ? missed.asTruncation() : error;
  }
}
