package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Quotas and fetch sessions, between the fetch cache and the model's brokers. */
class SendingScenarioTest {
  private static final int ALL = 8 << 20;

  private final World world = new World(twoPartitions(), null);
  private final Workers workers = new Workers(world.plan, world.timeline);
  private final Connection connection = new Connection(world, workers, "client");
  private final CachingConnection transport =
      Caches.open(world.storage, world.plan.fetchSettings(), workers).connect(connection);

  private static Plan twoPartitions() {
    Plan plan = new Plan();
    plan.partitions = 2;
    return plan;
  }

  @BeforeEach
  void letOneBrokerLeadBoth() {
    for (int epoch = 1; route(1).leader() != route(0).leader(); epoch++) {
      world.cluster.elect(1, log(1).elected(epoch, 0, 0));
    }
  }

  @Test
  void fetchesShrinkUntilTheyFitAQuotaAndGrowOnceItIsLifted() {
    for (int serial = 1; serial <= 200; serial++) {
      Log log = log(0).append(serial, -1, Collections.nCopies(20, "a=" + "v".repeat(30)));
      world.cluster.set(0, log.replicated(log.end()));
    }
    connection.allowedBytes = 20_000;
    int fetches = 0;
    while (download().sizeInBytes() == 0) {
      assertThat(++fetches).isLessThan(10);
    }

    connection.allowedBytes = Integer.MAX_VALUE;
    while (download().sizeInBytes() < 150_000) {
      assertThat(++fetches).isLessThan(16);
    }
  }

  private Reply download() {
    return answer(connection::fetch, 0, new Fetch.Part(route(0), 0, ALL)).get(0);
  }

  @Test
  void theSilenceOfASessionRenewsLeases() {
    pollAtTheEnds();
    world.timeline.runFor(world.plan.maxStalenessNanos);
    assertThat(transport.leasedWatermarks(route(0))).isNull();

    pollAtTheEnds();

    assertThat(connection.lastRequest.named()).isEmpty();
    assertThat(transport.leasedWatermarks(route(0))).isNotNull();
  }

  @Test
  void theSilenceOfAThrottledResponseRenewsNone() {
    pollAtTheEnds();
    world.timeline.runFor(world.plan.maxStalenessNanos);
    connection.allowedBytes = -1;

    pollAtTheEnds();

    assertThat(transport.leasedWatermarks(route(0))).isNull();
  }

  @Test
  void silenceSaysNothingOfALogWithAnOpenTransaction() {
    Log open = log(0).append(1, 0, List.of("a=1"));
    world.cluster.set(0, open.replicated(open.end()));
    Fetch.Part[] parts = {new Fetch.Part(route(0), 0, ALL), new Fetch.Part(route(1), 0, ALL)};
    answer(connection::fetch, 10, parts);

    assertThat(answer(connection::fetch, 10, parts))
        .extracting(reply -> reply.watermarks().isKnown())
        .containsExactly(false, true);
  }

  /** Twice, since the first fetch of a partition does not wait. */
  private void pollAtTheEnds() {
    for (int repeat = 0; repeat < 2; repeat++) {
      answer(
          fetch -> Caches.fetch(transport, fetch),
          10,
          new Fetch.Part(route(0), 0, ALL),
          new Fetch.Part(route(1), 0, ALL));
    }
  }

  private List<Reply> answer(
      Function<Fetch, CompletableFuture<List<Reply>>> via, int waitMs, Fetch.Part... parts) {
    CompletableFuture<List<Reply>> replies =
        via.apply(new Fetch(route(0).leader(), List.of(parts), true, waitMs, 1, ALL));
    world.timeline.runFor(50 * MS);
    assertThat(replies).isCompleted();
    return replies.join();
  }

  private Log log(int partition) {
    return world.cluster.current(partition).log();
  }

  private Route route(int partition) {
    return world.cluster.current(partition).route;
  }
}
