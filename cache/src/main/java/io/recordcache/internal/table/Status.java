package io.recordcache.internal.table;

import io.recordcache.TableStatus;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The values of a {@link TableStatus}. */
record Status(
    TableStatus.State state,
    Optional<Duration> confirmationAge,
    long lag,
    long size,
    long indexBytes,
    long keysInSeveralPartitions,
    Optional<RuntimeException> failure)
    implements TableStatus {

  static Status of(
      State state,
      @Nullable Duration age,
      @Nullable Applied index,
      @Nullable RuntimeException failure) {
    return new Status(
        state,
        Optional.ofNullable(age),
        index == null ? 0 : index.lag(),
        index == null ? 0 : index.liveKeys(),
        index == null ? 0 : index.bytes(),
        index == null ? 0 : index.keysInSeveralPartitions(),
        Optional.ofNullable(failure));
  }
}
