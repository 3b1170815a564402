package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.DeadLetterHandler;
import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.VirtualPartition;
import io.recordcache.pipeline.VirtualPartitionHandler;
import io.recordcache.pipeline.internal.group.PolledPartition;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import io.recordcache.pipeline.internal.group.Tenure;
import io.recordcache.pipeline.internal.support.Backoff;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Runs the rounds of one tenure of a partition, one after another.
 *
 * <p>The consumer's thread adds records and starts retries. Whichever thread ends a round starts
 * the next, so a backlog does not wait for a poll. All state is guarded by the monitor of {@link
 * #progress}, which is never held around a handler or the executor.
 */
final class PartitionWork<K, V> {
  /** The lock of {@link VirtualPartition#synchronize}. */
  final ReentrantLock sharedLock = new ReentrantLock();

  private final Tenure tenure;
  private final ProcessingOptions<K, V> options;
  private final PartitionProgress.Coordinator coordinator;
  private final LongSupplier nanoClock;
  private final DeliveryPreparer<K, V> preparer;
  private final Ledger<K, V> ledger = new Ledger<>();
  private final PartitionProgress<K, V> progress;
  private final RoundPlanner planner;
  private final Backoff backoff;
  private final Map<Integer, VirtualPartitionHandler<K, V>> handlers = new ConcurrentHashMap<>();
  private final Map<Integer, Deque<Delivery<K, V>>> unmarked = new HashMap<>();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private boolean started;
  private boolean running;
  private boolean dispatching;
  private boolean awaitingRetry;
  private boolean draining;
  private boolean retired;

  PartitionWork(
      Tenure tenure,
      RecordDecoder<K, V> decoder,
      ProcessingOptions<K, V> options,
      PartitionProgress.Coordinator coordinator,
      LongSupplier nanoClock) {
    this.tenure = tenure;
    this.options = options;
    this.coordinator = coordinator;
    this.nanoClock = nanoClock;
    this.preparer = new DeliveryPreparer<>(tenure, decoder, options);
    this.progress = new PartitionProgress<>(tenure, ledger, options.exactMetadata(), coordinator);
    this.planner = new RoundPlanner(options);
    this.backoff = new Backoff(options.firstBackoffNanos(), options.maxBackoffNanos());
  }

  Tenure tenure() {
    return tenure;
  }

  TopicPartition partition() {
    return tenure.partition();
  }

  PartitionProgress<K, V> progress() {
    return progress;
  }

  /**
   * Lets rounds run once the handlers of the partition's previous tenure have returned. One that
   * outlasted the drain would otherwise run beside its successor, and break the order of a key.
   */
  void startAfter(@Nullable PartitionWork<K, V> predecessor) {
    if (predecessor == null) {
      start();
    } else {
      var unused = predecessor.ended.thenRun(this::start);
    }
  }

  private void start() {
    boolean over;
    synchronized (progress) {
      started = true;
      over = retired;
    }
    if (over) {
      end();
    } else {
      advance();
    }
  }

  void add(PolledPartition polled) {
    List<Delivery<K, V>> deliveries = preparer.prepare(polled);
    Mark gapBefore = polled.gapBefore();
    synchronized (progress) {
      if (gapBefore != null) {
        progress.addGap(gapBefore);
      }
      deliveries.forEach(ledger::add);
    }
    advance();
  }

  void retryIfDue() {
    synchronized (progress) {
      if (!awaitingRetry || draining || !backoff.isDue(nanoClock.getAsLong())) {
        return;
      }
      preparer.renew(ledger.takeBack());
      awaitingRetry = false;
    }
    advance();
  }

  void collapseUntil(long offset) {
    synchronized (progress) {
      planner.collapseUntil(offset);
    }
  }

  long queuedBytes() {
    synchronized (progress) {
      return ledger.bytes();
    }
  }

  /** Starts no more rounds, and returns whether the last has ended. */
  boolean drain() {
    synchronized (progress) {
      draining = true;
      return !running;
    }
  }

  /** Ignores whatever happens from now on, and closes the handlers once they have returned. */
  void retire() {
    synchronized (progress) {
      if (retired) {
        return;
      }
      retired = true;
      draining = true;
      progress.retire();
      ledger.dropWaiting();
      if (running || !started) {
        return;
      }
    }
    end();
  }

  boolean hasEnded() {
    return ended.isDone();
  }

  private void end() {
    for (VirtualPartitionHandler<K, V> handler : handlers.values()) {
      try {
        handler.close();
      } catch (Throwable e) {
        options.report(partition(), e);
      }
    }
    ended.complete(true);
  }

  /** A loop and not a recursion, because an executor may run a round on the calling thread. */
  private void advance() {
    synchronized (progress) {
      if (dispatching) {
        return;
      }
      dispatching = true;
    }
    while (true) {
      List<RoundShare<K, V>> shares;
      synchronized (progress) {
        Delivery<K, V> first = ledger.firstWaiting();
        if (first == null
            || !started
            || running
            || awaitingRetry
            || draining
            || coordinator.isStopping()
            || !progress.isOwned()) {
          dispatching = false;
          return;
        }
        shares = begin(planner.plan(first, nanoClock.getAsLong()));
      }
      shares.forEach(this::dispatch);
    }
  }

  private List<RoundShare<K, V>> begin(Round<K, V> round) {
    running = true;
    ledger.handOut(round.deliveries);
    Map<Integer, List<ConsumerRecord<K, V>>> records = new HashMap<>();
    for (Delivery<K, V> delivery : round.deliveries) {
      Integer index = round.collapsed ? 0 : delivery.index;
      List<ConsumerRecord<K, V>> share =
          records.computeIfAbsent(index, unused -> new ArrayList<>());
      if (delivery.record != null) {
        share.add(delivery.record);
        unmarkedOf(index).addLast(delivery);
      }
    }
    round.running.set(records.size());
    List<RoundShare<K, V>> shares = new ArrayList<>();
    records.forEach(
        (index, share) ->
            shares.add(new RoundShare<>(this, round, index, share, unmarkedOf(index))));
    // With fewer threads than shares, starting the longest first ends the round soonest.
    shares.sort(Comparator.comparingInt(share -> -share.records().size()));
    return shares;
  }

  private Deque<Delivery<K, V>> unmarkedOf(Integer index) {
    return unmarked.computeIfAbsent(index, unused -> new ArrayDeque<>());
  }

  private void dispatch(RoundShare<K, V> share) {
    try {
      options.executor().execute(() -> run(share));
    } catch (Throwable e) {
      // No fault of the records, so it brings none of them closer to being given up.
      share.round().failed = true;
      options.report(partition(), e);
      shareEnded(share.round());
    }
  }

  private void run(RoundShare<K, V> share) {
    Round<K, V> round = share.round();
    boolean interrupted = false;
    boolean toBlame = false;
    try {
      if (progress.isOwned()) {
        VirtualPartitionHandler<K, V> handler = handler(share.index());
        toBlame = true;
        if (share.records().isEmpty()) {
          throw Objects.requireNonNull(round.deliveries.get(0).undecodable);
        }
        handler.handle(share);
      }
    } catch (Throwable failure) {
      round.failed = true;
      interrupted = failure instanceof InterruptedException;
      if (progress.isOwned()) {
        options.report(partition(), failure);
        if (toBlame && !interrupted) {
          giveUpIfDue(round, failure);
        }
      }
    }
    shareEnded(round);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private VirtualPartitionHandler<K, V> handler(int index) {
    VirtualPartitionHandler<K, V> handler = handlers.get(index);
    if (handler == null) {
      handler = Objects.requireNonNull(options.handlers().get(), "the supplier's handler");
      handlers.put(index, handler);
    }
    return handler;
  }

  private void giveUpIfDue(Round<K, V> round, Throwable failure) {
    DeadLetterHandler deadLetters = options.deadLetters();
    if (deadLetters == null || !round.collapsed || round.deliveries.size() > 1) {
      return;
    }
    Delivery<K, V> delivery = round.deliveries.get(0);
    ConsumerRecord<byte[], byte[]> raw;
    synchronized (progress) {
      raw = delivery.raw;
      if (raw == null || ++delivery.failuresAlone < options.maxAttempts()) {
        return;
      }
    }
    try {
      deadLetters.giveUp(raw, failure);
      progress.finish(delivery);
      round.givenUp = true;
    } catch (Throwable e) {
      options.report(partition(), e);
    }
  }

  private void shareEnded(Round<K, V> round) {
    if (round.running.decrementAndGet() > 0) {
      return;
    }
    boolean over;
    synchronized (progress) {
      running = false;
      over = retired;
      if (round.failed) {
        failed(round);
      } else {
        succeeded(round);
      }
    }
    if (over) {
      end();
    } else {
      advance();
    }
  }

  private void succeeded(Round<K, V> round) {
    if (!options.manualMarking()) {
      for (Deque<Delivery<K, V>> share : unmarked.values()) {
        share.forEach(progress::finish);
        share.clear();
      }
    }
    planner.succeeded(round, nanoClock.getAsLong());
    backoff.reset();
  }

  private void failed(Round<K, V> round) {
    // Shares of the failed attempt keep the emptied queues, so their late marks finish nothing.
    unmarked.values().forEach(Deque::clear);
    unmarked.clear();
    planner.failed(round);
    awaitingRetry = true;
    if (round.givenUp) {
      backoff.reset();
    } else {
      backoff.failed(nanoClock.getAsLong());
    }
  }
}
