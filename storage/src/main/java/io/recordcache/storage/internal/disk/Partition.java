package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;

/** One generation of one partition. An invalidation replaces the whole object. */
final class Partition {
  static final long NOT_WRITTEN = -1;

  final PartitionKey key;

  /** What segments call it. Random, so a generation that is used again finds no old runs. */
  final long token;

  final long generation;
  final ExtentIndex index = new ExtentIndex();

  /** The latest state. Set without a lock, since any state of this generation is as safe. */
  volatile PartitionState state;

  /** Set until the end of the generation before is durable, so that a retry is no mere update. */
  volatile boolean invalidating;

  // The rest is the manifest's, under the storage's lock.

  /** The state that the manifest has room for. */
  PartitionState accepted;

  /** The size of its opening record with that state. */
  int recordBytes;

  /** Where its opening record is in the manifest. */
  long recordPosition = NOT_WRITTEN;

  Partition(PartitionKey key, long token, PartitionState state) {
    this.key = key;
    this.token = token;
    this.generation = state.generation();
    this.state = state;
    this.accepted = state;
  }
}
