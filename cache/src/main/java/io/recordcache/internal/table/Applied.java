package io.recordcache.internal.table;

/**
 * How far an index had got at one moment between two fetches. The updater publishes these so that
 * other threads need no lock. Immutable, but for the keys.
 *
 * @param next for each partition, the first offset that had not been read
 * @param logStarts for each partition, the offset below which no entry was live
 * @param records how many records with a key had been read. It and the next two count from when the
 *     index was made or loaded.
 * @param removals how often entries had been removed other than by a record
 * @param expiries how many of those removals were for retention
 * @param keysSpanPartitions as {@link KeyIndex#keysSpanPartitions}
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared or printed.
record Applied(
    KeyIndex keys,
    long[] next,
    long[] logStarts,
    long records,
    long removals,
    long expiries,
    boolean keysSpanPartitions,
    long lag,
    long liveKeys,
    long bytes,
    long keysInSeveralPartitions) {

  /** As {@link #next}, also for a partition that was added later. */
  long next(int partition) {
    return partition < next.length ? next[partition] : 0;
  }
}
