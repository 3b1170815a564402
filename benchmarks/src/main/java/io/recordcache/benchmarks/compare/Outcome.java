package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.workload.Units;
import java.util.IntSummaryStatistics;
import java.util.Locale;
import java.util.Objects;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/**
 * A row with its measurements. A side is null if it failed or was left out.
 *
 * @param log the sizes of the batches in the row's dataset, or null if it has none
 */
record Outcome(
    Row row, @Nullable Figure ours, @Nullable Figure peer, @Nullable IntSummaryStatistics log) {
  private static final double SMALLEST_OBJECT_BYTES = 16;

  /** How many times as fast as the peer our side is. */
  OptionalDouble ratio() {
    return ours == null || peer == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(peer.nanos() / ours.nanos());
  }

  boolean hasTarget() {
    return row.target() > 0;
  }

  /** Whether the ratio and the row's condition both hold. */
  boolean met() {
    if (ours == null || ratio().orElse(0) < row.target()) {
      return false;
    }
    return switch (row.condition()) {
      case NONE -> true;
      case NO_ALLOCATION_PER_RECORD -> ours.allocatedPerRecord() < SMALLEST_OBJECT_BYTES / 4;
      case AT_MOST_TWO_BATCHES -> batchesDownloaded(ours) <= 2;
    };
  }

  /** Our side's measurement, with what it downloaded. */
  String oursText() {
    if (ours == null) {
      return "not measured";
    }
    if (ours.downloadedBytes() == 0) {
      return ours.text();
    }
    String amount =
        row.condition() == Row.Condition.AT_MOST_TWO_BATCHES
            ? String.format(Locale.ROOT, "%.2f batches", batchesDownloaded(ours))
            : Units.bytes(ours.downloadedBytes());
    return ours.text() + "; downloads " + amount;
  }

  String peerText() {
    return peer == null ? "not measured" : peer.text();
  }

  private double batchesDownloaded(Figure figure) {
    return figure.downloadedBytes() / Objects.requireNonNull(log).getAverage();
  }
}
