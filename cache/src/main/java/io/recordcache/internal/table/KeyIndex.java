package io.recordcache.internal.table;

import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * A hash table from a key's hash to its latest {@link Entry}. One thread changes it, and any number
 * read it.
 *
 * <p>The entries are numbered without gaps. A slot of the table, which is probed linearly, holds 0
 * or an entry's number plus one, and in its spare high bits a part of the hash, so that an absent
 * key seldom touches an entry. A key takes 32 to 36 bytes for its entry and 5 to 11 in slots.
 *
 * <p>The writer holds the lock for one short list of changes, and builds larger arrays outside it.
 * A reader takes it only if a change came between the start and the end of its lookup.
 */
final class KeyIndex {
  /** So many keys are best hashed before any is inserted, so that their cache misses overlap. */
  static final int KEYS_AT_A_TIME = 128;

  /** The most that a key takes, with its share of the spare entries and slots. */
  static final int MAX_KEY_BYTES = 48;

  private static final int MIN_SLOTS = 16;
  private static final int MAX_SIZE = (1 << 30) / 4 * 3;

  /** How full an index is, and how large its table. */
  record Shape(int size, int tombstones, int slots) {}

  private final SipHash keyHash;
  private final IndexBudget budget;
  private final StampedLock lock = new StampedLock();
  private final Entry scratch = new Entry();
  private Entries entries = Entries.NONE;
  private int[] slots = new int[1];
  private int size;
  private int tombstones;
  private long budgetedBytes;

  /**
   * Whether a key has been seen in two partitions, so that one's entry may hide another's record.
   */
  boolean keysSpanPartitions;

  /** How many such keys have been seen. One that is removed and comes back counts again. */
  long keysInSeveralPartitions;

  KeyIndex(SipHash keyHash, IndexBudget budget) {
    this.keyHash = keyHash;
    this.budget = budget;
  }

  /** Sets an entry's hash to that of a key's first {@code length} bytes. */
  void hash(byte[] key, int length, Entry into) {
    keyHash.hash(key, length, into);
  }

  /** Fills in the entry that has this one's hash, and returns whether the key is live. */
  boolean find(Entry entry) {
    long hash = entry.hash;
    int hashTail = entry.hashTail;
    long stamp = lock.tryOptimisticRead();
    int slot = locate(hash, hashTail, entry);
    if (!lock.validate(stamp)) {
      stamp = lock.readLock();
      try {
        slot = locate(hash, hashTail, entry);
      } finally {
        lock.unlockRead(stamp);
      }
    }
    return slot >= 0 && !entry.tombstone;
  }

  /**
   * Reads a hash's entry and returns its slot, or else the complement of the free slot for it.
   * Beside a change the result may be wrong, but there is one.
   */
  private int locate(long hash, int hashTail, Entry into) {
    int[] table = slots;
    Entries all = entries;
    int mask = table.length - 1;
    for (int at = home(hash, mask); ; at = (at + 1) & mask) {
      int slot = table[at];
      if (slot == 0) {
        return ~at;
      }
      int number = number(slot, mask);
      if (((slot ^ (int) hash) & ~mask) == 0
          && number < all.capacity()
          && all.readIfOf(number, hash, hashTail, into)) {
        return at;
      }
    }
  }

  private static int home(long hash, int mask) {
    return (int) (hash >>> 32) & mask;
  }

  private static int number(int slot, int mask) {
    return (slot & mask) - 1;
  }

  private static int slot(long hash, int number, int mask) {
    return ((int) hash & ~mask) | (number + 1);
  }

  int liveKeys() {
    long stamp = lock.readLock();
    try {
      return size - tombstones;
    } finally {
      lock.unlockRead(stamp);
    }
  }

  /** Shows each live key's entry, as of one moment, to each visitor in turn. Changes wait. */
  void visitLive(List<Consumer<Entry>> visitors) {
    Entry entry = new Entry();
    long stamp = lock.readLock();
    try {
      for (Consumer<Entry> visitor : visitors) {
        for (int number = 0; number < size; number++) {
          entries.read(number, entry);
          if (!entry.tombstone) {
            visitor.accept(entry);
          }
        }
      }
    } finally {
      lock.unlockRead(stamp);
    }
  }

  // The methods below are the writer's.

  long bytes() {
    return budgetedBytes;
  }

  /** Up to so many entries of live keys, spread evenly over the index. */
  List<Entry> sample(int count) {
    List<Entry> sample = new ArrayList<>();
    for (int number = 0; number < size; number += size / count + 1) {
      Entry entry = new Entry();
      entries.read(number, entry);
      if (!entry.tombstone) {
        sample.add(entry);
      }
    }
    return sample;
  }

  Shape shape() {
    return new Shape(size, tombstones, slots.length);
  }

  /**
   * Takes in those of the first {@code count} records that are their keys' latest.
   *
   * @param keepTombstones false if no older record of their keys can follow
   */
  void putAll(Entry[] records, int count, boolean keepTombstones) {
    if (size + count > entries.capacity() || slotsFor(size + count) > slots.length) {
      resize(size + count);
    }
    int mask = slots.length - 1;
    long stamp = lock.writeLock();
    try {
      for (int i = 0; i < count; i++) {
        put(records[i], keepTombstones || !records[i].tombstone, mask);
      }
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  private void put(Entry record, boolean keep, int mask) {
    int at = locate(record.hash, record.hashTail, scratch);
    if (at < 0) {
      if (keep) {
        tombstones += record.tombstone ? 1 : 0;
        record.inSeveralPartitions = false;
        entries.write(size, record);
        slots[~at] = slot(record.hash, size++, mask);
      }
      return;
    }
    if (record.partition != scratch.partition && !scratch.inSeveralPartitions) {
      keysSpanPartitions = true;
      keysInSeveralPartitions++;
      scratch.inSeveralPartitions = true;
      entries.write(number(slots[at], mask), scratch);
    }
    record.inSeveralPartitions = scratch.inSeveralPartitions;
    if (record.supersedes(scratch)) {
      tombstones -= scratch.tombstone ? 1 : 0;
      if (keep) {
        tombstones += record.tombstone ? 1 : 0;
        entries.write(number(slots[at], mask), record);
      } else {
        remove(at);
      }
    }
  }

  /** Makes tombstones of entries, and returns whether there were any. */
  boolean markDeletedIf(Predicate<Entry> unwanted) {
    int before = tombstones;
    changeLive(
        unwanted,
        entry -> {
          entry.tombstone = true;
          entry.doubted = false;
          entry.hidesEarlier = false;
          tombstones++;
        });
    return tombstones > before;
  }

  /** Makes entries {@linkplain Entry#doubted doubted}. */
  void doubtIf(Predicate<Entry> doubtful) {
    changeLive(doubtful, entry -> entry.doubted = true);
  }

  private void changeLive(Predicate<Entry> chosen, Consumer<Entry> change) {
    Entry entry = new Entry();
    for (int number = 0; number < size; number++) {
      entries.read(number, entry);
      if (!entry.tombstone && chosen.test(entry)) {
        long stamp = lock.writeLock();
        change.accept(entry);
        entries.write(number, entry);
        lock.unlockWrite(stamp);
      }
    }
  }

  /**
   * Ends the doubt about those entries that name one of the first {@code count} records, and notes
   * which of the others {@linkplain Entry#hidesEarlier hide one of them}.
   */
  void confirmAll(Entry[] records, int count) {
    long stamp = lock.writeLock();
    try {
      for (int i = 0; i < count; i++) {
        Entry record = records[i];
        int at = locate(record.hash, record.hashTail, scratch);
        if (at >= 0 && scratch.doubted && scratch.partition == record.partition) {
          scratch.doubted = scratch.offset != record.offset;
          scratch.hidesEarlier = scratch.doubted;
          entries.write(number(slots[at], slots.length - 1), scratch);
        }
      }
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  /** Removes entries, and gives back the room if most of it is then empty. */
  void removeIf(Predicate<Entry> unwanted) {
    Entry entry = new Entry();
    for (int number = size - 1; number >= 0; number--) {
      entries.read(number, entry);
      if (unwanted.test(entry)) {
        long stamp = lock.writeLock();
        try {
          tombstones -= entry.tombstone ? 1 : 0;
          remove(locate(entry.hash, entry.hashTail, scratch));
        } finally {
          lock.unlockWrite(stamp);
        }
      }
    }
    if (size < entries.capacity() / 2) {
      resize(size);
    }
  }

  /** Closes the gap among the slots with those that were pushed past it, and then the entries'. */
  private void remove(int at) {
    int mask = slots.length - 1;
    int number = number(slots[at], mask);
    int gap = at;
    for (int next = (at + 1) & mask; slots[next] != 0; next = (next + 1) & mask) {
      int home = home(entries.hash(number(slots[next], mask)), mask);
      if (((next - home) & mask) >= ((next - gap) & mask)) {
        slots[gap] = slots[next];
        gap = next;
      }
    }
    slots[gap] = 0;
    if (number != --size) {
      entries.read(size, scratch);
      slots[locate(scratch.hash, scratch.hashTail, scratch)] = slot(scratch.hash, number, mask);
      entries.write(number, scratch);
    }
  }

  /** The smallest table that so many entries fill by three quarters at most. */
  private static int slotsFor(int entries) {
    return Math.max(MIN_SLOTS, Integer.highestOneBit((int) (entries * 4L / 3)) << 1);
  }

  private void resize(int newSize) {
    if (newSize >= MAX_SIZE) {
      throw new IndexBudget.ExceededException("an index holds fewer than " + MAX_SIZE + " keys");
    }
    int slotCount = slotsFor(newSize);
    // Room to spare must not fail an index whose keys fit, such as one that has just been loaded.
    long affordable =
        (budget.freeBytes() + budgetedBytes - (long) slotCount * Integer.BYTES)
            / Entries.ENTRY_BYTES;
    int capacity = (int) Math.max(newSize, Math.min(Entries.capacityFor(newSize), affordable));
    budgetFor(capacity, slotCount);
    Entries newEntries = entries.resized(capacity);
    int[] newSlots = slotCount == slots.length ? slots : rehashed(slotCount);
    long stamp = lock.writeLock();
    entries = newEntries;
    slots = newSlots;
    lock.unlockWrite(stamp);
  }

  private int[] rehashed(int slotCount) {
    int[] table = new int[slotCount];
    int mask = slotCount - 1;
    for (int number = 0; number < size; number++) {
      long hash = entries.hash(number);
      int at = home(hash, mask);
      while (table[at] != 0) {
        at = (at + 1) & mask;
      }
      table[at] = slot(hash, number, mask);
    }
    return table;
  }

  private void budgetFor(int capacity, int slotCount) {
    long bytes = (long) capacity * Entries.ENTRY_BYTES + (long) slotCount * Integer.BYTES;
    budget.take(bytes - budgetedBytes);
    budgetedBytes = bytes;
  }

  /** Makes a new index the arrays of a saved one, to be filled before anyone reads it. */
  void allocate(Shape shape) {
    budgetFor(shape.size, shape.slots);
    entries = entries.resized(shape.size);
    slots = new int[shape.slots];
    size = shape.size;
    tombstones = shape.tombstones;
  }

  /** The hash function, whose secret is saved with the entries. */
  SipHash keyHash() {
    return keyHash;
  }

  /** Views of the entries, to save or to fill. */
  List<LongBuffer> entryWords() {
    return entries.words(size);
  }

  /** A view of the slots, to save or to fill. */
  IntBuffer slotWords() {
    return IntBuffer.wrap(slots);
  }

  /** Gives its bytes back to the budget. Lookups under way may finish. */
  void release() {
    budgetFor(0, 0);
  }
}
