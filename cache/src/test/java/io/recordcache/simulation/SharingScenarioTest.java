package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.OffsetRange;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Transport;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What one connection, or one partition of a fetch, leaves for another. */
class SharingScenarioTest {
  private static final int ALL = 1 << 20;

  private final World world = new World(twoPartitions(), null);
  private final Workers workers = new Workers(world.plan, world.timeline);
  private final FetchCache cache = Caches.open(world.storage, world.plan.fetchSettings(), workers);
  private final Connection connection = new Connection(world, workers, "first");
  private final CachingConnection first = cache.connect(connection);
  private final CachingConnection second = cache.connect(new Connection(world, workers, "second"));

  private static Plan twoPartitions() {
    Plan plan = new Plan();
    plan.partitions = 2;
    plan.policy = Plan.Policy.APPEND_ONLY;
    return plan;
  }

  @BeforeEach
  void writeOneRecordEach() {
    connection.principal = 0;
    append(0, 1);
    append(1, 2);
    // So that one broker leads both.
    for (int epoch = 1; route(1).leader() != route(0).leader(); epoch++) {
      Log log = world.cluster.current(1).log();
      world.cluster.elect(1, log.elected(epoch, log.end(), log.end()));
    }
  }

  @Test
  void anOffsetThatTheLogHasSinceReachedIsNotReportedOutOfRange() {
    answer(first, part(0, 0));
    answer(first, part(0, 0), part(1, 2));
    append(1, 3);
    append(1, 4);

    assertThat(answer(first, part(0, 0), part(1, 2)).get(1).error()).isNull();
  }

  @Test
  void anOffsetThatIsStillOutOfRangeIsReportedBesideHits() {
    answer(first, part(0, 0));
    answer(first, part(0, 0), part(1, 2));

    List<Reply> replies = answer(first, part(0, 0), part(1, 2));

    assertThat(replies.get(0).hasBatches()).isTrue();
    assertThat(replies.get(1).isOutOfRange()).isTrue();
  }

  @Test
  void aHitBringsNoEndThatAnotherPartitionsReaderHasPassed() {
    answer(first, part(0, 0), part(1, 0));
    append(1, 3);

    List<Reply> replies = answer(first, part(0, 0), part(1, 2));

    assertThat(replies.get(0).hasBatches()).isTrue();
    assertThat(replies.get(1).watermarks().high()).as("a negative lag").isNotEqualTo(1);
  }

  @Test
  void aPrefetchIsFreedThoughItsConsumerNeverPollsAgain() {
    holdAPrefetch();
    world.timeline.runFor(31_000 * MS);
    assertThat(cache.account().totalBytes()).isZero();
  }

  @Test
  void aPrefetchIsFreedWithItsConnection() {
    holdAPrefetch();
    first.release();
    assertThat(cache.account().totalBytes()).isZero();
  }

  @Test
  void noPrefetchIsHeldInAnAccountThatIsFull() {
    MemoryAccount account = cache.account();
    account.newReservation().resize(account.limitBytes());

    answer(first, part(0, 0));
    answer(first, part(0, 0), part(1, 0));

    assertThat(account.usedBytes()).isEqualTo(account.limitBytes());
    assertThat(answer(first, part(0, 0), part(1, 0))).allMatch(Reply::hasBatches);
  }

  @Test
  void aPrefetchIsCountedWithTheWholeResponseThatItKeepsOnTheHeap() {
    CachingConnection padded =
        cache.connect(
            new Transport() {
              @Override
              public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
                return connection
                    .fetch(fetch)
                    .thenApply(replies -> replies.stream().map(each -> padded(each)).toList());
              }

              @Override
              public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
                  int broker, Set<String> topics) {
                return connection.cleanupPolicies(broker, topics);
              }
            });

    answer(padded, part(0, 0));
    answer(padded, part(0, 0), part(1, 0));
    assertThat(cache.account().usedBytes()).isEqualTo(ALL);

    answer(padded, part(1, 0));
    assertThat(cache.account().usedBytes()).isZero();
  }

  /** The same batches in a large array, as they are in a response for many partitions. */
  private static Reply padded(Reply reply) {
    return reply.with(
        reply.watermarks(),
        reply.slices().stream()
            .map(
                its ->
                    new Slice(
                        Arrays.copyOf(its.array(), ALL),
                        its.start(),
                        its.end(),
                        its.from(),
                        its.to(),
                        its.aborted(),
                        its.origin()))
            .toList());
  }

  private void holdAPrefetch() {
    answer(first, part(0, 0));
    answer(first, part(0, 0), part(1, 0));
    assertThat(cache.account().totalBytes()).isPositive();
  }

  @Test
  void aSlowDownloadIsAwaitedWhileItsConnectionMoves() {
    connection.moving = true;

    assertThat(downloadsWhenTheFirstTakes(600 * MS)).isEqualTo(1);
  }

  @Test
  void aDownloadIsNotAwaitedForEverThoughItsConnectionMoves() {
    connection.moving = true;

    connection.hidesStalls = true;
    connection.stall(60_000 * MS);
    CompletableFuture<List<Reply>> silent = send(first, route(0).leader(), part(0, 0));
    CompletableFuture<List<Reply>> joining = send(second, route(0).leader(), part(0, 0));

    world.timeline.runFor(1100 * MS);

    assertThat(silent).isNotDone();
    assertThat(joining.getNow(null).get(0).hasBatches()).isTrue();
  }

  @Test
  void aDownloadIsAwaitedForAsLongAsTheOtherReadersLinkIsSlowToo() {
    connection.moving = true;

    assertThat(downloadsWhenTheFirstTakes(5000 * MS)).isEqualTo(1);
  }

  @Test
  void aDownloadIsAwaitedOnlyBrieflyOnceItsConnectionStandsStill() {
    assertThat(downloadsWhenTheFirstTakes(120 * MS)).isEqualTo(2);
  }

  private int downloadsWhenTheFirstTakes(long nanos) {
    world.outageEnd = world.timeline.now() + nanos;
    CompletableFuture<List<Reply>> slow = send(first, route(0).leader(), part(0, 0));
    CompletableFuture<List<Reply>> joining = send(second, route(0).leader(), part(0, 0));
    world.timeline.runFor(nanos + 50 * MS);

    assertThat(List.of(slow, joining)).allMatch(each -> each.getNow(null).get(0).hasBatches());
    return world.oracle.downloads();
  }

  @Test
  void aFlushDoesNotWaitForAProbeOnAConnectionThatStandsStill() {
    CompletableFuture<Void> flushed = flushBehindAProbeThatTakes(60_000 * MS);

    world.timeline.runFor(200 * MS);

    assertThat(flushed).isCompleted();
  }

  @Test
  void aFlushWaitsForASlowProbeOnAConnectionThatMoves() {
    connection.moving = true;
    CompletableFuture<Void> flushed = flushBehindAProbeThatTakes(3000 * MS);

    world.timeline.runFor(3100 * MS);

    assertThat(flushed).isCompleted();
    assertThat(cache.catalog().missing(route(0).key(), new OffsetRange(0, 1))).isEmpty();
  }

  /** A follower's batches are stored only once the leader has confirmed them. */
  private CompletableFuture<Void> flushBehindAProbeThatTakes(long nanos) {
    world.cluster.current(0).follow(world.cluster.current(0).log());
    int follower = (route(0).leader() + 1) % Cluster.BROKERS;
    world.timeline.runUntilDone(send(first, follower, part(0, 0)));
    world.outageEnd = world.timeline.now() + nanos;
    return cache.flushed(route(0).key());
  }

  private void append(int partition, int serial) {
    Log log = world.cluster.current(partition).log().append(serial, -1, List.of("a=" + serial));
    world.cluster.set(partition, log.replicated(log.end()));
  }

  private Route route(int partition) {
    return world.cluster.current(partition).route;
  }

  private Fetch.Part part(int partition, long offset) {
    return new Fetch.Part(route(partition), offset, ALL);
  }

  private List<Reply> answer(CachingConnection transport, Fetch.Part... parts) {
    CompletableFuture<List<Reply>> replies = send(transport, route(0).leader(), parts);
    world.timeline.runFor(50 * MS);
    assertThat(replies).isCompleted();
    return replies.join();
  }

  private static CompletableFuture<List<Reply>> send(
      CachingConnection transport, int broker, Fetch.Part... parts) {
    return Caches.fetch(transport, new Fetch(broker, List.of(parts), true, 0, 0, ALL));
  }
}
