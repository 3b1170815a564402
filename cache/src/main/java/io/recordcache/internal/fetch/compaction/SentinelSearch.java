package io.recordcache.internal.fetch.compaction;

import io.recordcache.RecordReader;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;

/**
 * Finds, in a partition's stored batches, the first thing that the cleaner will change: a record
 * whose key comes again, a record without a key, an aborted record, or a tombstone that has no
 * delete horizon yet. "First" is by how far a pass must go to change it.
 *
 * <p>If the keys do not fit in {@link KeyOffsets} they are dealt into shares by their hash, and the
 * batches are read once for each share. So any number of keys takes the same heap.
 *
 * <p>Not thread-safe. Each {@link #step} blocks on the storage, for one run.
 */
final class SentinelSearch implements AutoCloseable {
  private static final XXHash64 HASH = XXHashFactory.safeInstance().hash64();

  /** Two keys have one hash about once in a million searches, and then another seed is tried. */
  private static final int MAX_SEEDS = 3;

  /** How a search ended. */
  sealed interface Result {}

  /** With the sentinel, or the finding that there is none. It has not been checked yet. */
  record Found(LastCheck toCheck) implements Result {}

  /** It needs an offset that is not stored. */
  record Hole(long offset) implements Result {}

  /** The runs below an offset cannot be read together with the run there. */
  record Broken(long offset) implements Result {}

  private final RecordSource source;
  private final KeyOffsets keys;
  private final long from;
  private final long end;
  private final int replica;
  private final long startMs;

  /** An earlier search that found no sentinel. Its keys need only be compared with the new ones. */
  private final @Nullable LastCheck earlier;

  private final long newFrom;
  private int seedsLeft = MAX_SEEDS;
  private long seed = ThreadLocalRandom.current().nextLong();
  private int shares = 1;
  private int share;
  private RunScanner walk;
  private boolean comparingOld;
  private boolean sawTransaction;
  private @Nullable AbortSearch aborts;

  /** Only records below this matter: it is the end, a hole, or what makes the sentinel erasable. */
  private long limit;

  private long sentinel = LastCheck.NONE;
  private long tombstone;
  private long horizonMs;

  /**
   * One over {@code [from, end)}, which must lie below the last stable offset.
   *
   * @param replica the copy of the log that the result will be checked against
   */
  SentinelSearch(
      RecordSource source,
      KeyOffsets keys,
      long from,
      long end,
      int replica,
      @Nullable LastCheck earlier) {
    this.source = source;
    this.keys = keys;
    this.from = from;
    this.end = end;
    this.replica = replica;
    this.earlier = earlier;
    startMs = earlier == null ? source.environment().currentTimeMillis() : earlier.searchedAtMs();
    newFrom = earlier == null ? from : Math.max(from, earlier.to());
    tombstone = earlier == null ? LastCheck.NONE : earlier.tombstone();
    horizonMs = earlier == null ? Long.MAX_VALUE : earlier.horizonMs();
    limit = end;
    walk = walkOverNew();
  }

  private RunScanner walkOverNew() {
    RunScanner fresh = source.walkFrom(newFrom);
    return earlier == null ? fresh : fresh.withoutGaps();
  }

  private void beginShare(int number) {
    share = number;
    comparingOld = false;
    keys.clear();
    walk = walkOverNew();
  }

  /** Does a little of the work. Returns null if there is more. */
  @Nullable Result step() {
    if (aborts != null) {
      return stepThroughTransactions(aborts);
    }
    long position = walk.position();
    long walkEnd = comparingOld ? newFrom : limit;
    Slice batches = walk.next(walkEnd);
    if (batches != null) {
      long tombstoneBefore = tombstone;
      boolean mixed = mayMixHorizons();
      try (RecordReader records = source.read(batches, position, walkEnd)) {
        if (comparingOld) {
          compareOld(records);
        } else {
          takeNew(records, batches);
        }
      }
      return mixed && tombstone != tombstoneBefore ? new Broken(position) : null;
    }
    if (walk.isBroken()) {
      return new Broken(position);
    }
    if (position < walkEnd) {
      if (comparingOld || sentinel != LastCheck.NONE) {
        return new Hole(position);
      }
      limit = position;
    }
    return afterWalk();
  }

  /**
   * Whether the chosen tombstone's delete horizon may be another replica's than those of the run in
   * hand. Each replica sets its own, so a later tombstone with an earlier horizon cannot stand in
   * for it: the leader may erase either of the two first.
   */
  private boolean mayMixHorizons() {
    return tombstone != LastCheck.NONE && (tombstone < newFrom || walk.hasSeveralReplicas());
  }

  private @Nullable Result afterWalk() {
    if (!comparingOld && from < newFrom && !keys.isEmpty()) {
      comparingOld = true;
      walk = source.walkFrom(from);
    } else if (share + 1 < shares) {
      beginShare(share + 1);
    } else if (!isSentinelReal()) {
      // A false sentinel would never go.
      if (--seedsLeft == 0) {
        return new Hole(limit);
      }
      seed++;
      sentinel = LastCheck.NONE;
      limit = end;
      beginShare(0);
    } else if (sawTransaction) {
      aborts =
          new AbortSearch(source.walkFrom(newFrom), sentinel == LastCheck.NONE ? limit : limit + 1);
    } else {
      return conclude();
    }
    return null;
  }

  private void takeNew(RecordReader records, Slice batches) {
    sawTransaction = sawTransaction || batches.hasTransaction();
    Slice rest = batches;
    while (records.next()) {
      long offset = records.offset();
      ByteBuffer key = records.key();
      if (key == null) {
        propose(offset, offset);
        return;
      }
      long hash = hash(key);
      if (isInShare(hash)) {
        if (keys.isFull()) {
          // The share's keys so far tell how many the rest will have.
          double wanted = 1.1 * shares * (limit - newFrom) / (offset - newFrom);
          shares = (int) Math.ceil(Math.min(wanted, 64.0 * shares));
          beginShare(0);
          return;
        }
        long before = keys.putIfAbsent(hash, offset);
        if (before != KeyOffsets.ABSENT) {
          propose(before, offset);
          return;
        }
      }
      if (records.value() == null) {
        rest = rest.startingAt(offset);
        if (!BatchHeader.hasDeleteHorizon(rest.array(), rest.start())) {
          propose(offset, offset);
          return;
        }
        long itsHorizonMs = BatchHeader.baseTimestamp(rest.array(), rest.start());
        if (itsHorizonMs < horizonMs) {
          horizonMs = itsHorizonMs;
          tombstone = offset;
        }
      }
    }
  }

  private void compareOld(RecordReader records) {
    while (records.next()) {
      ByteBuffer key = records.key();
      long successor = key == null ? KeyOffsets.ABSENT : keys.get(hash(key));
      if (successor != KeyOffsets.ABSENT && successor <= limit) {
        propose(records.offset(), successor);
      }
    }
  }

  private long hash(ByteBuffer key) {
    return HASH.hash(key, key.position(), key.remaining(), seed);
  }

  private boolean isInShare(long hash) {
    return ((hash >>> 32) * shares) >>> 32 == share;
  }

  /** Takes a record that any pass which covers {@code erasableAt} changes. */
  private void propose(long offset, long erasableAt) {
    sentinel = offset;
    limit = erasableAt;
  }

  private boolean isSentinelReal() {
    if (sentinel == LastCheck.NONE || sentinel == limit) {
      return true;
    }
    byte[] key = source.keyAt(sentinel);
    return key != null && Arrays.equals(key, source.keyAt(limit));
  }

  /** Keys were compared as if every transaction had committed. One that did not comes first. */
  private @Nullable Result stepThroughTransactions(AbortSearch search) {
    if (search.step()) {
      return null;
    }
    if (!search.isDecided()) {
      return search.whyUndecided();
    }
    long aborted = search.firstAborted();
    if (aborted != LastCheck.NONE) {
      propose(aborted, aborted);
    }
    return conclude();
  }

  private Result conclude() {
    Slice batches = sentinel == LastCheck.NONE ? null : source.batchesAt(sentinel);
    if (batches == null && (sentinel != LastCheck.NONE || limit < end)) {
      return new Hole(limit);
    }
    boolean stamped =
        batches != null && BatchHeader.hasDeleteHorizon(batches.array(), batches.start());
    // A search of only the new records has not walked the runs that the earlier one did.
    long gapsEnd = earlier == null ? walk.gapsEnd() : earlier.gapsEnd();
    long gapsSinceMs = earlier == null ? walk.gapsSinceMs() : earlier.gapsSinceMs();
    int gapsReplica = earlier == null ? walk.gapsReplica() : earlier.gapsReplica();
    long to = batches == null ? Math.max(limit, newFrom) : limit;
    return new Found(
        new LastCheck(
            from,
            to,
            sentinel,
            stamped,
            tombstone,
            horizonMs,
            replica,
            gapsEnd,
            gapsSinceMs,
            gapsReplica,
            startMs,
            0,
            0));
  }

  @Override
  public void close() {
    keys.close();
  }
}
