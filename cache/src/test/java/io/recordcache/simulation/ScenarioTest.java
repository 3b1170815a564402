package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;
import static io.recordcache.simulation.Plan.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.read.BackwardSource;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Histories that few seeds come upon, played step by step against the model. */
class ScenarioTest {
  private static final int ALL = 1 << 20;

  private final World world = new World(new Plan(), null);
  private final Workers workers = new Workers(world.plan, world.timeline);
  private final FetchCache cache = Caches.open(world.storage, world.plan.fetchSettings(), workers);
  private final Connection connection = new Connection(world, workers, "test");
  private final CachingConnection transport = cache.connect(connection);

  @Test
  void aVerdictDiesWithItsMarkerAboveTheLastStableOffset() {
    Log log = new Log().append(1, 0, List.of("a=1")).append(2, 1, List.of("b=1"));
    world.cluster.set(0, replicated(log.endTransaction(3, 0, true)));
    assertThat(read(0, ALL, true)).containsExactly(1L);

    world.cluster.elect(0, log.elected(1, 2, 2));
    world.cluster.set(0, replicated(log().endTransaction(4, 0, false)));
    assertThat(read(0, ALL, true)).containsExactly(NONE);
  }

  @Test
  void aGapDiesWithTheRecordThatItWasMadeFor() {
    Log log = compactAndReadTheGap();
    world.cluster.elect(0, log.elected(1, 2, 2));
    assertThat(read(0, ALL, true)).containsExactly(1L, 2L);
  }

  @Test
  void aGapOutlivesLeadersThatWriteNothing() {
    compactAndReadTheGap();
    for (int epoch = 1; epoch <= 3; epoch++) {
      world.cluster.elect(0, log().elected(epoch, 3, 3));
      assertThat(read(0, ALL, true)).startsWith(NONE, 2L);
    }
    assertThat(cache.counters().invalidations()).isZero();
  }

  /** Caches the gap at offset 0 and not the record that replaced it. Returns the uncleaned log. */
  private Log compactAndReadTheGap() {
    Log log =
        replicated(
            new Log()
                .append(1, -1, List.of("a=1"))
                .append(2, -1, List.of("b=1"))
                .append(3, -1, List.of("a=2")));
    world.cluster.set(0, Cleaner.clean(log, log.end(), 0, 0, batch -> false));
    assertThat(read(0, 1, true)).containsExactly(NONE, 2L);
    return log;
  }

  @Test
  void aBatchThatAnotherReplicaHadCleanedAwayInheritsNoVerdict() {
    Log log =
        replicated(
            new Log()
                .append(1, -1, List.of("a=1"))
                .append(2, 0, List.of("b=1"))
                .append(3, 1, List.of("c=1"))
                .endTransaction(4, 0, true)
                .endTransaction(5, 1, false));
    world.cluster.set(0, Cleaner.clean(log, log.end(), 0, 0, batch -> false));
    assertThat(read(1, ALL, true)).containsExactly(2L, NONE, NONE, NONE);

    world.cluster.elect(0, log.elected(1, log.end(), log.end()));
    assertThat(read(0, ALL, false)).containsExactly(1L, 2L, 3L, NONE, NONE);
    assertThat(read(0, ALL, true))
        .as("ends before the batches with no verdict")
        .containsExactly(1L);
    assertThat(read(1, ALL, true)).containsExactly(2L, NONE, NONE, NONE);
  }

  @Test
  void aDownloadWithoutVerdictsKeepsTheStoredOnes() {
    world.cluster.set(
        0,
        replicated(
            new Log()
                .append(1, -1, List.of("a=1"))
                .append(2, 0, List.of("b=1"))
                .endTransaction(3, 0, false)));
    assertThat(read(1, ALL, true)).containsExactly(NONE, NONE);
    assertThat(read(0, ALL, false)).containsExactly(1L, 2L, NONE);

    int downloads = world.oracle.downloads();
    assertThat(read(0, ALL, true)).containsExactly(1L, NONE, NONE);
    assertThat(world.oracle.downloads()).isEqualTo(downloads);
  }

  @Test
  void aCommittedBatchIsNotHiddenByAnAbortWhoseMarkerWasCleanedAway() {
    Log log =
        replicated(
            new Log()
                .append(1, 0, List.of("a=1"))
                .endTransaction(2, 0, false)
                .append(3, 0, List.of("b=1"))
                .endTransaction(4, 0, true));
    world.cluster.set(0, log);
    assertThat(read(0, 1, true)).containsExactly(NONE);

    for (int pass = 0; pass < 3; pass++) {
      world.cluster.set(0, Cleaner.clean(log(), log.end(), pass, 0, batch -> false));
    }
    assertThat(read(1, ALL, true)).containsExactly(NONE, 3L, NONE);
    assertThat(read(0, ALL, true)).as("ends before the committed batch").containsExactly(NONE);
  }

  @Test
  void aLeaseCountsFromWhenItsRequestWasSent() {
    world.cluster.set(0, replicated(new Log().append(1, -1, List.of("a=1"))));
    assertThat(read(0, ALL, true)).containsExactly(1L);
    world.timeline.runFor(world.plan.maxStalenessNanos);

    world.outageEnd = world.timeline.now() + world.plan.maxStalenessNanos / 2;
    CompletableFuture<?> lateProbe = transport.confirm(route(), null);
    world.timeline.runFor(10 * MS);
    world.cluster.set(0, log().deleteBefore(1));
    world.timeline.runFor(world.plan.maxStalenessNanos);
    assertThat(lateProbe).isCompleted();
    assertThat(read(0, ALL, true)).isEmpty();
  }

  @Test
  void aFollowerGrantsNoLease() {
    Log log = replicated(new Log().append(1, -1, List.of("a=1")).append(2, -1, List.of("b=1")));
    world.cluster.set(0, log);
    world.cluster.current(0).follow(log);
    assertThat(read(0, 1, true)).containsExactly(1L);

    world.cluster.set(0, log.deleteBefore(1));
    world.timeline.runFor(world.plan.maxStalenessNanos);
    int follower = (route().leader() + 1) % Cluster.BROKERS;
    assertThat(read(follower, 1, 1, true)).containsExactly(2L);
    assertThat(read(0, 1, true)).isEmpty();
  }

  @Test
  void aFollowerThatHasYetToTruncateLeavesNoVerdict() {
    int follower = cutOffAllButOneFollower();
    assertThat(read(follower, 0, 1, true)).as("as the follower has it").containsExactly(1L);

    assertThat(read(0, 1, true)).containsExactly(NONE);
  }

  @Test
  void aFollowerThatHasYetToTruncateLeavesNoBatch() {
    int follower = cutOffAllButOneFollower();
    assertThat(read(follower, 0, ALL, false)).containsExactly(1L, NONE, 3L);

    assertThat(read(2, ALL, false)).containsExactly(5L);
    assertThat(read(0, ALL, true)).containsExactly(NONE, NONE, 5L);
  }

  @ParameterizedTest
  @ValueSource(longs = {0, -3_600_000})
  void whatAFollowerSentDoesNotLastByTheLeadersLease(long clockMovesMs) {
    int follower = cutOffAllButOneFollower();
    Fetch.Part part = new Fetch.Part(route(), 0, ALL);
    var ofFollower = Caches.fetch(transport, new Fetch(follower, List.of(part), true, 0, 0, ALL));
    world.timeline.runFor(world.plan.maxStalenessNanos + 1000 * MS);
    world.timeline.moveWallClock(clockMovesMs);
    var confirmation = transport.confirm(route(), null);
    var ofLeader =
        Caches.fetch(transport, new Fetch(route().leader(), List.of(part), true, 0, 0, ALL));
    world.timeline.runFor(50 * MS);

    assertThat(confirmation).isCompleted();
    assertThat(transport.recheck(ofLeader.join().get(0).slices().get(0), Ticket.NO_CALL))
        .isNotNull();
    assertThat(transport.recheck(ofFollower.join().get(0).slices().get(0), Ticket.NO_CALL))
        .isNull();
  }

  /** Returns a follower that knows the new epoch, and still has a commit and a record it lost. */
  private int cutOffAllButOneFollower() {
    Log old =
        replicated(
            new Log()
                .append(1, 0, List.of("a=1"))
                .endTransaction(2, 0, true)
                .append(3, -1, List.of("b=1")));
    world.cluster.set(0, old);
    world.cluster.elect(0, old.elected(1, 1, 1));
    world.cluster.set(
        0, replicated(log().endTransaction(4, 0, false).append(5, -1, List.of("c=1"))));
    world.cluster.current(0).follow(old.elected(1, old.end(), old.end()));
    return (route().leader() + 1) % Cluster.BROKERS;
  }

  @Test
  void aDownloadWhoseTransportThrowsHoldsUpNoLaterOne() {
    world.cluster.set(0, replicated(new Log().append(1, -1, List.of("a=1"))));
    connection.nextFault = new IllegalStateException("The request cannot be built");
    Fetch.Part part = new Fetch.Part(route(), 0, ALL);
    assertThat(Caches.fetch(transport, new Fetch(route().leader(), List.of(part), true, 0, 0, ALL)))
        .isCompletedExceptionally();

    assertThat(read(0, ALL, true)).containsExactly(1L);
  }

  @Test
  void aStoreThatOvertakesAFetchIsNotLoadedOnItsThread() {
    world.cluster.set(0, replicated(new Log().append(1, -1, List.of("a=1"))));
    assertThat(read(1, ALL, true)).isEmpty();
    Fetch.Part part = new Fetch.Part(route(), 0, ALL);
    Fetch fetch = new Fetch(route().leader(), List.of(part), true, 0, 0, ALL);
    assertThat(transport.needsStorage(fetch.parts())).isFalse();
    assertThat(read(0, ALL, true)).containsExactly(1L);

    // The storage fails the test if it is called in this role.
    CompletableFuture<List<Reply>> replies = new CompletableFuture<>();
    world.timeline.after(
        0,
        Timeline.Role.NETWORK,
        () -> {
          var unused =
              transport
                  .newCall(fetch, transport::replayByOffset)
                  .start()
                  .thenAccept(replies::complete);
        });
    world.timeline.runFor(50 * MS);

    assertThat(replies).isCompletedWithValueMatching(all -> all.get(0).hasBatches());
    assertThat(world.oracle.downloads()).isEqualTo(1);
  }

  @Test
  void aBackwardReaderWithNoLeaseStopsAtALogStartInsideABatch() {
    world.plan.maxStalenessNanos = 0;
    FetchCache strict = Caches.open(world.storage, world.plan.fetchSettings(), workers);
    world.cluster.set(0, replicated(new Log().append(1, -1, List.of("a=1", "b=1", "c=1"))));
    TopicPartition partition = Client.topicPartition(0);
    BackwardSource source =
        BackwardSource.open(new Caller(world, workers, strict).readContext, partition, 3);

    world.cluster.set(0, log().deleteBefore(2));
    try (Decoder decoder = new Decoder(ALL, 1, new MemoryAccount());
        RecordReader reader = decoder.backward(partition, source, 3)) {
      assertThat(reader.stream()).extracting(ConsumerRecord::offset).containsExactly(2L);
    }
  }

  private Route route() {
    return world.cluster.current(0).route;
  }

  private Log log() {
    return world.cluster.current(0).log();
  }

  private static Log replicated(Log log) {
    return log.replicated(log.end());
  }

  /** What a consumer makes of one fetch: for each offset, the serial of its record or none. */
  private List<Long> read(long offset, int maxBytes, boolean readCommitted) {
    return read(route().leader(), offset, maxBytes, readCommitted);
  }

  private List<Long> read(int broker, long offset, int maxBytes, boolean readCommitted) {
    Fetch.Part part = new Fetch.Part(route(), offset, maxBytes);
    CompletableFuture<List<Reply>> replies =
        Caches.fetch(transport, new Fetch(broker, List.of(part), readCommitted, 0, 0, ALL));
    world.timeline.runFor(50 * MS);
    assertThat(replies).isCompleted();
    return Served.byAbortedList(offset, replies.join().get(0).slices(), readCommitted).serials;
  }
}
