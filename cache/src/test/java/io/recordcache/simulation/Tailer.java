package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.simulation.Oracle.Call;
import io.recordcache.simulation.Timeline.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Follows partitions of one broker, and fetches again as soon as it has an answer. */
final class Tailer {
  final Connection connection;
  final List<Integer> partitions;

  /** The size of each answer that held batches. */
  final List<Integer> deliveries = new ArrayList<>();

  final List<Throwable> errors = new ArrayList<>();
  int maxWaitMs = 500;
  int minBytes = 1;
  boolean stopped;

  private final World world;
  private final CachingConnection transport;
  private final long[] positions;

  Tailer(World world, Workers workers, FetchCache cache, String name, List<Integer> partitions) {
    this.world = world;
    this.partitions = partitions;
    connection = new Connection(world, workers, name);
    connection.moving = true;
    connection.principal = 0;
    connection.readCommitted = true;
    transport = cache.connect(connection);
    positions = new long[world.plan.partitions];
  }

  void start() {
    renew();
    fetch();
  }

  /** Whether it has been served all that it may read. */
  boolean isCaughtUp() {
    return partitions.stream()
        .allMatch(
            at ->
                positions[at]
                    == world.cluster.current(at).log().watermarks().end(connection.readCommitted));
  }

  private void renew() {
    if (!stopped) {
      transport.renew();
      world.timeline.after(transport.tickNanos(), Role.TIMER, this::renew);
    }
  }

  private void fetch() {
    if (stopped) {
      return;
    }
    List<Fetch.Part> parts = new ArrayList<>();
    List<Call> calls = new ArrayList<>();
    for (int at : partitions) {
      parts.add(new Fetch.Part(world.cluster.current(at).route, positions[at], 1 << 20));
      calls.add(world.oracle.begin(connection, at));
    }
    int broker = parts.get(0).route().leader();
    Fetch fetch = new Fetch(broker, parts, connection.readCommitted, maxWaitMs, minBytes, 1 << 20);
    CompletableFuture<?> unused =
        Caches.fetch(transport, fetch)
            .whenComplete(
                (replies, failure) ->
                    world.timeline.after(0, Role.CALLER, () -> take(calls, replies, failure)));
  }

  private void take(List<Call> calls, List<Reply> replies, Throwable failure) {
    int errorsBefore = errors.size();
    int bytes = 0;
    if (failure != null) {
      errors.add(failure);
    }
    for (int i = 0; failure == null && i < calls.size(); i++) {
      Reply reply = replies.get(i);
      int at = partitions.get(i);
      if (reply.error() != null) {
        errors.add(reply.error());
      } else if (reply.hasBatches()) {
        Served served =
            Served.byAbortedList(positions[at], reply.slices(), connection.readCommitted);
        world.oracle.checkServed(calls.get(i), served);
        positions[at] = served.to();
        bytes += reply.sizeInBytes();
      }
    }
    if (bytes > 0) {
      deliveries.add(bytes);
    }
    long pause = errors.size() > errorsBefore ? 100 * MS : world.plan.between(0, MS);
    world.timeline.after(pause, Role.CALLER, this::fetch);
  }
}
