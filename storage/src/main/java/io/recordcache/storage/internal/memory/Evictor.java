package io.recordcache.storage.internal.memory;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Policy;
import io.recordcache.storage.Run;
import java.util.LinkedHashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * Chooses which parts to drop, with Caffeine's W-TinyLFU: it admits by frequency, so a scan does
 * not flush what is hot and a loop over more than the limit keeps a stable part.
 *
 * <p>Anyone may call {@link #countHit}. The rest is called under the storage's lock.
 */
final class Evictor {
  private final long maxBytes;
  private final Cache<RunPart, RunPart> policy;
  private final Policy.Eviction<RunPart, RunPart> limit;

  /** Caffeine may evict on a reader's thread, which must not wait for the storage's lock. */
  private final Queue<RunPart> victims = new ConcurrentLinkedQueue<>();

  /** Advances with each change to the contents. */
  private volatile int round = 1;

  /** Parts that hold pages, oldest first. The policy does not know them, since they go first. */
  private final Set<RunPart> ofPages = new LinkedHashSet<>();

  private long reservedBytes;

  Evictor(long maxBytes) {
    this.maxBytes = maxBytes;
    this.policy =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(maxBytes)
            .<RunPart, RunPart>weigher((part, same) -> part.weight())
            .<RunPart, RunPart>evictionListener((part, same, cause) -> victims.add(part))
            .build();
    this.limit = policy.policy().eviction().orElseThrow();
  }

  /**
   * Counts at most one hit on a part between two changes to the storage. A burst of reads is then
   * one use, and while nothing is stored a hit writes to no memory that other threads read.
   */
  void countHit(RunPart part) {
    int now = round;
    if (part.lastCounted != now) {
      part.lastCounted = now;
      var unused = policy.getIfPresent(part);
    }
  }

  void add(RunPart part) {
    if (part.from >= Run.PAGES_FROM) {
      ofPages.add(part);
      reserve(part.weight());
    } else {
      policy.put(part, part);
    }
  }

  void remove(RunPart part) {
    if (ofPages.remove(part)) {
      reserve(-part.weight());
    } else {
      policy.invalidate(part);
    }
  }

  /** Hands over parts of pages, for as long as so many more bytes would not fit. */
  void evictPages(long moreBytes, Consumer<RunPart> drop) {
    while (!ofPages.isEmpty() && sizeInBytes() + moreBytes > maxBytes) {
      RunPart oldest = ofPages.iterator().next();
      remove(oldest);
      drop.accept(oldest);
    }
  }

  /** Takes bytes that cannot be evicted out of the limit, or gives them back if negative. */
  void reserve(long bytes) {
    if (bytes != 0) {
      reservedBytes += bytes;
      limit.setMaximum(Math.max(0, maxBytes - reservedBytes));
    }
  }

  /** Ends a round, handing over each part that must go for the rest to fit. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer at a time
  void evict(Consumer<RunPart> drop) {
    policy.cleanUp();
    for (RunPart victim; (victim = victims.poll()) != null; ) {
      drop.accept(victim);
    }
    round++;
  }

  long sizeInBytes() {
    return reservedBytes + limit.weightedSize().orElseThrow();
  }
}
