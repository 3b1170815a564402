package io.recordcache.internal.table;

/** What an index knows of one key. Mutable, so that a build makes no object for each record. */
final class Entry {
  /** The first 64 bits of the key's hash. */
  long hash;

  /** The other 32. */
  int hashTail;

  int partition;
  long offset;
  long timestamp;
  boolean tombstone;

  /** Whether its key has been seen in another partition too. */
  boolean inSeveralPartitions;

  /** Whether a {@link SecondRead} has yet to find its record in the log. */
  boolean doubted;

  /** Whether it is doubted, and the log still has an earlier record of its key. */
  boolean hidesEarlier;

  /** Whether this record is later than another with its key. */
  boolean supersedes(Entry other) {
    if (partition == other.partition) {
      return offset > other.offset;
    }
    return timestamp != other.timestamp ? timestamp > other.timestamp : partition > other.partition;
  }
}
