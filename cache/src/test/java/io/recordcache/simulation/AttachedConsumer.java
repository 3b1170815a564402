package io.recordcache.simulation;

import io.recordcache.OffsetRange;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.simulation.Oracle.Call;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import org.apache.kafka.common.errors.PolicyViolationException;

/** Fetches as a consumer does: all its partitions on a broker at once, and one fetch at a time. */
final class AttachedConsumer extends Client {
  private static final int MAX_POLLS_PER_REPLAY = 2000;

  private final CachingConnection transport;
  private final long[] positions;
  private final int[] replicas;
  private final boolean[] fetching;
  private final boolean[] busy = new boolean[Cluster.BROKERS];

  /** Whether it keeps to the logs' ends, where it meets the others. */
  private final boolean tails;

  /** Whether it reads each partition from its start to its end, again and again. */
  private final boolean rebuilds;

  /** By partition, what it has read since it last sought; null before its first fetch. */
  private final Rebuild[] states;

  /** By partition, the last fetch that the cache cannot have taken to go on with an earlier one. */
  private final Call[] lastSureStarts;

  /** By partition, the offsets given since. A seek among them keeps what was read below. */
  private final OffsetRange[] sinceSureStarts;

  private List<Route> routes = List.of();
  private boolean routesInDoubt = true;
  private boolean left;

  AttachedConsumer(World world, Workers workers, FetchCache cache, int number) {
    super(world, workers, "consumer" + number);
    transport = cache.connect(connection);
    positions = new long[plan.partitions];
    replicas = new int[plan.partitions];
    fetching = new boolean[plan.partitions];
    connection.moving = !plan.oneIn(4);
    connection.oneConnection = plan.oneIn(4);
    tails = plan.oneIn(3);
    rebuilds = !tails && plan.oneIn(2);
    states = new Rebuild[plan.partitions];
    lastSureStarts = new Call[plan.partitions];
    sinceSureStarts = new OffsetRange[plan.partitions];
    renew();
  }

  private void renew() {
    if (left) {
      return;
    }
    transport.renew();
    timeline.after(transport.tickNanos(), Role.TIMER, workers.unlessStopped(this::renew));
  }

  @Override
  void act() {
    int partition = plan.below(plan.partitions);
    Watermarks bounds = watermarks(partition);
    boolean finished = !bounds.contains(positions[partition], connection.readCommitted);
    if (!fetching[partition] && (finished || !rebuilds) && plan.oneIn(tails ? 4 : 2)) {
      seek(
          partition,
          rebuilds
              ? bounds.logStart()
              : tails ? bounds.end(connection.readCommitted) : world.someOffset(partition));
    }
    if (plan.strikes(Trouble.FAILING_CARRIERS, 4)) {
      switch (plan.below(3)) {
        case 0 -> connection.stall(plan.longNanos());
        case 1 -> connection.throttle(plan.longNanos());
        default -> connection.disconnect();
      }
    }
    poll(any -> !plan.oneIn(6));
  }

  @Override
  void startOver() {
    for (int partition = 0; partition < plan.partitions; partition++) {
      if (!fetching[partition] && !tails) {
        seek(partition, watermarks(partition).logStart());
      }
    }
    poll(any -> true);
  }

  /** Nothing tells the cache of a seek to where the consumer is, so its read then goes on. */
  private void seek(int partition, long offset) {
    if (offset != positions[partition]) {
      positions[partition] = offset;
      if (states[partition] != null && !states[partition].isEmpty()) {
        states[partition] = null;
      }
    }
  }

  private void poll(IntPredicate wanted) {
    if (left) {
      return;
    }
    if (routesInDoubt) {
      routesInDoubt = false;
      whenDone(connection.describe(Cluster.TOPIC), this::learn, this::doubt);
      return;
    }
    for (int broker = 0; broker < Cluster.BROKERS; broker++) {
      List<Fetch.Part> parts = new ArrayList<>();
      for (Route route : routes) {
        int at = route.key().partition();
        if (!busy[broker] && !fetching[at] && replicas[at] == broker && wanted.test(at)) {
          Fetch.Part part = new Fetch.Part(route, positions[at], plan.byteLimit());
          parts.add(plan.below(parts.size() + 1), part);
        }
      }
      if (!parts.isEmpty()) {
        int waitMs = plan.oneOf(tails ? 100 : 0, 100);
        int minBytes = plan.calm ? 1 : plan.oneOf(1, 1, 1, 300);
        send(
            new Fetch(broker, parts, connection.readCommitted, waitMs, minBytes, plan.byteLimit()));
      }
    }
  }

  private void doubt() {
    routesInDoubt = true;
  }

  private void learn(List<Route> described) {
    routes = described;
    Arrays.setAll(replicas, partition -> routes.get(partition).leader());
  }

  private void send(Fetch fetch) {
    timeline.note(() -> connection.name + " polls " + fetch.parts());
    List<Call> calls = new ArrayList<>();
    for (Fetch.Part part : fetch.parts()) {
      int partition = part.route().key().partition();
      if (states[partition] == null || !states[partition].goesOnAt(part.offset())) {
        states[partition] = new Rebuild(world, connection, partition);
      }
      states[partition].asks(fetch.broker(), part.offset());
      Call call = oracle.begin(connection, partition);
      calls.add(call);
      OffsetRange given = sinceSureStarts[partition];
      if (given == null
          || part.offset() < given.from()
          || part.offset() > given.to()
          || (part.offset() == given.from() && part.offset() < given.to())) {
        lastSureStarts[partition] = call;
        sinceSureStarts[partition] = new OffsetRange(part.offset(), part.offset());
      }
    }
    setUnderWay(fetch, true);
    whenDone(
        Caches.fetch(transport, fetch),
        replies -> {
          setUnderWay(fetch, false);
          for (int i = 0; i < calls.size(); i++) {
            take(calls.get(i), fetch.parts().get(i), replies.get(i));
          }
          if (!plan.calm && !plan.oneIn(tails || rebuilds ? 8 : 2)) {
            poll(any -> !plan.oneIn(6));
          }
        },
        () -> {
          setUnderWay(fetch, false);
          doubt();
        });
  }

  private void setUnderWay(Fetch fetch, boolean underWay) {
    busy[fetch.broker()] = underWay;
    fetch.parts().forEach(part -> fetching[part.route().key().partition()] = underWay);
  }

  private void take(Call call, Fetch.Part part, Reply reply) {
    timeline.note(() -> connection.name + " has for " + part + ": " + Connection.describe(reply));
    if (reply.diverging() != null || (reply.hasBatches() && !reply.watermarks().isKnown())) {
      throw oracle.wrong(call, "got " + Connection.describe(reply));
    }
    Rebuild state = states[call.partition()];
    if (reply.error() instanceof PolicyViolationException) {
      new Rebuild(world, lastSureStarts[call.partition()]).checkFailure();
      seek(call.partition(), watermarks(call.partition()).logStart());
    } else if (reply.error() != null) {
      doubt();
    } else if (reply.preferredReplica() >= 0) {
      replicas[call.partition()] = reply.preferredReplica();
    } else if (reply.hasBatches()) {
      Served served = Served.byAbortedList(part.offset(), reply.slices(), connection.readCommitted);
      oracle.checkServed(call, served);
      positions[call.partition()] = served.to();
      OffsetRange given = sinceSureStarts[call.partition()];
      sinceSureStarts[call.partition()] =
          new OffsetRange(given.from(), Math.max(given.to(), served.to()));
      for (int i = 0; i < served.serials.size(); i++) {
        state.got(served.from + i, served.serials.get(i));
      }
      if (served.to() >= reply.watermarks().end(connection.readCommitted)) {
        state.checkState();
      }
    }
  }

  /**
   * A consumer keeps to a follower for five minutes at most. The cache frees idle partitions far
   * sooner here than it really does, and with them the leader's word for that follower.
   */
  @Override
  void rest() {
    routes.forEach(route -> replicas[route.key().partition()] = route.leader());
  }

  @Override
  void leave() {
    left = true;
    connection.close();
    transport.release();
  }

  @Override
  void replay() {
    for (int partition = 0; partition < plan.partitions; partition++) {
      seek(partition, watermarks(partition).logStart());
    }
    IntPredicate behind = at -> watermarks(at).contains(positions[at], connection.readCommitted);
    int polls = 0;
    for (int partition = 0; partition < plan.partitions; partition++) {
      while (behind.test(partition) || !isIdle()) {
        if (++polls > MAX_POLLS_PER_REPLAY) {
          throw timeline.fail(connection.name + " is stuck at " + Arrays.toString(positions));
        }
        poll(behind);
        timeline.runFor(2 * Plan.MS);
      }
    }
  }

  private Watermarks watermarks(int partition) {
    return world.cluster.current(partition).log().watermarks();
  }
}
