package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Puts runs into a single tier. The caller orders these writes against invalidations. */
final class TierWrites {
  private TierWrites() {}

  /** Stores a run, and first the state again if the tier has forgotten the partition. */
  static boolean store(RecordStorage tier, PartitionKey key, PartitionState state, Run run) {
    if (tier.store(key, state.generation(), run)) {
      return true;
    }
    if (tier.readState(key) != null) {
      return false;
    }
    tier.writeState(key, state);
    return tier.store(key, state.generation(), run);
  }

  /**
   * Stores the part of a run that fills the tier's hole around an offset. What the tier has on
   * either side of the hole may be newer than the run, so it stays.
   */
  static void fillHole(
      RecordStorage tier, PartitionKey key, PartitionState state, long offset, Run run) {
    if (run.from() >= Run.PAGES_FROM) {
      return; // The cache keeps the pages in use on the heap itself.
    }
    long start = run.from();
    long end = run.to();
    for (StoredRange held : tier.list(key, start, end)) {
      if (held.to() <= offset) {
        start = Math.max(start, held.to());
      } else {
        end = Math.min(end, held.from());
      }
    }
    Run missing = covering(offset, run.within(start, end));
    if (missing != null) {
      store(tier, key, state, missing);
    }
  }

  /** The run if it covers the offset, or else null. */
  static @Nullable Run covering(long offset, @Nullable Run run) {
    return run != null && run.from() <= offset && offset < run.to() ? run : null;
  }

  /** Copies a run out of an array that is mostly something else, which it would keep alive. */
  static Run trimmed(Run run) {
    if (run.length() >= run.array().length - run.array().length / 8) {
      return run;
    }
    byte[] batches = Arrays.copyOfRange(run.array(), run.offset(), run.offset() + run.length());
    return new Run(run.from(), run.to(), run.metadata(), batches, 0, batches.length);
  }
}
