package io.recordcache.storage.internal.memory;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Policy;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * Chooses which chunks to drop, with Caffeine's W-TinyLFU: it admits by frequency, so a scan does
 * not flush what is hot and a loop over more than the limit keeps a stable part.
 *
 * <p>Anyone may call {@link #countHit}. The rest is called under the storage's lock.
 */
final class Evictor {
  private final long maxBytes;
  private final Cache<Chunk, Chunk> policy;
  private final Policy.Eviction<Chunk, Chunk> limit;

  /** Caffeine may evict on a reader's thread, which must not wait for the storage's lock. */
  private final Queue<Chunk> victims = new ConcurrentLinkedQueue<>();

  /** Advances with each change to the contents. */
  private volatile int round = 1;

  private long reservedBytes;

  Evictor(long maxBytes) {
    this.maxBytes = maxBytes;
    this.policy =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(maxBytes)
            .<Chunk, Chunk>weigher((chunk, same) -> chunk.weight())
            .<Chunk, Chunk>evictionListener((chunk, same, cause) -> victims.add(chunk))
            .build();
    this.limit = policy.policy().eviction().orElseThrow();
  }

  /**
   * Counts a chunk once a round. A burst of reads is then one use, and while nothing is stored a
   * hit writes to no memory that other threads read.
   */
  void countHit(Chunk chunk) {
    int now = round;
    if (chunk.lastCounted != now) {
      chunk.lastCounted = now;
      var unused = policy.getIfPresent(chunk);
    }
  }

  void add(Chunk chunk) {
    policy.put(chunk, chunk);
  }

  void remove(Chunk chunk) {
    policy.invalidate(chunk);
  }

  /** Takes bytes that cannot be evicted out of the limit, or gives them back if negative. */
  void reserve(long bytes) {
    if (bytes != 0) {
      reservedBytes += bytes;
      limit.setMaximum(Math.max(0, maxBytes - reservedBytes));
    }
  }

  /** Ends a round, handing over each chunk that must go for the rest to fit. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer at a time
  void evict(Consumer<Chunk> drop) {
    policy.cleanUp();
    for (Chunk victim; (victim = victims.poll()) != null; ) {
      drop.accept(victim);
    }
    round++;
  }

  long sizeInBytes() {
    return reservedBytes + limit.weightedSize().orElseThrow();
  }
}
