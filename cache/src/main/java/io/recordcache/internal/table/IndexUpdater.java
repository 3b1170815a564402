package io.recordcache.internal.table;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one topic's index up to date. It has no thread or clock of its own: somebody calls {@link
 * #step} over and over, from one thread.
 *
 * <p>A <em>refresh</em> asks for the topic's partitions and their bounds, and reads up to those.
 * The index then holds all that the log did when the refresh began, and calls are answered from it
 * for {@code maxStaleness} after that. Between refreshes a long poll brings new records at once,
 * but confirms nothing: an empty reply may come from a lagging replica or a throttling broker.
 */
final class IndexUpdater {
  private static final Logger LOG = LoggerFactory.getLogger(IndexUpdater.class);

  /** With a shorter {@code maxStaleness}, refreshes ahead of calls would be a busy loop. */
  private static final long MIN_RENEWED_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  private static final long MAX_REFRESH_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final long QUICK_REFRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long MIN_SAVE_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

  /**
   * Nothing is indexed during a save, so saves get no more than one part in so many of the time.
   */
  private static final int SAVE_TIME_SHARE = 200;

  /**
   * After the cleaner has overtaken so many builds in a row, the next downloads the topic from its
   * leaders and has a {@link SecondRead}. The earlier ones may cost no download at all.
   */
  private static final int MAX_OVERTAKEN_BUILDS = 2;

  private final TableContext context;
  private final String topic;
  private final IndexState state;
  private final Awaiter awaiter;
  private final RandomGenerator secrets;
  private final Environment environment;
  private final Logs logs;
  private final SavedIndex saved;
  private @Nullable Indexer indexer;
  private @Nullable CompletableFuture<Map<TopicPartition, QueryAnswer>> poll;
  private @Nullable Future<?> refreshTimer;
  private boolean mayResume = true;
  private int failures;
  private int overtakenBuilds;
  private long lastSlowRefreshNanos = Long.MAX_VALUE;
  private long saveAtNanos;

  IndexUpdater(
      TableContext context,
      String topic,
      IndexState state,
      Awaiter awaiter,
      RandomGenerator secrets) {
    this.context = context;
    this.topic = topic;
    this.state = state;
    this.awaiter = awaiter;
    this.secrets = secrets;
    environment = context.environment();
    logs = context.logs();
    saved = new SavedIndex(context);
    saveAtNanos = environment.nanoTime();
  }

  /**
   * Runs a refresh, or waits for new records.
   *
   * @throws IndexBudget.ExceededException after which there is no use in going on
   */
  void step() {
    Indexer current = indexer;
    IndexState.Refresh refresh = current == null || state.isRefreshWanted() ? state.begin() : null;
    try {
      if (refresh != null) {
        run(refresh);
      } else if (current != null) {
        awaitRecords(current);
      }
    } catch (IndexBudget.ExceededException e) {
      // An open transaction keeps them all, though retention may have deleted their records.
      TopicIndex index = completeIndex();
      if (index == null || !index.hasManyTombstones()) {
        throw e;
      }
      recover(refresh, LogChangedException.rebuild("its tombstones leave no room in indexBytes"));
    } catch (KafkaException e) {
      recover(refresh, e);
    }
  }

  private void recover(IndexState.@Nullable Refresh refresh, KafkaException failure) {
    LOG.debug("The table of {} could not catch up", topic, failure);
    poll = null;
    if (indexer != null) {
      indexer.interrupted();
    }
    if (failure instanceof LogChangedException changed && changed.needsRebuild) {
      overtakenBuilds += indexer != null && indexer.wasOvertaken() ? 1 : 0;
      LOG.info("The table of {} is built anew: {}", topic, failure.getMessage());
      mayResume = false;
      discard();
    } else if (refresh == null || (failure instanceof LogChangedException && !context.offline())) {
      state.noteFailure(failure);
    } else {
      state.fail(refresh, failure);
    }
    if (!context.offline()) {
      wantRefreshIn(context.client().backoffNanos(failures++));
    }
    awaiter.await(state.wakeUp());
  }

  private void wantRefreshIn(long delayNanos) {
    if (refreshTimer != null) {
      refreshTimer.cancel(false);
    }
    refreshTimer = environment.schedule(delayNanos, state::wantRefresh);
  }

  private void run(IndexState.Refresh refresh) {
    Stamp began = context.cache().stamp();
    if (state.isRebuildWanted()) {
      mayResume = false;
      discard();
    }
    Indexer known = indexer;
    var described = logs.partitions(topic);
    var bounds = known == null ? null : logs.bounds(known.index().partitions());
    List<PartitionKey> partitions = awaiter.await(described);
    Indexer current = known != null && known.index().isOf(partitions) ? known : null;
    if (current == null || current.index().add(partitions) || bounds == null) {
      poll = null;
      bounds = logs.bounds(partitions(current, partitions));
      current = current != null ? current : open(partitions, began);
    }
    TopicIndex index = current.index();
    List<Long> before = positions(index);
    List<Watermarks> targets = current.align(bounds);
    if (index.reachedAllLeaders()) {
      index.noteTombstones(targets);
    }
    state.publish(index.applied());
    // Offline, a saved index stays as it is: what came after it may not have been cached.
    boolean read =
        !(context.offline() && index.complete)
            && current.catchUp(
                targets,
                share -> {
                  state.progressed(share);
                  state.publish(index.applied());
                });
    if (!current.settleGaps()) {
      state.progressed(current.shareRead(targets));
      state.wantRefresh();
      return;
    }
    index.dropOldTombstones();
    state.publish(index.applied());
    overtakenBuilds = 0;
    current.caughtUpTo(began);
    if (!positions(index).equals(before)) {
      poll = null;
    }
    conclude(refresh, index, read);
  }

  /** A broker that lags may describe fewer partitions than the index has. */
  private List<TopicPartition> partitions(@Nullable Indexer current, List<PartitionKey> described) {
    return current != null
        ? current.index().partitions()
        : described.stream().map(key -> new TopicPartition(topic, key.partition())).toList();
  }

  /** All that a poll under way depends on. */
  private static List<Long> positions(TopicIndex index) {
    return index.positions().stream()
        .flatMap(position -> Stream.of(position.next, position.stale ? -2L : position.leaderEpoch))
        .toList();
  }

  private void conclude(IndexState.Refresh refresh, TopicIndex index, boolean read) {
    long maxStalenessNanos = context.settings().maxStalenessNanos();
    long tookNanos = environment.nanoTime() - refresh.startNanos();
    // What was written during a long refresh is read too, for as long as that gains on the writers.
    if (read
        && tookNanos > Math.max(maxStalenessNanos, QUICK_REFRESH_NANOS)
        && tookNanos < lastSlowRefreshNanos / 2) {
      lastSlowRefreshNanos = tookNanos;
      state.wantRefresh();
      return;
    }
    lastSlowRefreshNanos = Long.MAX_VALUE;
    state.confirm(index.confirmedBy(refresh));
    if (!context.offline()) {
      wantRefreshIn(
          maxStalenessNanos < MIN_RENEWED_NANOS
              ? MAX_REFRESH_INTERVAL_NANOS
              : Math.min(maxStalenessNanos / 2, MAX_REFRESH_INTERVAL_NANOS) - tookNanos);
    }
  }

  private Indexer open(List<PartitionKey> partitions, Stamp began) {
    discard();
    TopicIndex index = mayResume ? saved.load(partitions.get(0)) : null;
    if (index == null) {
      SipHash keyHash = new SipHash(secrets.nextLong(), secrets.nextLong());
      index = new TopicIndex(new KeyIndex(keyHash, context.budget()));
    }
    index.add(partitions);
    mayResume = false;
    saveAtNanos = environment.nanoTime() + (index.complete ? MIN_SAVE_INTERVAL_NANOS : 0);
    indexer = new Indexer(context, index, awaiter, began, overtakenBuilds >= MAX_OVERTAKEN_BUILDS);
    if (index.positions().size() > partitions.size()) {
      throw LogChangedException.leaderChanged(index.position(partitions.size()).partition);
    }
    return indexer;
  }

  private void awaitRecords(Indexer current) {
    if (environment.nanoTime() - saveAtNanos >= 0) {
      long startNanos = environment.nanoTime();
      save();
      long now = environment.nanoTime();
      saveAtNanos = now + Math.max(MIN_SAVE_INTERVAL_NANOS, SAVE_TIME_SHARE * (now - startNanos));
    }
    TopicIndex index = current.index();
    CompletableFuture<?> wakeUp = state.wakeUp();
    if (context.offline() || index.reached().isEmpty()) {
      awaiter.await(wakeUp);
      return;
    }
    var polling = poll != null ? poll : current.poll();
    poll = polling;
    CompletableFuture<?> unused = polling.handle((answers, failure) -> wakeUp.complete(null));
    awaiter.await(wakeUp);
    if (polling.isDone()) {
      poll = null;
      current.takePolled(awaiter.await(polling));
      state.publish(index.applied());
      failures = 0;
      if (index.hasManyNewTombstones()) {
        state.wantRefresh();
      }
    }
  }

  /** Offers the index to the storage. Between any two steps it is fit to be resumed. */
  void save() {
    TopicIndex index = completeIndex();
    if (index != null && !context.offline()) {
      saved.save(index, state::isRebuildWanted);
    }
  }

  /** The index, if it has ever reached the log's end. */
  private @Nullable TopicIndex completeIndex() {
    TopicIndex index = indexer == null ? null : indexer.index();
    return index != null && index.complete ? index : null;
  }

  /** Lets go of the index. */
  void discard() {
    state.withdraw();
    if (indexer != null) {
      indexer.release();
    }
    if (refreshTimer != null) {
      refreshTimer.cancel(false);
    }
    indexer = null;
    poll = null;
  }
}
