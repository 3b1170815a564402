package io.recordcache.storage.internal.disk;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** Chooses the partitions to forget. Those without batches go first. Needs the storage's lock. */
final class PartitionExpiry {
  /** A day of housekeeping. The time for which the storage is closed does not count. */
  static final int MAX_IDLE_ROUNDS =
      (int) Duration.ofDays(1).dividedBy(DiskStorage.HOUSEKEEPING_INTERVAL);

  private PartitionExpiry() {}

  /** Partitions whose states add up to this many bytes of the manifest. */
  static List<DiskPartition> toFree(long bytes, Collection<DiskPartition> oldestFirst) {
    List<DiskPartition> victims = new ArrayList<>();
    List<DiskPartition> others = new ArrayList<>();
    int newer = oldestFirst.size();
    for (DiskPartition partition : oldestFirst) {
      // The newest has no batches only because its state is written before its first run.
      if (--newer > 0 && partition.index.isEmpty()) {
        victims.add(partition);
        bytes -= partition.recordBytes;
      } else {
        others.add(partition);
      }
      if (bytes <= 0) {
        return victims;
      }
    }
    for (int i = 0; bytes > 0; i++) {
      victims.add(others.get(i));
      bytes -= others.get(i).recordBytes;
    }
    return victims;
  }

  /**
   * Counts a round of housekeeping, and returns the partitions without batches that are beyond
   * {@code maxEmpty} or long idle. One that is idle stays while its topic has batches, because an
   * offline read of the topic needs its state to know that it is empty.
   */
  static List<DiskPartition> afterRound(long maxEmpty, Collection<DiskPartition> oldestFirst) {
    Set<UUID> topicsWithBatches = new HashSet<>();
    List<DiskPartition> empty = new ArrayList<>();
    for (DiskPartition partition : oldestFirst) {
      if (partition.index.isEmpty()) {
        empty.add(partition);
      } else {
        partition.idleRounds = 0;
        topicsWithBatches.add(partition.key.topicId());
      }
    }
    List<DiskPartition> victims = new ArrayList<>();
    for (DiskPartition partition : empty) {
      boolean needed = topicsWithBatches.contains(partition.key.topicId());
      partition.idleRounds = needed ? 0 : partition.idleRounds + 1;
      if (empty.size() - victims.size() > maxEmpty || partition.idleRounds > MAX_IDLE_ROUNDS) {
        victims.add(partition);
      }
    }
    return victims;
  }
}
