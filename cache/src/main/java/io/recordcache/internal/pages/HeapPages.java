package io.recordcache.internal.pages;

import io.recordcache.internal.pages.fsst.SymbolTable;
import io.recordcache.internal.stored.StoredPages;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The pages on the heap, within a limit. Thread-safe.
 *
 * <p>Offsets are cut into aligned spans, and a hash of the span leads to a chain of the pages in
 * it. Small batches would make long chains and large records large pages, so those get shorter
 * spans, and a lookup tries each length that is in use. The pages are their own chain links,
 * because a map's nodes and keys would each cost a cache miss.
 *
 * <p>Changes hold this object's lock and reads take none. A read that overlaps a change may miss a
 * page that is there, which only sends it to the storage. Eviction is second chance, in the order
 * of the buckets, so a hit writes nothing that threads share.
 */
final class HeapPages {
  /** Spans have 64, 16, 4 or 1 offsets. */
  static final int LONGEST_SHIFT = 6;

  static final int SHIFT_STEP = 2;
  private static final int FIRST_BUCKETS = 16;
  private static final int BUCKET_BYTES = 4;

  /** A page is sure to be admitted if it misses twice while this part of the pages miss once. */
  private static final int SOON_PART = 128;

  /** The same where the lookup decompressed nothing, so that the page would save it far less. */
  private static final int SMALL_GAIN_SOON_PART = 2048;

  private final long maxBytes;
  private final RecentMisses misses;

  private volatile AtomicReferenceArray<@Nullable Page> buckets =
      new AtomicReferenceArray<>(FIRST_BUCKETS);
  private volatile long heapBytes;
  private volatile int pages;

  /** Bit n is set once a page has had the shift n. */
  private volatile int shifts;

  /** How many pages use each table. It counts as heap for as long as any does. */
  private final Map<SymbolTable, Integer> tableUses = new HashMap<>();

  private int hand;

  HeapPages(long maxBytes) {
    this.maxBytes = maxBytes;
    misses = new RecentMisses(maxBytes);
    heapBytes = (long) misses.heapBytes() + FIRST_BUCKETS * BUCKET_BYTES;
  }

  /** A guess at the span of a batch's pages, from its header alone. */
  static int usualShift(int records) {
    return records < 2 ? 0 : records < 8 ? 2 : 4;
  }

  /** A page that covers the offset, of any provenance. */
  @Nullable Page get(String topic, int partition, long offset) {
    AtomicReferenceArray<@Nullable Page> table = buckets;
    for (int left = shifts; left != 0; left -= Integer.highestOneBit(left)) {
      int shift = 31 - Integer.numberOfLeadingZeros(left);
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
   * it stays false once the limit has been reached.
   */
  boolean hasRoomToSpare() {
    return heapBytes < maxBytes - Math.max(maxBytes / 32, Math.min(maxBytes / 2, 256 << 10));
  }

  /** Notes a miss, and returns whether to keep its page. */
  boolean admits(String topic, int partition, long offset, int shift, boolean savesMuch) {
    int soon = pages / (savesMuch ? SOON_PART : SMALL_GAIN_SOON_PART);
    return maxBytes > 0
        && (hasRoomToSpare() || misses.admits(hash(topic, partition, offset, shift), soon));
  }

  /**
   * Adds a page in place of those that have its first offset, unless it would take half the limit.
   *
   * @param replacements {@link StoredPages#replacements} from before the page's source was loaded
   */
  @SuppressWarnings("NonAtomicVolatileUpdate") // Under the lock.
  synchronized void put(Page page, StoredPages source, long replacements) {
    if (page.heapBytes() > maxBytes / 2 || source.replacements() != replacements) {
      return;
    }
    shifts |= 1 << page.shift;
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
  private void remove(Page page) {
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

  /** Removes the pages that have any of a partition's offsets {@code [from, to)}. */
  synchronized void removeAll(String topic, int partition, long from, long to) {
    if (to - from < buckets.length()) {
      for (long offset = from; offset < to; offset++) {
        for (Page page; (page = get(topic, partition, offset)) != null; ) {
          remove(page);
        }
      }
    } else {
      removeIf(page -> page.isOf(topic, partition) && page.from < to && page.to() > from);
    }
  }

  synchronized void clear() {
    removeIf(page -> true);
  }

  private void removeIf(Predicate<Page> unwanted) {
    for (int bucket = 0; bucket < buckets.length(); bucket++) {
      for (Page page = buckets.get(bucket); page != null; page = page.next) {
        if (unwanted.test(page)) {
          remove(page);
        }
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
