package io.recordcache.internal.pages;

import java.util.concurrent.ThreadLocalRandom;

/**
 * Decides which misses earn a page a place once {@link HeapPages} is full. Building a page costs
 * several lookups, so it must be likely to be used again. Its state is a hint, which threads update
 * without locks.
 *
 * <p>A table remembers when each key last missed, by a clock that counts misses. A key that misses
 * again soon is admitted; one that misses again later, with a chance that falls with the distance.
 * Lookups spread over far more than fits so admit only a few in a hundred, while any set that fits
 * gets in before long.
 */
final class RecentMisses {
  /** Entries are a key's fingerprint in the high half and the clock in the low half. */
  private final long[] misses;

  private int clock;

  /** Remembers about one key for every KiB of the limit. */
  RecentMisses(long maxBytes) {
    misses = new long[(int) Long.highestOneBit(Math.max(16, Math.min(maxBytes >> 10, 1 << 16)))];
  }

  int heapBytes() {
    return Long.BYTES * misses.length;
  }

  /**
   * Notes a miss, and returns whether to admit the key this time.
   *
   * @param soon the number of misses within which a second one is always admitted
   */
  boolean admits(long hash, int soon) {
    int slot = (int) hash & (misses.length - 1);
    // Two places, chosen at random, so that two keys cannot keep erasing each other.
    ThreadLocalRandom random = ThreadLocalRandom.current();
    if (!isSameKey(misses[slot], hash)
        && (isSameKey(misses[slot ^ 1], hash) || random.nextBoolean())) {
      slot ^= 1;
    }
    long last = misses[slot];
    long distance = Integer.toUnsignedLong(clock - (int) last);
    misses[slot] = (hash & 0xFFFFFFFF00000000L) | Integer.toUnsignedLong(++clock);
    return isSameKey(last, hash) && random.nextLong(distance + 1) <= soon;
  }

  private static boolean isSameKey(long entry, long hash) {
    return (entry ^ hash) >>> 32 == 0;
  }
}
