package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import org.jspecify.annotations.Nullable;

/** Decides which partition gives the next record. One thread. */
interface PartitionOrder {
  /** Takes in a partition, and keeps it until it ends or fails. */
  void add(PartitionRead read);

  /**
   * Moves on by one record.
   *
   * @param wanted how many more records the query wants
   * @return the reader that is on it, or null if no partition is left
   */
  @Nullable RecordReader next(long wanted);
}
