package io.recordcache.internal.table;

import io.recordcache.TableStatus;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The values of a {@link TableStatus}. */
record Status(
    TableStatus.State state,
    Optional<Duration> confirmationAge,
    long lag,
    long size,
    long indexBytes,
    long keysInSeveralPartitions,
    OptionalLong storageBytesNeeded,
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
        OptionalLong.empty(),
        Optional.ofNullable(failure));
  }

  Status withStorageBytesNeeded(OptionalLong bytes) {
    return new Status(
        state, confirmationAge, lag, size, indexBytes, keysInSeveralPartitions, bytes, failure);
  }
}
