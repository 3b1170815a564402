package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one partition consistent across the fast tier, the write queue and the large tier.
 *
 * <p>There are two locks, taken in this order. {@link #largeLock} is held across every write to the
 * large tier, so an invalidation comes wholly before or after each queued write. The monitor guards
 * the fields and orders stores into the fast tier and the queue alike; it is never held during a
 * call to the large tier, and it is the only lock that a store or a load of an open partition
 * takes.
 */
final class TieredPartition {
  private static final long OWNER_CHECK_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** How many calls are using this. The storage lets go of it only while there are none. */
  final AtomicInteger users = new AtomicInteger();

  private final PartitionKey key;
  private final RecordStorage fast;
  private final RecordStorage large;
  private final WriteQueue queue;
  private final TierFaults faults;

  /** Fair, so that an invalidation waits for one write and not for the whole queue. */
  private final ReentrantLock largeLock = new ReentrantLock(true);

  /** Whether {@link #current} is known. Until then only the large tier has the state. */
  private volatile boolean open;

  /** Set while an invalidation runs, and after one that failed. Nothing is served meanwhile. */
  private volatile boolean invalidating;

  private @Nullable TieredGeneration current;

  /** Whether another process changes the large tier. */
  private final boolean shared;

  /** The state that the large tier had when it was last read. Guarded by the large lock. */
  private @Nullable PartitionState lastRead;

  private volatile long lastReadNanos = System.nanoTime();

  TieredPartition(
      PartitionKey key,
      RecordStorage fast,
      RecordStorage large,
      WriteQueue queue,
      TierFaults faults) {
    this.key = key;
    this.fast = fast;
    this.large = large;
    this.shared = large.isShared();
    this.queue = queue;
    this.faults = faults;
  }

  /** Reads the large tier's state the first time, and each second if another process writes it. */
  private void open() {
    if (isUpToDate()) {
      return;
    }
    holdingLargeLock(
        () -> {
          if (!isUpToDate()) {
            long now = System.nanoTime();
            PartitionState state = large.readState(key);
            if (!open || (!invalidating && !Objects.equals(state, lastRead))) {
              follow(state);
            }
            lastRead = state;
            lastReadNanos = now;
            open = true;
          }
        });
  }

  private boolean isUpToDate() {
    return open && (!shared || System.nanoTime() - lastReadNanos < OWNER_CHECK_NANOS);
  }

  /**
   * Takes over the large tier's state. If its generation has ended there, the copies in the fast
   * tier go too. A generation that was begun here, and that the large tier never had, goes on.
   */
  private synchronized void follow(@Nullable PartitionState state) {
    TieredGeneration same = state == null ? null : currentIf(state.generation());
    if (state != null && same != null) {
      same.state = state;
      same.written = state;
    } else if (current == null || (lastRead != null && currentIf(lastRead.generation()) != null)) {
      current = null;
      if (state == null) {
        fast.delete(key);
      } else {
        begin(state, state);
      }
    }
  }

  private synchronized TieredGeneration begin(
      PartitionState state, @Nullable PartitionState written) {
    fast.writeState(key, state);
    current = new TieredGeneration(state, written);
    return current;
  }

  private synchronized @Nullable TieredGeneration currentIf(long generation) {
    return current != null && current.state.generation() == generation ? current : null;
  }

  boolean store(long generation, Run run) {
    open();
    Run kept = TierWrites.trimmed(run);
    synchronized (this) {
      TieredGeneration target = currentIf(generation);
      boolean pages = run.from() >= Run.PAGES_FROM;
      // Pages leave room in the queue for batches. A run without notes erases some, and may not
      // wait.
      if (target == null || (pages && kept.metadata().length > 0 && queue.isHalfFull())) {
        return false;
      }
      target.stores++;
      boolean inFast = TierWrites.store(fast, key, target.state, kept);
      long heldBytes = (long) kept.array().length + kept.metadata().length;
      if (!queue.offer(heldBytes, () -> writeRun(target, kept))) {
        faults.overflowed();
        return inFast && !pages; // The large tier may keep the pages that it was to replace.
      }
      target.pendingWrites++;
      target.queued.addFirst(kept);
      return true;
    }
  }

  private void writeRun(TieredGeneration target, Run run) {
    try {
      writeBehind(target, state -> TierWrites.store(large, key, state, run));
    } finally {
      synchronized (this) {
        target.queued.removeLast();
      }
    }
  }

  /** Unless the generation is over, brings the large tier's state up to date and then writes. */
  private void writeBehind(TieredGeneration target, Consumer<PartitionState> write) {
    largeLock.lock();
    try {
      PartitionState state;
      synchronized (this) {
        if (current != target) {
          return;
        }
        state = target.state;
      }
      if (!state.equals(target.written)) {
        large.writeState(key, state);
        target.written = state;
      }
      write.accept(state);
    } finally {
      synchronized (this) {
        target.pendingWrites--;
      }
      largeLock.unlock();
    }
  }

  /** Whether the fast tier may be read at once. Takes no lock. */
  boolean isReady() {
    return isUpToDate() && !invalidating;
  }

  /** Whether a new object for the same key would do as well as this one. */
  synchronized boolean isDispensable() {
    return !invalidating
        && (current == null || (current.pendingWrites == 0 && fast.readState(key) == null));
  }

  /** Whether the partition has no state, or none that has been read yet. */
  synchronized boolean isAbsent() {
    return !invalidating && current == null;
  }

  @Nullable Run load(long generation, long offset, int maxBytes) {
    open();
    Run hit = invalidating ? null : fast.load(key, generation, offset, maxBytes);
    return hit != null ? hit : loadFromQueueOrLarge(generation, offset, maxBytes);
  }

  @Nullable Run loadFromQueueOrLarge(long generation, long offset, int maxBytes) {
    open();
    TieredGeneration source;
    long stores;
    // Outside [start, end), queued runs have replaced whatever is older.
    long start = 0;
    long end = Long.MAX_VALUE;
    synchronized (this) {
      source = currentIf(generation);
      if (source == null) {
        return null;
      }
      stores = source.stores;
      for (Run run : source.queued) {
        if (run.to() <= offset) {
          start = Math.max(start, run.to());
        } else if (run.from() > offset) {
          end = Math.min(end, run.from());
        } else {
          return TierWrites.covering(offset, run.within(start, end));
        }
      }
    }
    Run loaded = large.load(key, generation, offset, maxBytes);
    Run run = loaded == null ? null : TierWrites.covering(offset, loaded.within(start, end));
    synchronized (this) {
      if (run == null || current != source) {
        return null;
      }
      if (source.stores == stores) {
        try {
          TierWrites.fillHole(fast, key, source.state, offset, run);
        } catch (RuntimeException e) {
          faults.failed(e);
        }
      }
      return run;
    }
  }

  /** What each of the three places covers of {@code [from, to)}, in no order. */
  List<StoredRange> list(long from, long to) {
    open();
    List<StoredRange> ranges = new ArrayList<>();
    TieredGeneration source;
    synchronized (this) {
      source = current;
      if (source == null || from >= to) {
        return ranges;
      }
      for (Run run : source.queued) {
        if (run.from() < to && run.to() > from) {
          ranges.add(new StoredRange(run.from(), run.to(), run.length()));
        }
      }
    }
    // The queue was read first, because a run leaves it only once the large tier has it.
    ranges.addAll(large.list(key, from, to));
    ranges.addAll(fast.list(key, from, to));
    synchronized (this) {
      return current == source ? ranges : new ArrayList<>();
    }
  }

  /** If the queue is full the large tier keeps the batches, as any storage may. */
  void deleteBefore(long offset) {
    open();
    synchronized (this) {
      TieredGeneration target = current;
      if (target != null) {
        fast.deleteBefore(key, offset);
        if (queue.offer(0, () -> writeBehind(target, state -> large.deleteBefore(key, offset)))) {
          target.pendingWrites++;
        }
      }
    }
  }

  @Nullable PartitionState readState() {
    open();
    synchronized (this) {
      if (!invalidating) {
        return state();
      }
    }
    // Between two generations there is no state, which a caller would take for a lost one.
    largeLock.lock();
    try {
      return state();
    } finally {
      largeLock.unlock();
    }
  }

  private synchronized @Nullable PartitionState state() {
    return current == null ? null : current.state;
  }

  void writeState(PartitionState state) {
    open();
    if (!updateWithoutInvalidating(state)) {
      holdingLargeLock(
          () -> {
            if (!updateWithoutInvalidating(state)) {
              invalidate(state);
            }
          });
    }
  }

  /** A first state, or one of the same generation, may be lost in a crash, so it can be queued. */
  private synchronized boolean updateWithoutInvalidating(PartitionState state) {
    if (invalidating) {
      return false;
    }
    TieredGeneration target = current == null ? begin(state, null) : currentIf(state.generation());
    if (target == null) {
      return false;
    }
    target.state = state;
    queueState();
    return true;
  }

  /** Has the latest state written, however full the queue is. Frequent updates share one write. */
  synchronized void queueState() {
    TieredGeneration target = current;
    if (target != null && !target.stateQueued) {
      queue.force(
          () -> {
            synchronized (this) {
              target.stateQueued = false;
            }
            writeBehind(target, state -> {});
          });
      target.pendingWrites++;
      target.stateQueued = true;
    }
  }

  void delete() {
    holdingLargeLock(() -> invalidate(null));
  }

  private void invalidate(@Nullable PartitionState next) {
    boolean failedBefore;
    synchronized (this) {
      failedBefore = invalidating;
      invalidating = true;
      current = null;
      open = true;
    }
    try {
      fast.delete(key);
    } finally {
      if (next == null || failedBefore) {
        large.delete(key);
      }
      if (next != null) {
        large.writeState(key, next);
      }
    }
    synchronized (this) {
      if (next != null) {
        begin(next, next);
      }
      invalidating = false;
    }
  }

  private void holdingLargeLock(Runnable action) {
    largeLock.lock();
    try {
      action.run();
    } finally {
      largeLock.unlock();
    }
  }
}
