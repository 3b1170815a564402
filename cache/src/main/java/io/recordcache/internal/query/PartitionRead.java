package io.recordcache.internal.query;

import io.recordcache.OffsetRange;
import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.read.BackwardSource;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.ForwardSource;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.internal.read.ReadContext;
import io.recordcache.internal.transport.Stamp;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * One partition's records for a query. It holds no batch before its first {@link #next} or after
 * its last. A call that throws passes nothing. One thread.
 */
final class PartitionRead {
  /** How often the start is looked up again because retention has moved it. */
  private static final int MAX_RESTARTS = 3;

  final TopicPartition partition;

  /** Its place in the query, which decides between equal timestamps. */
  final int rank;

  private final ReadContext context;
  private final Decoder decoder;
  private final Selection selection;
  private final RangeFinder finder;
  private final Scan scan;

  /** The leader's word, if that must be heard before anything more is read. */
  private @Nullable CompletableFuture<Bounds> confirmation;

  private @Nullable Bounds bounds;
  private long end = -1;

  /** From before the leader was first asked for the log's end. */
  private final Stamp began;

  private @Nullable Replay replay;
  private boolean opened;
  private boolean passedAny;
  private @Nullable ForwardSource source;
  private @Nullable RecordReader reader;
  private long left;

  /**
   * Records are skipped until the first that is this late: a following reader may start before it.
   */
  private long notBefore = Long.MIN_VALUE;

  PartitionRead(
      ReadContext context,
      Decoder decoder,
      Selection selection,
      Scan scan,
      TopicPartition partition,
      int rank) {
    this.context = context;
    this.decoder = decoder;
    this.selection = selection;
    this.partition = partition;
    this.rank = rank;
    began = context.cache().stamp();
    finder = new RangeFinder(context, decoder, selection, scan, partition);
    this.scan = scan;
    left = selection.isBackward() ? selection.last() : Selection.ALL;
  }

  void confirmBy(CompletableFuture<Bounds> answer) {
    if (confirmation != null && canPrepare()) {
      // The first answer fixes the log's end, and the searches begun since rely on it.
      awaitBounds();
    }
    confirmation = answer;
  }

  /** Completes, in any way, when {@link #next} need not wait for the leader to be found. */
  CompletableFuture<?> ready() {
    return confirmation == null ? CompletableFuture.completedFuture(null) : confirmation;
  }

  boolean isConfirmed() {
    return confirmation == null;
  }

  /** Whether all has been read, as far as the log was known. */
  boolean isAtEnd() {
    return opened && reader == null;
  }

  /** Begins the searches by time, if the leader has answered. */
  void searchAhead() {
    if (canPrepare()) {
      finder.searchAhead();
    }
  }

  /** Begins to download what will be read first, if the leader has answered. */
  void downloadAhead() {
    if (canPrepare()) {
      finder.downloadAhead(awaitBounds(), end);
    }
  }

  private boolean canPrepare() {
    return !opened && ready().isDone() && !ready().isCompletedExceptionally();
  }

  /**
   * Moves to the next record that the query wants.
   *
   * @param expected about how many will be asked for, which matters at the first call
   * @return the reader that is on it, or null at the end
   */
  @Nullable RecordReader next(long expected) {
    for (int restarts = 0; ; restarts++) {
      try {
        if (!opened) {
          open(awaitBounds(), scan.offsetsFor(Math.min(expected, left)));
        } else if (confirmation != null) {
          awaitBounds();
        }
        return advance();
      } catch (OffsetOutOfRangeException e) {
        // Records that expired before the partition's turn came were never part of the answer.
        if (passedAny
            || restarts == MAX_RESTARTS
            || selection.fromOffsets().containsKey(partition)) {
          throw e;
        }
        close();
        opened = false;
        confirmation = context.logs().bounds(partition, null);
      }
    }
  }

  private Bounds awaitBounds() {
    if (confirmation != null) {
      Bounds heard = Failures.await(confirmation);
      confirmation = null;
      bounds = heard;
      end = end >= 0 ? end : heard.watermarks().end(context.logs().readCommitted());
    }
    return Objects.requireNonNull(bounds);
  }

  private void open(Bounds known, long expected) {
    RangeFinder.Found found = finder.find(known, end);
    OffsetRange range = found.range();
    notBefore = found.notBefore();
    replay = new Replay(began, range.to() >= end || selection.follow());
    if (!selection.isBackward()) {
      source = new ForwardSource(context, partition, known, range, replay, /* exact= */ false);
      source.expect(expected);
      reader = decoder.forward(partition, scan.over(source), range.from(), range.to());
    } else if (!range.isEmpty()) {
      BackwardSource backward =
          new BackwardSource(context, partition, known, range.from(), range.to(), replay);
      backward.expect(expected);
      reader = decoder.backward(partition, scan.over(backward), range.to());
    }
    opened = true;
  }

  private @Nullable RecordReader advance() {
    RecordReader records = reader;
    while (records != null && left > 0 && records.next()) {
      passedAny = true;
      if (notBefore == Long.MIN_VALUE || records.timestamp() >= notBefore) {
        notBefore = Long.MIN_VALUE;
        if (scan.accepts(records)) {
          left--;
          return records;
        }
      }
    }
    close();
    return null;
  }

  /** Where a following reader fetches, once this is {@link #isAtEnd at its end}. */
  long position() {
    return Objects.requireNonNull(source).range().to();
  }

  /** The read that a fetch at the {@link #position} goes on with. */
  Replay replay() {
    return Objects.requireNonNull(replay);
  }

  /** Takes the answer to a fetch at the {@link #position}, whose records then come next. */
  void follow(QueryAnswer answer) {
    ForwardSource log = Objects.requireNonNull(source);
    log.follow(answer);
    if (!log.range().isEmpty()) {
      reader = decoder.forward(partition, scan.over(log), log.range().from(), log.range().to());
    }
  }

  void close() {
    finder.close();
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }
}
