package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;

/** One generation of one partition. An invalidation replaces the whole object. */
final class DiskPartition {
  static final long NOT_WRITTEN = -1;

  final PartitionKey key;

  /**
   * Stands for this partition and generation in segments. It is random, so a generation number that
   * is used again finds no old runs.
   */
  final long token;

  final long generation;
  final ExtentIndex index;

  /** The latest state. Set without a lock, since any state of this generation is as safe. */
  volatile PartitionState state;

  /**
   * Set until the invalidation of the previous generation is durable. If that fails, the next write
   * of this state must try it again, and not pass for an update.
   */
  volatile boolean invalidating;

  // The rest is the manifest's, under the storage's lock.

  /** The state that the manifest has room for. */
  PartitionState accepted;

  /** The size of its opening record with that state. */
  int recordBytes;

  /** Where its opening record is in the manifest. */
  long recordPosition = NOT_WRITTEN;

  /** How many rounds of housekeeping in a row have found it without batches or a new state. */
  int idleRounds;

  DiskPartition(PartitionKey key, long token, PartitionState state) {
    this.key = key;
    this.token = token;
    this.index = new ExtentIndex(token);
    this.generation = state.generation();
    this.state = state;
    this.accepted = state;
  }
}
