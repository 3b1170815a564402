package io.recordcache.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Transport;
import io.recordcache.storage.PartitionKey;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each reason for which batches pass the cache by is logged, and once. */
class BypassNoticeTest {
  private static final UUID ID = new UUID(1, 1);

  /** What is asked of a broker, and how its answers differ from those of today's Kafka. */
  private record Case(String reason, Route route, UnaryOperator<Reply> quirk, boolean listed) {
    @Override
    public String toString() {
      return reason;
    }
  }

  private static Route route(String cluster, UUID id, int leader, int epoch) {
    return new Route(new PartitionKey(cluster, Cluster.TOPIC, id, 0), leader, epoch, 1);
  }

  static Stream<Case> cases() {
    Route sound = route("cluster", ID, 0, 0);
    UnaryOperator<Reply> none = UnaryOperator.identity();
    return Stream.of(
        new Case("topics by id", route("cluster", new UUID(0, 0), 0, 0), none, true),
        new Case("no cluster id", route("", ID, 0, 0), none, true),
        new Case("no leader epoch", route("cluster", ID, 0, -1), none, true),
        new Case("does not know its leader", route("cluster", ID, -1, 0), none, true),
        new Case("topics(...)", sound, none, false),
        new Case(
            "topics by id",
            sound,
            reply -> new Reply(null, reply.watermarks(), reply.slices(), 0, null, -1, false),
            true),
        new Case("the end of a leader epoch", sound, none, true),
        new Case(
            "message formats 0 and 1",
            sound,
            reply -> {
              Slice slice = reply.slices().get(0);
              ByteBuffer.wrap(slice.array()).putInt(slice.start() + 12, -1);
              return reply;
            },
            true));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void aBypassIsLoggedOnceWithItsReason(Case each) {
    World world = new World(new Plan(), null);
    world.plan.cached = each.listed;
    Workers workers = new Workers(world.plan, world.timeline);
    FetchCache cache = Caches.open(world.storage, world.plan.fetchSettings(), workers);
    CachingConnection transport = cache.connect(broker(each.quirk));
    Fetch fetch = new Fetch(0, List.of(new Fetch.Part(each.route, 0, 1000)), true, 0, 0, 1000);

    PrintStream console = System.err;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      if (each.reason.contains("the end of")) {
        world.timeline.runUntilDone(transport.confirm(each.route, null));
      }
      for (int pass = 0; pass < 3; pass++) {
        assertThat(Caches.fetch(transport, fetch).join().get(0).hasBatches()).isTrue();
        world.timeline.runFor(Plan.MS);
      }
    } finally {
      System.setErr(console);
    }

    assertThat(cache.counters().bypasses()).isEqualTo(3);
    assertThat(log.toString(UTF_8).lines().filter(line -> line.contains("bypass the cache")))
        .singleElement()
        .asString()
        .contains("model-0", each.reason);
  }

  /** One that answers every fetch with one batch, and a probe with no epoch's end. */
  private static Transport broker(UnaryOperator<Reply> quirk) {
    byte[] batch = new Log().append(1, -1, List.of("a=1")).kept().get(0).bytes();
    return new Transport() {
      @Override
      public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
        Slice slice = new Slice(batch.clone(), 0, batch.length, 0, 1, Slice.NONE_ABORTED, null);
        return CompletableFuture.completedFuture(
            List.of(quirk.apply(Reply.of(new Watermarks(0, 1, 1), List.of(slice)))));
      }

      @Override
      public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
          int broker, Set<String> topics) {
        return CompletableFuture.completedFuture(Map.of(Cluster.TOPIC, CleanupPolicy.APPEND_ONLY));
      }
    };
  }
}
