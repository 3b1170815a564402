package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.memory.Reservation;
import java.util.Arrays;

/**
 * A hash table from the 64-bit hash of a key to an offset. It grows up to a limit, and counts what
 * it takes in the cache's memory account. Not thread-safe.
 */
final class KeyOffsets implements AutoCloseable {
  static final long ABSENT = -1;
  private static final int SLOT_BYTES = 2 * Long.BYTES;
  private static final int MIN_SLOTS = 64;

  private final Reservation memory;
  private final int maxSlots;

  /** Two words a slot: the hash, and the offset plus one, which is 0 if the slot is free. */
  private long[] words = {};

  private int size;

  /** While it grows to {@code maxBytes} it takes half as much again. */
  KeyOffsets(Reservation memory, long maxBytes) {
    this.memory = memory;
    maxSlots =
        Math.max(MIN_SLOTS, Integer.highestOneBit((int) Math.min(1 << 28, maxBytes / SLOT_BYTES)));
    resize(MIN_SLOTS);
  }

  boolean isEmpty() {
    return size == 0;
  }

  /** Whether {@link #putIfAbsent} must not be called any more. */
  boolean isFull() {
    return size >= maxSlots / 4 * 3;
  }

  long get(long hash) {
    return words[find(hash) + 1] - 1;
  }

  /** Returns the offset that the hash has already, or {@link #ABSENT}. */
  long putIfAbsent(long hash, long offset) {
    int at = find(hash);
    if (words[at + 1] != 0) {
      return words[at + 1] - 1;
    }
    words[at] = hash;
    words[at + 1] = offset + 1;
    int slots = words.length / 2;
    if (++size > slots / 2 && slots < maxSlots) {
      resize(Math.min(maxSlots, 4 * slots));
    }
    return ABSENT;
  }

  private int find(long hash) {
    int mask = words.length - 2;
    int at = (int) hash & mask;
    while (words[at + 1] != 0 && words[at] != hash) {
      at = (at + 2) & mask;
    }
    return at;
  }

  private void resize(int slots) {
    long[] old = words;
    memory.resize((long) slots * SLOT_BYTES);
    words = new long[2 * slots];
    for (int from = 0; from < old.length; from += 2) {
      if (old[from + 1] != 0) {
        int to = find(old[from]);
        words[to] = old[from];
        words[to + 1] = old[from + 1];
      }
    }
  }

  void clear() {
    Arrays.fill(words, 0);
    size = 0;
  }

  @Override
  public void close() {
    memory.close();
  }
}
