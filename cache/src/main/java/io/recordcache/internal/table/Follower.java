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
 * <p>A <em>round</em> asks for the topic's partitions and their bounds, and reads up to those. The
 * index then holds all that the log did when the round began, and calls are answered from it for
 * {@code maxStaleness} after that. Between rounds a long poll brings new records at once, but
 * confirms nothing: an empty reply may come from a lagging replica or a throttling broker.
 */
final class Follower {
  private static final Logger LOG = LoggerFactory.getLogger(Follower.class);

  /** With a shorter {@code maxStaleness}, rounds ahead of calls would be a busy loop. */
  private static final long MIN_RENEWED_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  private static final long MAX_ROUND_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final long QUICK_ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long MIN_SAVE_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

  /**
   * Nothing is indexed during a save, so saves get no more than one part in so many of the time.
   */
  private static final int SAVE_TIME_SHARE = 200;

  /**
   * After the cleaner has overtaken so many builds in a row, the next settles for what any consumer
   * of such a topic gets.
   */
  private static final int MAX_OVERTAKEN_BUILDS = 3;

  private final TableContext context;
  private final String topic;
  private final Gate gate;
  private final Waiter waiter;
  private final RandomGenerator secrets;
  private final Environment environment;
  private final Logs logs;
  private final SavedIndex saved;
  private @Nullable Indexer indexer;
  private @Nullable CompletableFuture<Map<TopicPartition, QueryAnswer>> poll;
  private @Nullable Future<?> roundTimer;
  private boolean mayResume = true;
  private int failures;
  private int overtakenBuilds;
  private long lastSlowRoundNanos = Long.MAX_VALUE;
  private long saveAtNanos;

  Follower(TableContext context, String topic, Gate gate, Waiter waiter, RandomGenerator secrets) {
    this.context = context;
    this.topic = topic;
    this.gate = gate;
    this.waiter = waiter;
    this.secrets = secrets;
    environment = context.environment();
    logs = context.logs();
    saved = new SavedIndex(context);
    saveAtNanos = environment.nanoTime();
  }

  /**
   * Runs a round, or waits for new records.
   *
   * @throws IndexBudget.ExceededException after which there is no use in going on
   */
  void step() {
    Indexer current = indexer;
    Gate.Round round = current == null || gate.isRoundWanted() ? gate.begin() : null;
    try {
      if (round != null) {
        run(round);
      } else if (current != null) {
        follow(current);
      }
    } catch (IndexBudget.ExceededException e) {
      // An open transaction keeps them all, though retention may have deleted their records.
      if (indexer == null || !indexer.index.complete || !indexer.index.hasManyTombstones()) {
        throw e;
      }
      recover(round, Setback.rebuild("its tombstones leave no room in indexBytes"));
    } catch (KafkaException e) {
      recover(round, e);
    }
  }

  private void recover(Gate.@Nullable Round round, KafkaException failure) {
    LOG.debug("The table of {} could not catch up", topic, failure);
    poll = null;
    if (indexer != null) {
      indexer.interrupted();
    }
    if (failure instanceof Setback setback && setback.spoilsIndex) {
      overtakenBuilds += indexer != null && indexer.wasOvertaken() ? 1 : 0;
      LOG.info("The table of {} is built anew: {}", topic, failure.getMessage());
      mayResume = false;
      discard();
    } else if (round == null || (failure instanceof Setback && !context.offline())) {
      gate.setBack(failure);
    } else {
      gate.fail(round, failure);
    }
    if (!context.offline()) {
      wantRoundIn(context.client().backoffNanos(failures++));
    }
    waiter.await(gate.alarm());
  }

  private void wantRoundIn(long delayNanos) {
    if (roundTimer != null) {
      roundTimer.cancel(false);
    }
    roundTimer = environment.schedule(delayNanos, gate::wantRound);
  }

  private void run(Gate.Round round) {
    Stamp began = context.cache().stamp();
    if (gate.isRebuildWanted()) {
      mayResume = false;
      discard();
    }
    Indexer known = indexer;
    var described = logs.partitions(topic);
    var bounds = known == null ? null : logs.bounds(known.index.partitions());
    List<PartitionKey> partitions = waiter.await(described);
    Indexer current = known != null && known.index.isOf(partitions) ? known : null;
    if (current == null || current.index.add(partitions) || bounds == null) {
      poll = null;
      bounds = logs.bounds(partitions(current, partitions));
      current = current != null ? current : open(partitions, began);
    }
    TopicIndex index = current.index;
    List<Long> before = positions(index);
    List<Watermarks> targets = current.align(bounds);
    index.noteTombstones(targets);
    // Offline, a saved index stays as it is: what came after it may not have been cached.
    boolean read =
        !(context.offline() && index.complete) && current.catchUp(targets, gate::progressed);
    index.dropOldTombstones();
    overtakenBuilds = 0;
    index.complete = true;
    if (!positions(index).equals(before)) {
      poll = null;
    }
    conclude(round, current, read);
  }

  /** A broker that lags may describe fewer partitions than the index has. */
  private List<TopicPartition> partitions(@Nullable Indexer current, List<PartitionKey> described) {
    return current != null
        ? current.index.partitions()
        : described.stream().map(key -> new TopicPartition(topic, key.partition())).toList();
  }

  /** All that a poll under way depends on. */
  private static List<Long> positions(TopicIndex index) {
    return index.positions.stream()
        .flatMap(position -> Stream.of(position.next, (long) position.leaderEpoch))
        .toList();
  }

  private void conclude(Gate.Round round, Indexer current, boolean read) {
    long maxStalenessNanos = context.settings().maxStalenessNanos();
    long tookNanos = environment.nanoTime() - round.startNanos();
    // What was written during a long round is read too, for as long as that gains on the writers.
    if (read
        && tookNanos > Math.max(maxStalenessNanos, QUICK_ROUND_NANOS)
        && tookNanos < lastSlowRoundNanos / 2) {
      lastSlowRoundNanos = tookNanos;
      gate.wantRound();
      return;
    }
    lastSlowRoundNanos = Long.MAX_VALUE;
    TopicIndex index = current.index;

    gate.confirm(new Confirmed(index.keys, current.logs(), round));
    if (!context.offline()) {
      wantRoundIn(
          maxStalenessNanos < MIN_RENEWED_NANOS
              ? MAX_ROUND_INTERVAL_NANOS
              : Math.min(maxStalenessNanos / 2, MAX_ROUND_INTERVAL_NANOS) - tookNanos);
    }
  }

  private Indexer open(List<PartitionKey> partitions, Stamp began) {
    discard();
    TopicIndex index = mayResume ? saved.load(partitions.get(0)) : null;
    if (index == null) {
      KeyHash keyHash = new KeyHash(secrets.nextLong(), secrets.nextLong());
      index = new TopicIndex(new KeyIndex(keyHash, context.budget()));
    }
    index.add(partitions);
    mayResume = false;
    saveAtNanos = environment.nanoTime() + (index.complete ? MIN_SAVE_INTERVAL_NANOS : 0);
    indexer = new Indexer(context, index, waiter, began, overtakenBuilds < MAX_OVERTAKEN_BUILDS);
    if (index.positions.size() > partitions.size()) {
      throw Setback.leaderChanged(index.positions.get(partitions.size()).partition);
    }
    return indexer;
  }

  private void follow(Indexer current) {
    if (environment.nanoTime() - saveAtNanos >= 0) {
      long startNanos = environment.nanoTime();
      save();
      long now = environment.nanoTime();
      saveAtNanos = now + Math.max(MIN_SAVE_INTERVAL_NANOS, SAVE_TIME_SHARE * (now - startNanos));
    }
    CompletableFuture<?> alarm = gate.alarm();
    if (context.offline()) {
      waiter.await(alarm);
      return;
    }
    var polling = poll != null ? poll : current.poll();
    poll = polling;
    CompletableFuture<?> unused = polling.handle((answers, failure) -> alarm.complete(null));
    waiter.await(alarm);
    if (polling.isDone()) {
      poll = null;
      current.takePolled(waiter.await(polling));
      failures = 0;
      if (current.index.hasManyNewTombstones()) {
        gate.wantRound();
      }
    }
  }

  /** Offers the index to the storage. Between any two steps it is fit to be resumed. */
  void save() {
    TopicIndex index = indexer == null ? null : indexer.index;
    if (index != null && index.complete && !context.offline()) {
      saved.save(index, gate::isRebuildWanted);
    }
  }

  /** Lets go of the index. */
  void discard() {
    gate.withdraw();
    if (indexer != null) {
      indexer.index.keys.release();
    }
    if (roundTimer != null) {
      roundTimer.cancel(false);
    }
    indexer = null;
    poll = null;
  }
}
