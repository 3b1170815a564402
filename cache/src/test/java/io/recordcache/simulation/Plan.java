package io.recordcache.simulation;

import io.recordcache.internal.stored.FetchSettings;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/**
 * One seed's settings, and its only source of chance. A seed has only some of the troubles, since
 * with all at once little would stay cached long enough to go wrong.
 */
final class Plan {
  enum Trouble {
    TRANSACTIONS,
    DELETION,
    CLEAN_ELECTIONS,
    UNCLEAN_ELECTIONS,
    LAGGING_WATERMARKS,
    STALE_METADATA,
    FOLLOWERS,
    RECREATION,
    TOPIC_CHURN,
    REVOCATION,
    THROTTLING,
    THROTTLING_BY_SIZE,
    SLOW_READS,
    LOST_SESSIONS,
    FAILING_CARRIERS,
    SHORT_SEGMENTS,
    CORRUPTION,
    SLOW_NETWORK,
    FAILED_REQUESTS,
    OUTAGES,
    EVICTION,
    STORAGE_FAULTS,
    SLOW_STORAGE,
    INVALIDATION,
    REOPENING,
    CRASHES,
    CLOCK_JUMPS,
    CHANGING_RETENTION,
    UNFINISHED_PASSES,
    BREAKS
  }

  enum Policy {
    APPEND_ONLY,
    COMPACTED,
    /** Compaction is turned on and off. */
    CHANGING
  }

  static final long MS = TimeUnit.MILLISECONDS.toNanos(1);

  /** The longest {@code delete.retention.ms} that a run waits out. */
  static final int LONGEST_WAIT_MS = 5000;

  int partitions = 1;
  long maxStalenessNanos = 5000 * MS;
  long compactedMaxAgeMs = 300_000;
  long maxAgeMs = Long.MAX_VALUE;
  long deleteRetentionMs = 86_400_000;
  long idleNanos = 60_000 * MS;
  Policy policy = Policy.COMPACTED;
  boolean cached = true;

  /** Whether {@code appendOnlyTopics} names the topic, rightly or not. */
  boolean declaredAppendOnly;

  /** Of sixteen records, how many have a key that is never written again but for a tombstone. */
  int uniqueKeys;

  /** Whether the storage never blocks, so that small downloads are stored where they land. */
  boolean inMemory;

  /**
   * By how much the storage overstates the size of its runs. The cache then chooses between
   * catching up, checking and downloading again as it would for a large log.
   */
  int sizeFactor = 1;

  /** Whether the memory account has room for only a few batches. */
  boolean shortOfMemory;

  /** One action in this many changes the cluster, and the others read. */
  int changeRarity = 2;

  /** While the topic is compacted, about one change in this many is a pass of a cleaner. */
  int passRarity = 6;

  /** How long a download waits for the storage, beside what troubles add. */
  long writeDelayNanos;

  /** How long each task that reads the storage takes. */
  long readDelayNanos;

  /** Once set, no trouble strikes. */
  boolean calm;

  private final SplittableRandom random;
  private final Set<Trouble> troubles = EnumSet.noneOf(Trouble.class);

  /** The default settings and a compacted topic of one partition, with no troubles. */
  Plan() {
    random = new SplittableRandom(0);
  }

  Plan(long seed) {
    random = new SplittableRandom(seed);
    partitions = oneOf(1, 1, 2, 3);
    maxStalenessNanos = oneOf(0, 100, 400, 1500) * MS;
    compactedMaxAgeMs = oneIn(12) ? oneOf(0, 100, Integer.MAX_VALUE) : oneOf(1500, 4000, 300_000);
    maxAgeMs = oneIn(8) ? 2000 : Long.MAX_VALUE;
    deleteRetentionMs = someDeleteRetentionMs();
    policy = oneIn(4) ? Policy.COMPACTED : oneOf(List.of(Policy.values()));
    declaredAppendOnly = oneIn(policy == Policy.APPEND_ONLY ? 2 : 6);
    uniqueKeys = oneOf(0, 0, 12, 16);
    cached = !oneIn(50);
    inMemory = oneIn(4);
    shortOfMemory = oneIn(6);
    sizeFactor = oneOf(1, 1, 1000, 100_000);
    changeRarity = oneOf(2, 2, 4);
    passRarity = oneOf(4, 12, 60);
    idleNanos = oneOf(40, 200, 2000, 60_000) * MS;
    int rarity = oneOf(2, 2, 4);
    for (Trouble trouble : Trouble.values()) {
      if (oneIn(rarity)
          || ((trouble == Trouble.TRANSACTIONS || trouble == Trouble.BREAKS) && oneIn(2))) {
        troubles.add(trouble);
      }
    }
  }

  FetchSettings fetchSettings() {
    return new FetchSettings(
        maxStalenessNanos,
        compactedMaxAgeMs,
        maxAgeMs,
        topic -> cached,
        topic -> declaredAppendOnly,
        "model",
        idleNanos);
  }

  long someDeleteRetentionMs() {
    return oneOf(0, 500, 2000, 2000, LONGEST_WAIT_MS, 86_400_000);
  }

  void add(Trouble trouble) {
    troubles.add(trouble);
  }

  boolean has(Trouble trouble) {
    return !calm && troubles.contains(trouble);
  }

  boolean strikes(Trouble trouble, int oneIn) {
    return has(trouble) && oneIn(oneIn);
  }

  boolean oneIn(int times) {
    return random.nextInt(times) == 0;
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  /** Both ends included. */
  long between(long low, long high) {
    return random.nextLong(low, high + 1);
  }

  int oneOf(int... choices) {
    return choices[below(choices.length)];
  }

  <T> T oneOf(List<T> choices) {
    return choices.get(below(choices.size()));
  }

  /** A time that may well outlast a lease. */
  long longNanos() {
    return between(0, longestNanos());
  }

  long longestNanos() {
    return Math.max(300 * MS, maxStalenessNanos * 3 / 2);
  }

  int byteLimit() {
    return oneOf(1, 1 + below(400), 1 + below(1200), 1 << 20);
  }

  @Override
  public String toString() {
    return "%d partitions, %s, maxStaleness %d ms, compactedMaxAge %d ms, maxAge %d ms,"
            .formatted(
                partitions,
                policy + (declaredAppendOnly ? " (declared append-only)" : ""),
                maxStalenessNanos / MS,
                compactedMaxAgeMs,
                maxAgeMs)
        + " delete.retention.ms %d, cached %s, in memory %s, short of memory %s, sizes x%d, idle after %d ms, %s"
            .formatted(
                deleteRetentionMs,
                cached,
                inMemory,
                shortOfMemory,
                sizeFactor,
                idleNanos / MS,
                troubles);
  }
}
