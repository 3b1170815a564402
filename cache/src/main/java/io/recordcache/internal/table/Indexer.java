package io.recordcache.internal.table;

import io.recordcache.FetchQuery;
import io.recordcache.RecordReader;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.transport.Stamp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.DoubleConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.OffsetNotAvailableException;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log into one index. Its methods wait, and throw a {@link LogChangedException} if the
 * log has changed under them. Belongs to the updater.
 */
final class Indexer {
  private static final int MAX_POLL_BYTES = 1 << 20;
  private static final Duration POLL_WAIT = Duration.ofSeconds(1);

  private final TopicIndex index;
  private final SkippedOffsets skippedOffsets;
  private final Continuity continuity;
  private final TableContext context;
  private final Logs logs;
  private final Awaiter awaiter;
  private final Reservation inHand;

  private final Stamp began;

  /** If null, a first build is given up at a gap that may hide a tombstone, as later reads are. */
  private final @Nullable SecondRead secondRead;

  private final Map<TopicPartition, Replay> replays = new ConcurrentHashMap<>();
  private boolean overtaken;
  private boolean beganAgain;

  Indexer(
      TableContext context, TopicIndex index, Awaiter awaiter, Stamp began, boolean readsTwice) {
    this.began = began;
    secondRead = readsTwice ? new SecondRead(context, index) : null;
    this.context = context;
    this.index = index;
    this.awaiter = awaiter;
    logs = context.logs();
    inHand = context.cache().account().newShare().take(0);
    continuity = new Continuity(context, index, awaiter);
    skippedOffsets = new SkippedOffsets(context, awaiter);
    if (!index.complete) {
      skippedOffsets.hasAllUpTo(began);
    }
  }

  TopicIndex index() {
    return index;
  }

  /** As {@link Continuity#align}. */
  List<Watermarks> align(Map<TopicPartition, CompletableFuture<Bounds>> asked) {
    return continuity.align(asked);
  }

  /**
   * Reads up to these watermarks' ends, each fetch beside the indexing of the one before. After a
   * gap it reads up to the end as it was then, since what replaced the erased records lies there.
   *
   * @param progress is told the share of the logs that has been read
   * @return whether there was anything to read
   */
  boolean catchUp(List<Watermarks> ends, DoubleConsumer progress) {
    List<Watermarks> targets = new ArrayList<>(ends);
    var fetch = fetchBehind(targets, Map.of());
    boolean behind = fetch != null;
    while (fetch != null) {
      Map<TopicPartition, QueryAnswer> answers = awaitBatches(fetch);
      answers.forEach(
          (partition, answer) -> {
            if (answer.slices().stream().anyMatch(slice -> slice.hasGapFrom(slice.from()))) {
              int number = partition.partition();
              targets.set(number, targets.get(number).max(answer.watermarks()));
            }
          });
      fetch = fetchBehind(targets, answers);
      putAll(answers);
      progress.accept(shareRead(targets));
    }
    continuity.checkClaims(index.positions());
    return behind;
  }

  /**
   * Takes one step to clear up the gaps that a first build has passed. Call it after {@link
   * #catchUp}, and refresh again if it returns false.
   *
   * @return whether the index is free of doubt
   */
  boolean settleGaps() {
    if (secondRead == null || index.complete) {
      return true;
    }
    Set<Integer> moved = secondRead.forgetMoved();
    if (!moved.isEmpty()) {
      replays.keySet().removeIf(partition -> moved.contains(partition.partition()));
      return false;
    }
    var fetch = secondRead.fetch();
    if (fetch == null) {
      secondRead.deleteUnseen();
      return true;
    }
    Map<TopicPartition, QueryAnswer> answers = awaitBatches(fetch);
    whileInHand(answers, secondRead::take);
    return false;
  }

  private Map<TopicPartition, QueryAnswer> awaitBatches(
      CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch) {
    Map<TopicPartition, QueryAnswer> answers = awaiter.await(fetch);
    continuity.checkAnswers(answers);
    if (answers.values().stream().allMatch(answer -> answer.slices().isEmpty())) {
      throw LogChangedException.retry(
          new OffsetNotAvailableException(
              "The broker returned nothing for %s; it may be throttling this client"
                  .formatted(answers.keySet())));
    }
    return answers;
  }

  private @Nullable CompletableFuture<Map<TopicPartition, QueryAnswer>> fetchBehind(
      List<Watermarks> targets, Map<TopicPartition, QueryAnswer> unread) {
    FetchQuery.Builder query =
        FetchQuery.builder().maxBytes(context.fetchBytes()).maxPartitionBytes(context.fetchBytes());
    boolean behind = false;
    for (Position position : index.positions()) {
      QueryAnswer answer = unread.get(position.partition);
      List<Slice> slices = answer == null ? List.of() : answer.slices();
      long next = slices.isEmpty() ? position.next : slices.get(slices.size() - 1).to();
      if (next < targets.get(position.number()).end(logs.readCommitted())) {
        query.add(position.partition, next);
        behind = true;
      }
    }
    return behind ? fetch(query) : null;
  }

  double shareRead(List<Watermarks> targets) {
    double read = 0;
    double all = 0;
    for (Position position : index.positions()) {
      long end = targets.get(position.number()).end(logs.readCommitted());
      read += (double) (Math.min(position.next, end) - position.logStart);
      all += (double) (end - position.logStart);
    }
    return read / Math.max(1, all);
  }

  /** Starts to wait for new records. The answers are good for as long as no position moves. */
  CompletableFuture<Map<TopicPartition, QueryAnswer>> poll() {
    FetchQuery.Builder query =
        FetchQuery.builder()
            .maxBytes(Math.min(MAX_POLL_BYTES, context.fetchBytes()))
            .maxWait(POLL_WAIT);
    index.reached().forEach(position -> query.add(position.partition, position.next));
    return fetch(query);
  }

  void takePolled(Map<TopicPartition, QueryAnswer> answers) {
    continuity.checkAnswers(answers);
    putAll(answers);
  }

  /** Notes that the index has all that the leaders which it reached had at a moment. */
  void caughtUpTo(Stamp moment) {
    index.complete = true;
    if (index.reachedAllLeaders()) {
      skippedOffsets.hasAllUpTo(moment);
    }
    index.reached().forEach(position -> position.confirmedAtMs = moment.wallMs());
  }

  private void putAll(Map<TopicPartition, QueryAnswer> answers) {
    whileInHand(
        answers,
        (partition, answer) -> {
          for (Slice batches : answer.slices()) {
            put(index.position(partition.partition()), batches, answer.watermarks());
          }
        });
  }

  /** Hands over each answer, and meanwhile counts them all in the memory account. */
  private void whileInHand(
      Map<TopicPartition, QueryAnswer> answers, BiConsumer<TopicPartition, QueryAnswer> take) {
    inHand.resize(answers.values().stream().mapToLong(each -> Slice.sizeOf(each.slices())).sum());
    try (inHand) {
      answers.forEach(take);
    }
  }

  private void put(Position position, Slice batches, Watermarks watermarks) {
    EpochEnd claim = position.claim;
    EpochEnd successor = batches.claimBelow(Long.MAX_VALUE);
    if (claim != null && (successor == null || successor.epoch() != claim.epoch())) {
      // A replica may have served batches that it had yet to truncate. The new claim is of
      // another epoch, and so would not show that.
      continuity.checkClaims(List.of(position));
    }
    boolean doubtful =
        mayLackTombstones(position, batches) && !skippedOffsets.explainGap(position.partition);
    if (secondRead != null && !index.complete) {
      secondRead.note(position, batches, doubtful);
    } else if (doubtful) {
      overtaken = !index.complete;
      throw LogChangedException.rebuild(
          "compaction may have erased tombstones of " + position.partition + " unseen");
    }
    try (RecordReader records =
        context
            .decoder()
            .forward(position.partition, List.of(batches), position.next, batches.to())) {
      index.putAll(position.number(), records);
    } catch (IndexBudget.ExceededException e) {
      throw new IndexBudget.ExceededException(
          e.getMessage() + estimate(index.lastOffset - position.next));
    }
    CachedPartition cached = context.cache().catalog().find(position.key);
    EpochHistory history = cached == null ? EpochHistory.NONE : cached.view().history();
    position.pass(batches, watermarks, history, logs.readCommitted());
  }

  /** Says how large the index would become if the rest of the topic had as many new keys. */
  private String estimate(long offsetsInHand) {
    long keys = (long) index.keys().shape().size() + KeyIndex.KEYS_AT_A_TIME;
    long all = 0;
    long read = offsetsInHand;
    for (Position position : index.positions()) {
      all += position.end - position.logStart;
      read += position.next - position.logStart;
    }
    double share = Math.min(1, (double) Math.max(1, read) / Math.max(1, all));
    return String.format(
        Locale.ROOT,
        ". It has %d keys after %.0f%% of the topic's offsets; at that rate it needs up to %d bytes",
        keys,
        100 * share,
        (long) (keys / share * KeyIndex.MAX_KEY_BYTES));
  }

  /**
   * Whether batches may lack the tombstone of a value that the index has. In one unbroken build
   * with no second read, gaps below the log's end as it was at the start are taken to be older than
   * the build.
   */
  private boolean mayLackTombstones(Position position, Slice batches) {
    if (context.offline() || position.next == position.logStart) {
      return false;
    }
    return (index.complete || secondRead != null)
        ? batches.hasGapFrom(position.next)
        : batches.hasGapFrom(Math.max(position.next, position.newGapsFrom))
            || replay(position).mayHaveOutlastedTombstones();
  }

  private Replay replay(Position position) {
    return replays.computeIfAbsent(position.partition, first -> newReplay());
  }

  private Replay newReplay() {
    Replay replay = new Replay(beganAgain ? context.cache().stamp() : began, true);
    if (secondRead != null) {
      // Batches of several replicas, stored or downloaded, may be what spoilt the earlier builds.
      replay.keepToLeaders();
    }
    return replay;
  }

  private CompletableFuture<Map<TopicPartition, QueryAnswer>> fetch(FetchQuery.Builder query) {
    if (replays.size() < index.positions().size()) {
      index.positions().forEach(this::replay);
    }
    return logs.fetch(query.build(), replays);
  }

  /** Gives the index's bytes back to the budget. */
  void release() {
    index.keys().release();
  }

  /** Notes that reading has stopped for a while, in which the cleaner may have done anything. */
  void interrupted() {
    skippedOffsets.interrupted();
    for (Position position : index.positions()) {
      position.newGapsFrom = position.next == position.logStart ? -1 : position.next;
      if (!index.complete && position.next == position.logStart) {
        // Its read begins after the break, so what was stored before that needs a check.
        beganAgain = true;
        replays.remove(position.partition);
      }
    }
  }

  /** Whether the cleaner has spoilt its first build. */
  boolean wasOvertaken() {
    return overtaken;
  }
}
