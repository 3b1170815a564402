package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.KafkaException;

/**
 * One seed's run of the fetch cache against the model, on one thread. First clients read while
 * troubles strike, and every answer goes to the {@link Oracle}. Then the troubles end: every call
 * must finish, every client must be able to read everything, and doing so again must download
 * nothing.
 */
final class Simulation {
  private static final int ACTIONS = 120;

  /** What a run has shown, so that a test can tell it was not idle. */
  record Tally(long offsetsJudged, long hits, long pageHits, boolean repeatChecked) {}

  private final World world;
  private final Plan plan;
  private final Timeline timeline;
  private final Decoder decoder;
  private final List<Client> clients = new ArrayList<>();
  private Workers workers;
  private FetchCache cache;
  private Caller caller;

  /** Takes up so much of the memory account that what is left is often full. */
  private Reservation otherUse;

  private Reading reading;
  private int actionsLeft = ACTIONS;
  private long earlierHits;

  /** While it is set, no client begins a call. */
  private boolean away;

  /** Adds what happens to a trace, unless that is null. */
  Simulation(long seed, Decoder decoder, List<String> trace) {
    world = new World(new Plan(seed), trace);
    plan = world.plan;
    timeline = world.timeline;
    this.decoder = decoder;
  }

  Tally run() {
    int history = plan.oneIn(50) ? 200 : plan.below(20 * plan.partitions);
    for (int change = 0; change < history; change++) {
      world.operator.act();
    }
    open();
    act();
    boolean reads = !plan.oneIn(3);
    while (actionsLeft > 0) {
      timeline.runFor(pause() * 4);
      if (plan.strikes(Trouble.CRASHES, 16)) {
        crash();
      } else if (plan.strikes(Trouble.REOPENING, 16)) {
        reopen();
      } else if (plan.strikes(Trouble.BREAKS, 24)) {
        deploy();
        takeBreak();
        deploy();
      } else if (reads) {
        read();
      }
    }
    closeReading();
    if (plan.strikes(Trouble.BREAKS, 2)) {
      takeBreak();
    }
    boolean storesFailed = plan.has(Trouble.EVICTION) || plan.has(Trouble.STORAGE_FAULTS);
    settle();
    replay();
    boolean repeatChecked = replayTwice(storesFailed);
    checkNothingIsLeft();
    return new Tally(
        world.oracle.offsetsJudged(),
        earlierHits + cache.counters().hits() - world.pageHits,
        world.pageHits,
        repeatChecked);
  }

  private long pause() {
    return plan.oneIn(30)
        ? plan.longNanos()
        : plan.between(0, plan.oneOf(List.of(2 * MS, 30 * MS, plan.maxStalenessNanos / 8)));
  }

  /** Goes on beside whatever blocks. */
  private void act() {
    if (away) {
      timeline.after(100 * MS, Role.CALLER, this::act);
      return;
    }
    if (--actionsLeft > 0) {
      timeline.after(pause(), Role.CALLER, this::act);
    }
    caller.checkPages();
    if (plan.strikes(Trouble.EVICTION, 20)) {
      world.storage.evict();
    } else if (plan.strikes(Trouble.INVALIDATION, 40)) {
      workers.write(this::invalidate);
    } else if (plan.strikes(Trouble.OUTAGES, 25)) {
      timeline.note(() -> "the network stops");
      world.outageEnd = timeline.now() + plan.longNanos();
    } else if (plan.strikes(Trouble.CLOCK_JUMPS, 60)) {
      timeline.moveWallClock(plan.between(-500, 2000));
    } else if (plan.oneIn(plan.changeRarity)) {
      world.operator.act();
    } else {
      plan.oneOf(clients).act();
    }
  }

  /** Clients begin to rebuild their state. */
  private void deploy() {
    clients.forEach(Client::startOver);
    timeline.runFor(plan.oneOf(0, 50) * MS);
    for (int partition = 0; partition < plan.partitions; partition++) {
      try {
        if (!plan.oneIn(3)) {
          readWhole(partition);
        }
      } catch (RuntimeException e) {
        caller.tolerate(e);
      }
    }
  }

  private void takeBreak() {
    timeline.note(() -> "the clients take a break");
    away = true;
    world.operator.deleteWithoutTrace();
    away = false;
  }

  private void invalidate() {
    int partition = plan.below(plan.partitions);
    long began = timeline.tick();
    timeline.note(() -> "partition " + partition + " is invalidated");
    try {
      cache.catalog().invalidate(caller.logs.clusterId(), Client.topicPartition(partition));
      world.oracle.invalidated(partition, began, true);
    } catch (KafkaException e) {
      world.oracle.invalidated(partition, began, false);
    }
  }

  private void read() {
    try {
      if (reading == null) {
        reading = Reading.any(caller, decoder);
      }
      for (int records = plan.oneOf(1, 3, 10, 100); records > 0 && reading != null; records--) {
        if (!reading.next()) {
          closeReading();
        }
      }
    } catch (RuntimeException e) {
      caller.tolerate(e);
      if (plan.oneIn(2)) {
        closeReading();
      }
    }
  }

  private void closeReading() {
    if (reading != null) {
      reading.close();
      reading = null;
    }
  }

  private void open() {
    workers = new Workers(plan, timeline);
    cache = Caches.open(world.storage, plan.fetchSettings(), workers);
    otherUse = cache.account().newReservation();
    if (plan.shortOfMemory) {
      otherUse.resize(cache.account().limitBytes() / plan.oneOf(1, 2) - plan.below(2000));
      cache.account().limitUnstored(plan.below(500));
    }
    caller = new Caller(world, workers, cache);

    clients.add(caller);
    for (int consumers = plan.below(3); consumers > 0; consumers--) {
      clients.add(new AttachedConsumer(world, workers, cache, consumers));
    }
    world.oracle.reopened();
  }

  private void openAgain() {
    clients.clear();
    if (plan.strikes(Trouble.BREAKS, 2)) {
      takeBreak();
    }
    open();
    if (!plan.calm && plan.oneIn(2)) {
      deploy();
    }
  }

  private void stop() {
    closeReading();
    workers.stop();
    earlierHits += cache.counters().hits();
  }

  private void crash() {
    timeline.note(() -> "the process crashes");
    stop();
    world.storage.crash();
    openAgain();
  }

  private void reopen() {
    timeline.note(() -> "the cache is closed and reopened");
    stop();
    caller.logs.close();
    timeline.withoutStalls(cache::close);
    openAgain();
  }

  /** Ends the troubles, and waits until the slowest request and the longest lease are over. */
  private void settle() {
    plan.calm = true;
    timeline.note(() -> "the troubles end");
    world.operator.heal();
    timeline.runFor(Caller.TIMEOUT_MS * MS + 6 * plan.longestNanos());
    for (Client client : clients) {
      if (!client.isIdle()) {
        throw timeline.fail("A call of " + client.connection.name + " has not ended");
      }
      client.rest();
    }
  }

  /** Lets each client leave in the middle of a call, and closes the cache. */
  private void checkNothingIsLeft() {
    clients.forEach(Client::startOver);
    timeline.runFor(plan.between(0, 5 * MS));
    clients.forEach(Client::leave);
    timeline.runFor(300 * MS);
    workers.stop();
    cache.close();
    otherUse.close();
    if (cache.account().totalBytes() != 0) {
      throw timeline.fail(cache.account().totalBytes() + " bytes are still counted");
    }
    String path = Leaks.pathTo(Set.of("Lease", "Poll", "Download"), cache);
    if (path != null) {
      throw timeline.fail("The closed cache still holds " + path);
    }
  }

  /** Returns whether the settings let the second replay be all hits. */
  private boolean replayTwice(boolean storesFailed) {
    if (plan.maxAgeMs != Long.MAX_VALUE || !world.cluster.passes.isEmpty()) {
      // Or what was fetched earlier might expire, or be found erased, between the two.
      for (int partition = 0; partition < plan.partitions; partition++) {
        cache.catalog().invalidate(null, Client.topicPartition(partition));
      }
    }
    long began = timeline.now();
    long invalidations = cache.counters().invalidations();
    replay();
    // It may have been served a download that the storage once refused, or have come upon an
    // unclean election and forgotten what it had read until then.
    if (storesFailed || cache.counters().invalidations() > invalidations) {
      replay();
    }
    // What so slow a read has stored of a cleaned log may lack tombstones, and is not trusted.
    boolean outlastedTombstones =
        !world.cluster.passes.isEmpty()
            && timeline.now() - began >= world.cluster.settings().deleteRetentionMs() * MS / 10 * 9;
    if (world.cluster.passes.isEmpty() && plan.oneIn(2)) {
      world.operator.electCleanly(plan.below(plan.partitions));
      world.operator.heal();
    }
    if (plan.oneIn(4)) {
      boolean hadVerdicts = clients.stream().anyMatch(each -> each.connection.readCommitted);
      reopen();
      if (!hadVerdicts) {
        replay();
      }
    }
    timeline.runFor(
        plan.oneIn(3) ? Plan.LONGEST_WAIT_MS * MS : plan.oneOf(0, 1) * plan.maxStalenessNanos);
    int downloads = world.oracle.downloads();
    replay();
    boolean mustHit =
        plan.cached
            && plan.compactedMaxAgeMs > 0
            && (timeline.now() - began) / MS + 1 < plan.maxAgeMs
            && !outlastedTombstones;
    List<Oracle.Download> all = world.oracle.allDownloads();
    List<String> repeats =
        all.stream()
            .skip(downloads)
            .filter(each -> mustHit && !Repeats.isMeant(each, all, began, plan))
            .map(each -> Timeline.time(each.sent()))
            .toList();
    if (!repeats.isEmpty()) {
      throw timeline.fail("A repeated read was downloaded again at " + repeats);
    }
    return mustHit;
  }

  private void replay() {
    timeline.note(() -> "a replay begins");
    boolean readersFirst = plan.oneIn(2);
    if (readersFirst) {
      readAll();
    }
    for (int i = clients.size() - 1; i >= 0; i--) {
      clients.get(i).replay();
    }
    if (!readersFirst) {
      readAll();
    }
    timeline.runFor(20 * MS);
  }

  private void readAll() {
    for (int partition = 0; partition < plan.partitions; partition++) {
      try {
        readWhole(partition);
      } catch (LogTruncationException e) {
        // The reading has judged the failure. The next try must be right.
        readWhole(partition);
      }
    }
  }

  private void readWhole(int partition) {
    try (Reading whole = Reading.whole(caller, decoder, partition)) {
      while (whole.next()) {}
    }
  }
}
