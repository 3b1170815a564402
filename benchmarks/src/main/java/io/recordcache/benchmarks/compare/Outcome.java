package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.workload.Units;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/** A row with its measurements. A side is null if it failed or was left out. */
record Outcome(Row row, @Nullable Figure ours, @Nullable Figure peer) {
  /** How many times as fast as the peer our side is. */
  OptionalDouble ratio() {
    return ours == null || peer == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(peer.nanos() / ours.nanos());
  }

  /** A side's measurement, with what its cache downloaded. */
  static String text(@Nullable Figure side) {
    if (side == null) {
      return "not measured";
    }
    return side.downloadedBytes() == 0
        ? side.text()
        : side.text() + "; downloads " + Units.bytes(side.downloadedBytes());
  }
}
