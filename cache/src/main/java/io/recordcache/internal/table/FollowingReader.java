package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.TableStatus;
import io.recordcache.internal.cursor.ForwardingReader;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.read.CallTimeout;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Gives a table's live records, and then its changes. The table keeps nothing for it: it reads the
 * logs itself, through the cache, and never further than the table has applied them. So it may be
 * as slow as it likes. One thread.
 *
 * <p>It goes from one {@link Applied} to a later one. The snapshot gives the records below the
 * first, and {@link Changes} those between two. Where keys may have gone without a tombstone that
 * it could read, a {@link GivenKeys.Sweep} finds them.
 *
 * <p>What it holds for each key is counted against {@code followBytes} before each step, so it is
 * at most one block of keys ahead of the count. If that is refused it lets go of all, and fails.
 */
final class FollowingReader extends ForwardingReader {
  private final TableContext context;
  private final IndexState state;
  private final Awaiter awaiter;
  private final Runnable checkOpen;
  private final CallTimeout timeout;
  private final IndexedLogs logs;
  private final GivenKeys given = new GivenKeys();
  private final FollowBudget budget;
  private long snapshotBytes;

  /** Why it has ended for lack of memory, if it has. */
  private @Nullable String refusal;

  /** The point that the present step leads to. Null once closed, since it holds the index. */
  private @Nullable Applied target;

  // The present step is the first of these that is not null.
  private GivenKeys.@Nullable Sweep sweep;
  private @Nullable LatestReader snapshot;
  private @Nullable Changes changes;

  /** Outlasts a call that gives up waiting, so that calls do not pile up at the table. */
  private @Nullable CompletableFuture<ConfirmedIndex> confirmation;

  /** Waits until the index is current, and notes the live keys' addresses. */
  FollowingReader(
      TableContext context,
      IndexState state,
      KeyLookups lookups,
      Awaiter awaiter,
      Runnable checkOpen) {
    this.context = context;
    this.state = state;
    this.awaiter = awaiter;
    this.checkOpen = checkOpen;
    timeout = new CallTimeout(context.environment());
    logs = new IndexedLogs(context, lookups, awaiter, checkOpen, this::awaitCurrent);
    target = applied();
    budget = new FollowBudget(context.followPool());
    snapshotBytes = (long) logs.index().keys().liveKeys() * LatestReader.KEY_BYTES;
    if (!budget.tryHold(snapshotBytes)) {
      throw refuse();
    }
    snapshot = new LatestReader(context, logs);
  }

  @Override
  public boolean next() {
    timeout.begin();
    return advance();
  }

  @Override
  public boolean next(Duration limit) {
    timeout.begin(limit);
    return advance();
  }

  private boolean advance() {
    leaveRecord();
    if (refusal != null) {
      throw new KafkaException(refusal);
    }
    try {
      RecordReader record = step();
      while (record == null) {
        record = step();
      }
      show(record);
      return true;
    } catch (CallTimeout.TimeIsUp e) {
      return false;
    }
  }

  /** Does a little work, and returns a reader if that is on a record to give. */
  private @Nullable RecordReader step() {
    Applied reached = Objects.requireNonNull(target);
    if (sweep != null) {
      return nextDeleted(sweep);
    } else if (!budget.tryHold(snapshotBytes + given.bytes())) {
      if (snapshot != null || !given.hasGrownSinceSweep()) {
        throw refuse();
      }
      sweep = given.sweep(reached.keys(), new long[0]);
      return null;
    } else if (snapshot != null) {
      return nextOfSnapshot(snapshot, reached);
    } else if (given.isWorthSweeping(reached.liveKeys())) {
      sweep = given.sweep(reached.keys(), new long[0]);
      return null;
    } else if (changes != null) {
      return nextChange(changes, reached);
    }
    Applied later = awaitLater(reached);
    changes = new Changes(context, logs, reached, later, timeout);
    target = later;
    return null;
  }

  private KafkaException refuse() {
    ConfirmedIndex index = logs.index();
    String message =
        budget.refusal(index.logs().get(0).partition().topic(), index.keys().liveKeys(), given);
    refusal = message;
    release();
    return new KafkaException(message);
  }

  private @Nullable RecordReader nextOfSnapshot(LatestReader latest, Applied reached) {
    RecordReader record = latest.advance();
    if (record == null) {
      snapshot = null;
      snapshotBytes = 0;
      return null;
    }
    // One that the table applied since comes among the changes, in its order.
    return record.offset() < reached.next(record.topicPartition().partition())
        ? given.add(record)
        : null;
  }

  private @Nullable RecordReader nextChange(Changes between, Applied reached) {
    RecordReader record = between.next();
    if (record != null) {
      return given.add(record);
    }
    changes = null;
    long[] suspectBelow = between.suspectBelow();
    if (suspectBelow != null) {
      sweep = given.sweep(reached.keys(), suspectBelow);
    }
    return null;
  }

  private @Nullable RecordReader nextDeleted(GivenKeys.Sweep search) {
    logs.check();
    if (search.isDone()) {
      sweep = null;
      return null;
    }
    timeout.check();
    GivenKeys.Deleted deleted = search.step();
    return deleted == null
        ? null
        : new DeletedKey(logs.index().logs().get(deleted.partition()).partition(), deleted.key());
  }

  @SuppressWarnings("ReferenceEquality") // Each publication is a new object.
  private Applied awaitLater(Applied reached) {
    while (true) {
      CompletableFuture<?> news = state.news();
      checkOpen.run();
      Applied now = applied();
      if (now != reached) {
        return now;
      }
      TableStatus status = state.status();
      if (status.state() == TableStatus.State.FAILED) {
        throw Failures.here(status.failure().orElseThrow());
      }
      await(news);
    }
  }

  private Applied applied() {
    Applied now = state.applied();
    while (now == null || now.keys() != logs.index().keys()) {
      logs.check(); // It throws as soon as the next index is confirmed, or the table has failed.
      now = state.applied();
    }
    return now;
  }

  private ConfirmedIndex awaitCurrent() {
    ConfirmedIndex index = state.current();
    if (index != null) {
      return index;
    }
    // One that ended between two calls may be of any age.
    CompletableFuture<ConfirmedIndex> asked =
        confirmation == null || confirmation.isDone() ? state.whenCurrent() : confirmation;
    confirmation = asked;
    // A confirmation that is merely due is awaited like a download, or short calls would starve.
    if (state.status().state() != TableStatus.State.CURRENT) {
      await(asked);
    }
    index = awaiter.await(asked);
    confirmation = null;
    return index;
  }

  /** Waits for a future within the call's time, and throws its failure. */
  private void await(CompletableFuture<?> future) {
    long leftNanos = timeout.leftNanos();
    if (leftNanos == Long.MAX_VALUE || future.isDone()) {
      awaiter.await(future);
      return;
    }
    Failures.checkInterrupt();
    if (leftNanos > 0) {
      CompletableFuture<?> timeIsUp = new CompletableFuture<>();
      Future<?> timer = context.environment().schedule(leftNanos, () -> timeIsUp.complete(null));
      try {
        awaiter.await(CompletableFuture.anyOf(future, timeIsUp));
      } finally {
        timer.cancel(false);
        timeIsUp.complete(null);
      }
    }
    if (!future.isDone()) {
      throw new CallTimeout.TimeIsUp();
    }
  }

  @Override
  protected void release() {
    if (snapshot != null) {
      snapshot.close();
    }
    if (changes != null) {
      changes.close();
    }
    snapshot = null;
    changes = null;
    sweep = null;
    target = null;
    confirmation = null;
    given.clear();
    budget.release();
    logs.close();
  }
}
