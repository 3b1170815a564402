package io.recordcache.internal.decode;

import java.util.ArrayDeque;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The decoded batches that lookups keep coming back to. Thread-safe.
 *
 * <p>Keeping a batch costs about twice what a lookup in it does, so a miss must earn it. A small
 * table remembers recent misses, each with the reading of a clock that counts missed bytes. A batch
 * that misses again soon is admitted; one that misses again later, with a chance that falls with
 * the distance. Lookups spread over far more than fits so admit only a few in a hundred, while any
 * set that fits gets in before long. The table and the clock are hints, updated without locks.
 *
 * <p>Eviction is second chance rather than Caffeine's, because a hit then writes nothing that
 * threads share. The queue's lock guards the queue, the weight and every change to the map.
 */
final class DecodedTier {
  /** Clock units are 64 bytes, so that 32 bits of them outlast any entry in the table. */
  private static final int CLOCK_SHIFT = 6;

  /** The CRC is part of it because compaction rewrites a batch under the same base offset. */
  record Key(long generation, long baseOffset, int crc) {
    long mix() {
      long hash = (generation ^ baseOffset) * 0x9E3779B97F4A7C15L + crc;
      hash = (hash ^ (hash >>> 32)) * 0xD6E8FEB86659FD93L;
      return hash ^ (hash >>> 32);
    }
  }

  private final long maxBytes;
  private final long soon;
  private final ConcurrentHashMap<Key, DecodedBatch> batches = new ConcurrentHashMap<>();
  private final ArrayDeque<Key> queue = new ArrayDeque<>();
  private long weight;

  /** Entries are a key's fingerprint in the high half and the clock in the low half. */
  private final long[] misses;

  private int clock;

  DecodedTier(long maxBytes) {
    this.maxBytes = maxBytes;
    this.soon = Math.max(1, (maxBytes / 32) >> CLOCK_SHIFT);
    this.misses =
        new long[(int) Long.highestOneBit(Math.max(64, Math.min(maxBytes >> 13, 1 << 20)))];
  }

  @Nullable DecodedBatch get(Key key) {
    DecodedBatch batch = batches.get(key);
    if (batch != null) {
      batch.markUsed();
    }
    return batch;
  }

  /** Notes a miss on a raw batch of this size, and returns whether to keep the batch this time. */
  boolean admits(Key key, int rawBytes) {
    long hash = key.mix();
    int slot = (int) hash & (misses.length - 1);
    // Two places, chosen at random, so that two keys cannot keep erasing each other.
    ThreadLocalRandom random = ThreadLocalRandom.current();
    if (!isSameKey(misses[slot], hash)
        && (isSameKey(misses[slot ^ 1], hash) || random.nextBoolean())) {
      slot ^= 1;
    }
    long last = misses[slot];
    long distance = Integer.toUnsignedLong(clock - (int) last);
    clock += 1 + (rawBytes >> CLOCK_SHIFT);
    misses[slot] = (hash & 0xFFFFFFFF00000000L) | Integer.toUnsignedLong(clock);
    return isSameKey(last, hash) && random.nextLong(distance + 1) <= soon;
  }

  private static boolean isSameKey(long entry, long hash) {
    return (entry ^ hash) >>> 32 == 0;
  }

  /** Whether a batch of this size may be kept: no single one gets more than half the room. */
  boolean fits(long bytes) {
    return bytes <= maxBytes / 2;
  }

  void put(Key key, DecodedBatch batch) {
    if (!fits(batch.weight())) {
      return;
    }
    synchronized (queue) {
      if (batches.containsKey(key)) {
        return;
      }
      // Chances are counted, or readers that keep marking batches could keep this loop going.
      for (int chances = queue.size(); weight + batch.weight() > maxBytes; chances--) {
        Key oldest = queue.remove();
        DecodedBatch victim = batches.get(oldest);
        if (victim != null && chances > 0 && victim.clearUsed()) {
          queue.add(oldest);
        } else if (victim != null) {
          batches.remove(oldest);
          weight -= victim.weight();
        }
      }
      batches.put(key, batch);
      queue.add(key);
      weight += batch.weight();
    }
  }

  void clear() {
    synchronized (queue) {
      batches.clear();
      queue.clear();
      weight = 0;
    }
  }
}
