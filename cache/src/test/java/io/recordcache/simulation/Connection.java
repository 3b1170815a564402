package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.fetch.longpoll.LongPolls;
import io.recordcache.internal.log.BatchValidator;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.session.BrokerResponse;
import io.recordcache.internal.session.FetchSender;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.simulation.Cluster.Term;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import io.recordcache.storage.PartitionKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ListOffsetsRequest;

/** One principal's way to the model cluster, over a network that delays, reorders and fails. */
final class Connection implements Brokers {
  /** How late a broker notices a record for a fetch that it holds. */
  static final long PARKED_LOOK_NANOS = 10 * MS;

  String name;
  private final String role;
  int principal;
  boolean readCommitted;

  /** If set, the next fetch throws it. */
  RuntimeException nextFault;

  /** Whether it claims to be carrying its requests, which makes others wait longer for it. */
  boolean moving;

  /** Whether it claims that a parked fetch holds up its other requests. */
  boolean oneConnection;

  /** A response with more record bytes than this is thrown away, as under a quota. */
  int allowedBytes = Integer.MAX_VALUE;

  /** Whether it claims to be moving even while it stalls, as a socket that has silently died. */
  boolean hidesStalls;

  /** Added to each way across the network. */
  long distanceNanos;

  BrokerRequest lastRequest;
  int requests;

  /** Until then nobody takes in its answers, as when a consumer is not polled. */
  private long stalledUntil;

  private boolean closed;

  /** Until then a broker reads none of its requests. */
  private long throttledUntil;

  private final List<CompletableFuture<?>> inFlight = new ArrayList<>();
  private final FetchSender sender = new FetchSender(this::exchange);
  private final BrokerSessions sessions;
  private final World world;
  private final Plan plan;
  private final Timeline timeline;
  private final Workers workers;
  final boolean hasRack;

  /** When it sent a fetch for an offset whose last fetch was out of range. */
  final Set<Long> askedAgainAt = new HashSet<>();

  private final Set<Map.Entry<PartitionKey, Long>> outOfRange = new HashSet<>();

  Connection(World world, Workers workers, String role) {
    this.world = world;
    this.plan = world.plan;
    this.timeline = world.timeline;
    this.workers = workers;
    sessions = new BrokerSessions(plan);
    this.role = role;
    logIn(plan.below(Cluster.PRINCIPALS), !plan.oneIn(3));
    hasRack = plan.strikes(Trouble.FOLLOWERS, 2);
  }

  void logIn(int principal, boolean readCommitted) {
    this.principal = principal;
    this.readCommitted = readCommitted;
    name = role + "(principal " + principal + (readCommitted ? ", RC)" : ", RU)");
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    RuntimeException fault = nextFault;
    nextFault = null;
    if (fault != null) {
      throw fault;
    }
    return closed
        ? CompletableFuture.failedFuture(new NetworkException("Closed"))
        : sender.fetch(fetch);
  }

  private CompletableFuture<BrokerResponse> exchange(BrokerRequest request) {
    long sent = timeline.tick();
    lastRequest = request;
    requests++;
    timeline.note(
        () ->
            "%s sends %s to broker %d (session %d, epoch %d)"
                .formatted(
                    name,
                    request.named(),
                    request.fetch().broker(),
                    request.sessionId(),
                    request.epoch()));
    CompletableFuture<BrokerResponse> result = new CompletableFuture<>();
    inFlight.removeIf(CompletableFuture::isDone);
    inFlight.add(result);
    long delay = Math.max(latency(), throttledUntil - timeline.now());
    timeline.after(delay, Role.MODEL, () -> arrive(request, sent, result));
    return result;
  }

  private void arrive(BrokerRequest request, long sent, CompletableFuture<BrokerResponse> result) {
    if (result.isDone()) {
      return;
    }
    Fetch fetch = sessions.receive(request);
    if (fetch == null) {
      deliver(result, BrokerSessions.unknown());
      return;
    }
    Consumer<List<Reply>> respond =
        replies -> {
          // A request dies with its connection.
          if (!result.isDone()) {
            deliver(result, respond(request, fetch, replies));
          }
        };
    List<Reply> replies = answer(fetch, sent);
    if (fetch.mayWait() && replies.stream().allMatch(Connection::hasNothingToSay)) {
      park(
          fetch,
          timeline.now() + fetch.maxWaitMs() * MS,
          () -> respond.accept(answer(fetch, sent)));
    } else if (replies.stream().anyMatch(Reply::hasBatches)
        && plan.strikes(Trouble.SLOW_READS, 4)) {
      timeline.after(plan.longNanos(), Role.MODEL, () -> respond.accept(readSlowly(replies)));
    } else {
      respond.accept(replies);
    }
  }

  /** Holds a fetch until a time, or if any record will do, until one is there. */
  private void park(Fetch fetch, long until, Runnable answer) {
    boolean grown = false;
    for (Fetch.Part part : fetch.parts()) {
      Log log = world.cluster.heardBy(fetch.broker(), part.route().key().partition()).log();
      grown |= log.watermarks().contains(part.offset(), fetch.readCommitted());
    }
    boolean ends = timeline.now() >= until || (grown && fetch.minBytes() == 1);
    timeline.after(
        ends ? 0 : Math.min(PARKED_LOOK_NANOS, until - timeline.now()),
        Role.MODEL,
        ends ? answer : () -> park(fetch, until, answer));
  }

  /**
   * From tiered storage a broker reads one partition of a fetch, and none if that takes too long.
   * The others get their watermarks alone.
   */
  private List<Reply> readSlowly(List<Reply> replies) {
    boolean reads = !plan.oneIn(3);
    List<Reply> read = new ArrayList<>();
    for (Reply reply : replies) {
      read.add(reads || !reply.hasBatches() ? reply : Reply.empty(reply.watermarks()));
      reads &= !reply.hasBatches();
    }
    return read;
  }

  private BrokerResponse respond(BrokerRequest request, Fetch fetch, List<Reply> replies) {
    int bytes = replies.stream().mapToInt(Reply::receivedBytes).sum();
    boolean throttles =
        bytes > allowedBytes
            || timeline.now() < throttledUntil
            || plan.strikes(Trouble.THROTTLING, 10)
            || (plan.has(Trouble.THROTTLING_BY_SIZE) && bytes > plan.below(1500));
    if (throttles) {
      timeline.note(() -> "broker " + fetch.broker() + " throttles " + name);
      return BrokerSessions.throttled(request);
    }
    return sessions.respond(request, fetch, replies);
  }

  @Override
  public boolean isMoving() {
    return moving && (hidesStalls || timeline.now() >= stalledUntil);
  }

  @Override
  public boolean isThrottled(int broker) {
    return timeline.now() < throttledUntil;
  }

  @Override
  public long maxPartialPollNanos() {
    return oneConnection ? LongPolls.HANDOVER_NANOS : Long.MAX_VALUE;
  }

  void stall(long nanos) {
    timeline.note(() -> name + " stands still for " + nanos / MS + " ms");
    stalledUntil = timeline.now() + nanos;
  }

  /** Empties the answers that are due, and holds back the requests that follow. */
  void throttle(long nanos) {
    timeline.note(() -> name + " is throttled for " + nanos / MS + " ms");
    throttledUntil = timeline.now() + nanos;
  }

  /** Fails the fetches that are under way. */
  void disconnect() {
    timeline.note(() -> name + " is closed");
    List<CompletableFuture<?>> cut = List.copyOf(inFlight);
    timeline.runAs(
        Role.NETWORK,
        () -> cut.forEach(each -> each.completeExceptionally(new NetworkException("Closed"))));
  }

  private static boolean hasNothingToSay(Reply reply) {
    return reply.error() == null && !reply.hasBatches() && reply.preferredReplica() < 0;
  }

  private List<Reply> answer(Fetch fetch, long sent) {
    Response.Reader reader = new Response.Reader(fetch);
    List<Reply> replies = new ArrayList<>();
    for (Fetch.Part part : fetch.parts()) {
      Reply reply = answer(fetch, part, reader, sent);
      timeline.note(
          () ->
              "broker %d answers %s on %s (epoch %d, probing %d): %s"
                  .formatted(
                      fetch.broker(),
                      name,
                      part,
                      part.route().leaderEpoch(),
                      part.probedEpoch(),
                      describe(reply)));
      replies.add(reply);
    }
    return replies;
  }

  private Reply answer(Fetch fetch, Fetch.Part part, Response.Reader reader, long sent) {
    int broker = fetch.broker();
    int partition = part.route().key().partition();
    Term term = world.cluster.heardBy(broker, partition);
    if (!term.route.key().equals(part.route().key()) || !world.cluster.topicExists()) {
      return Reply.failed(Errors.UNKNOWN_TOPIC_ID.exception());
    }
    if (!world.cluster.mayRead(principal, timeline.now())) {
      return Reply.failed(Errors.TOPIC_AUTHORIZATION_FAILED.exception());
    }
    boolean leads = broker == term.route.leader();
    Watermarks watermarks = term.logOn(broker).watermarks();
    if (leads
        && hasRack
        && fetch.redirectable()
        && term.route.equals(part.route())
        && isFollowed(term.logOn((broker + 1) % Cluster.BROKERS), part)) {
      return new Reply(null, watermarks, List.of(), 0, null, (broker + 1) % Cluster.BROKERS, true);
    }
    // A broker takes the watermarks first, so the records may reach past them.
    if (leads && plan.strikes(Trouble.LAGGING_WATERMARKS, 12)) {
      world.operator.replicate(partition);
    }
    Log log = term.logOn(broker);
    int segmentBatches = plan.has(Trouble.SHORT_SEGMENTS) ? 1 + plan.below(6) : Integer.MAX_VALUE;
    Response response = reader.read(log, part, segmentBatches);
    if (response.error() == Errors.OFFSET_OUT_OF_RANGE) {
      outOfRange.add(Map.entry(part.route().key(), part.offset()));
    } else if (outOfRange.remove(Map.entry(part.route().key(), part.offset()))) {
      askedAgainAt.add(sent);
    }
    if (response.error() != Errors.NONE) {
      return Reply.failed(response.error().exception());
    }
    ByteBuffer records = response.records();
    if (records.hasRemaining() && plan.strikes(Trouble.CORRUPTION, 20)) {
      damage(records);
    }
    try {
      List<Slice> slices =
          BatchValidator.accept(
              part.route().topicPartition(), part.offset(), records, response.aborted());
      for (Slice slice : slices) {
        world.oracle.downloaded(
            new Oracle.Download(
                this,
                sent,
                broker,
                new Cluster.Version(term.route, log),
                slice.from(),
                slice.to(),
                part.maxBytes() == 1 && !fetch.redirectable() && !fetch.readCommitted()));
      }
      return new Reply(
          null, watermarks, slices, records.remaining(), response.diverging(), -1, true);
    } catch (CorruptRecordException e) {
      return Reply.failed(e);
    }
  }

  private static boolean isFollowed(Log follower, Fetch.Part part) {
    return part.offset() >= follower.watermarks().logStart() && part.offset() <= follower.end();
  }

  /** Changes a batch's timestamp, which the CRC covers and by which records are told apart. */
  private void damage(ByteBuffer records) {
    int second = 12 + records.getInt(8);
    int at = (plan.oneIn(2) && second + 35 <= records.limit() ? second : 0) + 27;
    records.putLong(at, Integer.MAX_VALUE);
  }

  static String describe(Reply reply) {
    if (reply.error() != null) {
      return reply.error().getClass().getSimpleName();
    }
    return reply.watermarks()
        + " "
        + Served.describe(reply.slices())
        + (reply.diverging() == null ? "" : " " + reply.diverging())
        + (reply.preferredReplica() < 0 ? "" : " ask broker " + reply.preferredReplica());
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    CompletableFuture<Map<String, CleanupPolicy>> answer =
        ask(() -> Map.of(Cluster.TOPIC, policy()));
    return answer.thenApply(
        policies -> {
          timeline.note(() -> name + " is told " + policies);
          world.oracle.told.add(new Oracle.Told(timeline.now(), policies.get(Cluster.TOPIC)));
          return policies;
        });
  }

  private CleanupPolicy policy() {
    if (!Cluster.mayReadSettings(principal)) {
      return CleanupPolicy.UNREADABLE;
    }
    Cluster.Settings settings = world.cluster.settings();
    return settings.compacted()
        ? new CleanupPolicy(CleanupPolicy.Kind.COMPACTED, settings.deleteRetentionMs())
        : CleanupPolicy.APPEND_ONLY;
  }

  @Override
  public CompletableFuture<List<Route>> describe(String topic) {
    return ask(
        () -> {
          int broker = plan.below(Cluster.BROKERS);
          List<Route> routes = new ArrayList<>();
          for (int partition = 0; partition < plan.partitions; partition++) {
            routes.add(world.cluster.heardBy(broker, partition).route);
          }
          return routes;
        });
  }

  @Override
  public CompletableFuture<Long> listOffset(Route route, long timestamp, boolean readCommitted) {
    if (!route.key().topicId().equals(Cluster.NO_ID)) {
      throw timeline.fail(name + " has given up on probing a broker that answers as Kafka does");
    }
    return ask(
        () -> {
          Watermarks watermarks = world.cluster.current(route.key().partition()).log().watermarks();
          return timestamp == ListOffsetsRequest.EARLIEST_TIMESTAMP
              ? watermarks.logStart()
              : watermarks.end(readCommitted);
        });
  }

  private <T> CompletableFuture<T> ask(Supplier<T> answer) {
    CompletableFuture<T> result = new CompletableFuture<>();
    timeline.after(latency(), Role.MODEL, () -> deliver(result, answer.get()));
    return result;
  }

  private <T> void deliver(CompletableFuture<T> result, T answer) {
    long answered = timeline.now();
    boolean lost = plan.strikes(Trouble.FAILED_REQUESTS, 12);
    Runnable delivery =
        () -> {
          timeline.note(
              () ->
                  name + (lost ? " loses" : " gets") + " the answer of " + Timeline.time(answered));
          if (lost) {
            result.completeExceptionally(new NetworkException("The connection failed"));
          } else {
            result.complete(answer);
          }
        };
    long delay = Math.max(latency(), world.outageEnd - answered);
    timeline.after(delay, Role.NETWORK, () -> whenMoving(workers.unlessStopped(delivery)));
  }

  private void whenMoving(Runnable delivery) {
    if (timeline.now() >= stalledUntil) {
      delivery.run();
    } else {
      timeline.after(stalledUntil - timeline.now(), Role.NETWORK, () -> whenMoving(delivery));
    }
  }

  private long latency() {
    return plan.strikes(Trouble.SLOW_NETWORK, 12)
        ? plan.longNanos()
        : distanceNanos + plan.between(MS / 10, 2 * MS);
  }

  /** Its fetches fail from now on. */
  @Override
  public void close() {
    closed = true;
    disconnect();
  }
}
