package io.recordcache.internal.pages;

import io.recordcache.internal.pages.fsst.SymbolTable;
import io.recordcache.internal.pages.fsst.SymbolTrainer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The pages that lookups are answered from, within a limit on their heap. Thread-safe.
 *
 * <p>Offsets are cut into aligned spans, and a hash of the span leads to a chain of the pages in
 * it. Small batches would make long chains and large records large pages, so those get shorter
 * spans, and a lookup tries each length. The pages are their own chain links, because a map's nodes
 * and keys would each cost a cache miss.
 *
 * <p>Changes hold this object's lock and reads take none. A read that overlaps a change may miss a
 * page that is there, which only sends it to the storage. Eviction is second chance, in the order
 * of the buckets, so a hit writes nothing that threads share.
 */
final class DecodedTier {
  /** Spans have 64, 8 or 1 offsets. */
  private static final int LONGEST_SHIFT = 6;

  private static final int SHIFT_STEP = 3;
  private static final int USUAL_MAX_PAGE_BYTES = 96 << 10;
  private static final int FIRST_BUCKETS = 16;
  private static final int BUCKET_BYTES = 4;
  private static final int MAX_TRAINERS = 64;
  private static final int BYTES_FOR_EACH_TRAINER = 2 << 20;

  /** A page is sure to be admitted if it misses twice while this part of the pages miss once. */
  private static final int SOON_PART = 128;

  /** The same for an uncompressed batch, where a page saves far less than it costs to build. */
  private static final int UNCOMPRESSED_SOON_PART = 2048;

  private final long maxBytes;
  private final RecentMisses misses;

  /** By a hash of the topic. Topics that collide share symbols, which only compresses less. */
  private final SymbolTrainer[] trainers;

  private volatile AtomicReferenceArray<@Nullable Page> buckets =
      new AtomicReferenceArray<>(FIRST_BUCKETS);
  private volatile long heapBytes;
  private volatile int pages;

  /** How many pages use each table. It counts as heap for as long as any does. */
  private final Map<SymbolTable, Integer> tableUses = new HashMap<>();

  private int hand;

  DecodedTier(long maxBytes) {
    this.maxBytes = maxBytes;
    misses = new RecentMisses(maxBytes);
    trainers = new SymbolTrainer[(int) Math.min(maxBytes / BYTES_FOR_EACH_TRAINER, MAX_TRAINERS)];
    for (int i = 0; i < trainers.length; i++) {
      trainers[i] = new SymbolTrainer();
    }
    heapBytes =
        misses.heapBytes()
            + (long) trainers.length * SymbolTrainer.HEAP_BYTES
            + FIRST_BUCKETS * BUCKET_BYTES;
  }

  /** The span for a batch's pages: one that it fills at least half of, unless that is too large. */
  static int shiftFor(int records, int recordsBytes) {
    int shift = LONGEST_SHIFT;
    while (shift > 0
        && (records < 1 << (shift - 1) || recordsBytes / records > USUAL_MAX_PAGE_BYTES >> shift)) {
      shift -= SHIFT_STEP;
    }
    return shift;
  }

  /** A page that covers the offset, of any provenance. */
  @Nullable Page get(String topic, int partition, long offset) {
    AtomicReferenceArray<@Nullable Page> table = buckets;
    for (int shift = LONGEST_SHIFT; shift >= 0; shift -= SHIFT_STEP) {
      int bucket = (int) hash(topic, partition, offset, shift) & (table.length() - 1);
      for (Page page = table.get(bucket); page != null; page = page.next) {
        if (page.covers(topic, partition, offset)) {
          return page;
        }
      }
    }
    return null;
  }

  /**
   * Whether pages are welcome that nobody has asked for twice. Eviction never frees this much, so
   * it stays false once the tier has filled.
   */
  boolean hasRoomToSpare() {
    return heapBytes < maxBytes - Math.max(maxBytes / 32, Math.min(maxBytes / 2, 256 << 10));
  }

  /** Notes a miss in a batch with this many records, and returns whether to keep its page. */
  boolean admits(String topic, int partition, long offset, int records, boolean compressed) {
    int soon = pages / (compressed ? SOON_PART : UNCOMPRESSED_SOON_PART);
    return hasRoomToSpare()
        || misses.admits(hash(topic, partition, offset, shiftFor(records, 0)), soon);
  }

  /** What compresses a topic's records; null in a tier that is too small for it to pay. */
  @Nullable SymbolTrainer trainer(String topic) {
    return trainers.length == 0 ? null : trainers[Math.floorMod(topic.hashCode(), trainers.length)];
  }

  /**
   * Adds a page in place of those that have its first offset, unless it would fill half the tier.
   */
  synchronized void put(Page page) {
    if (page.heapBytes() > maxBytes / 2) {
      return;
    }
    for (Page old; (old = get(page.topic, page.partition, page.from)) != null; ) {
      remove(old);
    }
    if (pages >= buckets.length() / 2) {
      grow();
    }
    link(page, buckets);
    account(page, 1);
    // Chances are counted, or readers that keep marking pages could keep this loop going.
    for (int chances = pages; heapBytes > maxBytes && pages > 0; ) {
      hand = (hand + 1) & (buckets.length() - 1);
      for (Page victim = buckets.get(hand); victim != null; victim = victim.next) {
        if (heapBytes > maxBytes && (chances-- <= 0 || (victim != page && !victim.clearUsed()))) {
          remove(victim);
        }
      }
    }
  }

  /** Takes a page out, if it is still there. It keeps its link, for readers that stand on it. */
  synchronized void remove(Page page) {
    int bucket = bucket(page, buckets);
    Page before = null;
    for (Page found = buckets.get(bucket); found != page; found = found.next) {
      if (found == null) {
        return;
      }
      before = found;
    }
    if (before == null) {
      buckets.set(bucket, page.next);
    } else {
      before.next = page.next;
    }
    account(page, -1);
  }

  synchronized void clear() {
    for (int bucket = 0; bucket < buckets.length(); bucket++) {
      for (Page page; (page = buckets.get(bucket)) != null; ) {
        remove(page);
      }
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Under the lock.
  private void account(Page page, int change) {
    pages += change;
    heapBytes += (long) change * page.heapBytes();
    if (page.symbols != null) {
      int tables = tableUses.size();
      tableUses.merge(page.symbols, change, (uses, more) -> uses + more == 0 ? null : uses + more);
      heapBytes += (long) (tableUses.size() - tables) * SymbolTable.HEAP_BYTES;
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Under the lock.
  private void grow() {
    AtomicReferenceArray<@Nullable Page> larger = new AtomicReferenceArray<>(2 * buckets.length());
    for (int bucket = 0; bucket < buckets.length(); bucket++) {
      for (Page page = buckets.get(bucket), next; page != null; page = next) {
        next = page.next;
        link(page, larger);
      }
    }
    heapBytes += (long) BUCKET_BYTES * buckets.length();
    buckets = larger;
  }

  private static void link(Page page, AtomicReferenceArray<@Nullable Page> table) {
    int bucket = bucket(page, table);
    page.next = table.get(bucket);
    table.set(bucket, page);
  }

  private static int bucket(Page page, AtomicReferenceArray<@Nullable Page> table) {
    return (int) hash(page.topic, page.partition, page.from, page.shift) & (table.length() - 1);
  }

  private static long hash(String topic, int partition, long offset, int shift) {
    long hash = ((long) topic.hashCode() << 32 | partition) * 0x9E3779B97F4A7C15L;
    hash += (offset >>> shift) << 3 | shift;
    hash = (hash ^ (hash >>> 32)) * 0xD6E8FEB86659FD93L;
    return hash ^ (hash >>> 32);
  }
}
