package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Doubt;
import io.recordcache.internal.fetch.compaction.Permits;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.apache.kafka.common.errors.LeaderNotAvailableException;
import org.jspecify.annotations.Nullable;

/**
 * The fetch cache as one connection sees it: a transport that answers from the storage where its
 * own leases allow, and from the transport that it wraps otherwise. Thread-safe.
 *
 * <p>Unlike other transports it reads the storage on the calling thread, so {@link #fetch} may
 * block.
 */
public final class CachingTransport implements Transport {
  private static final int MAX_PROBES = 5;

  /** Each compaction check holds up to a batch or a MiB, and may use a storage thread. */
  private static final int MAX_CHECKS = 4;

  /** Half of what the memory storage keeps in one array. */
  private static final int WORTH_A_RESPONSE_BYTES = 128 << 10;

  final FetchCache cache;
  final Leases leases;
  final ServingRules rules;
  final Downloader downloader;

  /** A partition's reply ends with the first slice that is this large. */
  final int lastSliceBytes;

  /** Whether hits that reach the logs' ends wait for {@code min_bytes} too. */
  final boolean holdsLastHits;

  final Transport upstream;

  final Permits checkPermits;

  public CachingTransport(FetchCache cache, Transport upstream) {
    this(cache, upstream, Integer.MAX_VALUE, false);
  }

  /**
   * One for a consumer, which needs a partition's batches in one buffer. Joining large slices would
   * cost it more than another fetch does, so it gets them one at a time.
   */
  public static CachingTransport forConsumer(FetchCache cache, Transport upstream) {
    return new CachingTransport(cache, upstream, WORTH_A_RESPONSE_BYTES, false);
  }

  /**
   * One whose every answer costs a trip over the network. Like a broker, it holds the last records
   * of a log back until there are {@code min_bytes} of them, even if it has them already.
   */
  public static CachingTransport forProxy(FetchCache cache, Transport upstream) {
    return new CachingTransport(cache, upstream, Integer.MAX_VALUE, true);
  }

  private CachingTransport(
      FetchCache cache, Transport upstream, int lastSliceBytes, boolean holdsLastHits) {
    this.cache = cache;
    this.lastSliceBytes = lastSliceBytes;
    this.holdsLastHits = holdsLastHits;
    this.upstream = upstream;
    leases = new Leases(cache, upstream);
    checkPermits = new Permits(MAX_CHECKS, cache.environment::read);
    rules = new ServingRules(cache, true);
    downloader = new Downloader(cache, upstream, leases);
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return newCall(fetch, () -> {}).run();
  }

  /** A fetch by a caller that knows which read each part is for: null stands for a lookup. */
  public CompletableFuture<List<Reply>> fetch(
      Fetch fetch, Function<Fetch.Part, @Nullable Replay> reads) {
    return new FetchCall(this, fetch, reads, () -> {}).run();
  }

  /** The replay that a part is taken to be of, if nothing but its offset is known. */
  public Replay replayByOffset(Fetch.Part part) {
    return leases.replays.of(part);
  }

  /**
   * A fetch for which {@link #needsStorage} was false. It never reads the storage on the calling
   * thread, even if its offsets have been stored since.
   */
  public CompletableFuture<List<Reply>> fetchWithoutBlocking(Fetch fetch) {
    return newCall(fetch, () -> {}).runWithoutBlocking();
  }

  /**
   * A fetch that is yet to be run, and can be abandoned.
   *
   * @param onWait runs whenever it begins to wait at the log's end, and must not block
   */
  public FetchCall newCall(Fetch fetch, Runnable onWait) {
    return new FetchCall(this, fetch, this::replayByOffset, onWait);
  }

  @Override
  public boolean hasOneConnection() {
    return upstream.hasOneConnection();
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    return upstream.cleanupPolicies(broker, topics);
  }

  /** Whether {@link #fetch} is likely to read the storage: never at the log's end. */
  public boolean needsStorage(Fetch fetch) {
    for (Fetch.Part part : fetch.parts()) {
      Lease lease = leases.find(part.route().key());
      if (lease == null || lease.partition.view().mayHold(part.offset())) {
        return true;
      }
    }
    return false;
  }

  /**
   * Stored batches from the one that covers an offset, if they need no word with the broker.
   *
   * @param read null for a lookup
   * @param arrays the caller's own, for a storage that would otherwise fill a new one
   */
  public @Nullable Slice peek(
      Route route,
      long offset,
      int maxBytes,
      boolean readCommitted,
      @Nullable Replay read,
      @Nullable IntFunction<byte[]> arrays) {
    Lease lease = leases.find(route.key());
    if (lease == null
        || !(rules
                .of(read, -1)
                .stored(lease, route, offset, maxBytes, readCommitted, Ticket.NO_CALL, arrays)
            instanceof Outcome.Hit hit)) {
      return null;
    }
    Slice slice = Objects.requireNonNull(hit.slice().limit(maxBytes, true));
    if (read == null) {
      checkAhead(lease, route, Objects.requireNonNull(slice.origin()), offset, readCommitted);
    } else if (LeasedOrigin.give(read, slice, offset) != null) {
      return null; // The fetch that follows is told why.
    }
    cache.counters.hit(slice.sizeInBytes());
    return slice;
  }

  /** Renews a compaction check that lookups rely on before it runs out, without holding them up. */
  private void checkAhead(
      Lease lease, Route route, Provenance batch, long offset, boolean readCommitted) {
    Doubt doubt = cache.compaction.ahead(lease.downloads.checks, lease.policy, batch, offset);
    if (doubt != null) {
      // If it fails, the lookup that next needs a check makes its own.
      CompletableFuture<?> unused =
          lease.downloads.checks.settle(
              doubt,
              new LeaderOverConnection(this, lease, route, readCommitted),
              cache.callStart());
    }
  }

  /** Whether an offset of a batch that {@link #peek} returned may be served again, as a hit. */
  public boolean servesAgain(
      Route route, Provenance batch, int batchBytes, long offset, boolean readCommitted) {
    Lease lease = leases.find(route.key());
    if (lease == null || !rules.servesAgain(lease, route, batch, offset, readCommitted)) {
      return false;
    }
    checkAhead(lease, route, batch, offset, readCommitted);
    cache.counters.hit(batchBytes);
    return true;
  }

  /** Whether the partition's leader is known to lack what the cache needs. */
  public boolean bypasses(Route route) {
    Lease lease = leases.find(route.key());
    return lease != null && !lease.isPossible(route);
  }

  /** Whether records that go past the cache could leave this part's reader with a deleted key. */
  public boolean isReplayAtRisk(Fetch.Part part) {
    return replayByOffset(part).isAtRisk();
  }

  /** The log's bounds, if a lease holds. */
  public @Nullable Watermarks leasedWatermarks(Route route) {
    Lease lease = leases.find(route.key());
    LogView view =
        lease == null
            ? null
            : lease.view(route.leaderEpoch(), cache.environment.nanoTime(), Ticket.NO_CALL);
    return view == null ? null : view.watermarks();
  }

  /**
   * Whether batches that were served earlier may still be. Those that passed through always may,
   * like those in a consumer's own buffer.
   *
   * @param callStart a value of {@link FetchCache#callStart}, or {@link Ticket#NO_CALL}
   * @return the log's bounds if so, unknown for batches that passed through; otherwise null
   */
  public @Nullable Watermarks recheck(Slice slice, Ticket callStart) {
    return slice.origin() instanceof LeasedOrigin origin
        ? rules.recheck(origin, slice.to() - 1, callStart)
        : Watermarks.UNKNOWN;
  }

  /**
   * Asks the leader now, which also renews the lease. Never blocks.
   *
   * @return null if the partition cannot be probed; a failure if the leader refuses
   */
  public CompletableFuture<@Nullable Confirmation> confirm(Route route, @Nullable EpochEnd claim) {
    Ticket callStart = cache.callStart();
    Lease lease = leases.find(route.key());
    if (lease == null) {
      return CompletableFuture.supplyAsync(() -> leases.of(route.key()), cache.environment::read)
          .thenCompose(opened -> confirm(opened, route, claim, callStart, MAX_PROBES));
    }
    lease.markAsked();
    return confirm(lease, route, claim, callStart, MAX_PROBES);
  }

  /** Confirms each of several partitions as {@link #confirm} does, in one request to a leader. */
  public List<CompletableFuture<@Nullable Confirmation>> confirmAll(List<Route> routes) {
    Ticket callStart = cache.callStart();
    List<Leases.Need> needs =
        routes.stream().map(route -> new Leases.Need(leases.of(route.key()), route, null)).toList();
    // Each confirmation below joins its leader's probe, and fails if that does.
    CompletableFuture<?> unused =
        leases.probe(
            needs.stream().filter(need -> need.lease().isPossible(need.route())).toList(),
            0,
            callStart);
    List<CompletableFuture<@Nullable Confirmation>> confirmations = new ArrayList<>();
    for (Leases.Need need : needs) {
      confirmations.add(confirm(need.lease(), need.route(), null, callStart, MAX_PROBES));
    }
    return confirmations;
  }

  private CompletableFuture<@Nullable Confirmation> confirm(
      Lease lease, Route route, @Nullable EpochEnd claim, Ticket callStart, int probesLeft) {
    if (!lease.isPossible(route)) {
      return CompletableFuture.completedFuture(null);
    }
    Reply refusal = lease.refusal(route, callStart);
    if (refusal != null) {
      return CompletableFuture.failedFuture(Objects.requireNonNull(refusal.error()));
    }
    LogView view = lease.view(route.leaderEpoch(), cache.environment.nanoTime(), 0, callStart);
    if (view != null && view.epochToProbe(route.leaderEpoch(), claim) == route.leaderEpoch()) {
      EpochHistory history = view.history();
      return CompletableFuture.completedFuture(
          new Confirmation(
              view.watermarks(),
              history.isSettled(view.watermarks().high()),
              claim == null ? ClaimStatus.CONFIRMED : history.check(claim)));
    }
    if (probesLeft == 0) {
      return CompletableFuture.failedFuture(
          new LeaderNotAvailableException(
              "Broker " + route.leader() + " did not confirm " + route.topicPartition()));
    }
    return leases
        .probe(List.of(new Leases.Need(lease, route, claim)), 0, callStart)
        .thenCompose(answered -> confirm(lease, route, claim, callStart, probesLeft - 1));
  }

  /** Renews the leases in use that are due. Never blocks; call it every {@link #tickNanos}. */
  public void renew() {
    leases.renew();
  }

  /** Frees the leases and what they hold for a next fetch. It may be used again afterwards. */
  public void freeLeases() {
    leases.freeAll();
  }

  public long tickNanos() {
    return leases.tickNanos();
  }
}
