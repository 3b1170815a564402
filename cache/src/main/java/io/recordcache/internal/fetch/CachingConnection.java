package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CheckRequest;
import io.recordcache.internal.fetch.compaction.ConsumerReplays;
import io.recordcache.internal.fetch.compaction.LeaderClient;
import io.recordcache.internal.fetch.compaction.Permits;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.fetch.download.Downloader;
import io.recordcache.internal.fetch.download.PartitionDownloads;
import io.recordcache.internal.fetch.download.Prefetches;
import io.recordcache.internal.fetch.download.Upstream;
import io.recordcache.internal.fetch.lease.Bypass;
import io.recordcache.internal.fetch.lease.Confirmation;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.LeasedOrigin;
import io.recordcache.internal.fetch.lease.Leases;
import io.recordcache.internal.fetch.lease.PerPartition;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.fetch.longpoll.LongPolls;
import io.recordcache.internal.fetch.longpoll.Poller;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The fetch cache as one connection to the brokers sees it. It answers from the storage where that
 * connection's own leases allow, and downloads over the connection otherwise. It owns the
 * connection's leases, prefetches and long polls, and {@link #release} frees them. Thread-safe.
 */
public final class CachingConnection {
  /** Each compaction check holds up to a batch or a MiB, and may use a storage thread. */
  private static final int MAX_CHECKS = 4;

  private final FetchContext context;
  private final Transport transport;
  private final Upstream upstream;
  private final Probes probes;
  private final TopicPolicies policies;
  private final Leases leases;
  private final ConsumerReplays replays;
  private final Prefetches prefetches;
  private final Downloader downloader;
  private final Poller poller;
  private final Permits checkPermits;
  private final ServingRules rules;
  private volatile long nextRenewalNanos;

  CachingConnection(
      FetchContext context,
      PerPartition<PartitionDownloads> downloads,
      LongPolls longPolls,
      Transport transport) {
    this.context = context;
    this.transport = transport;
    upstream = new Upstream(context.environment(), transport);
    probes = new Probes(context, transport);
    policies = new TopicPolicies(transport, context.settings(), context::stamp);
    leases = new Leases(context, probes, policies);
    replays = new ConsumerReplays(context::stamp);
    prefetches = new Prefetches(context);
    downloader = new Downloader(context, downloads, upstream, probes, prefetches);
    poller = new Poller(context, longPolls, transport, downloader, probes);
    checkPermits = new Permits(MAX_CHECKS, context.environment());
    rules = new ServingRules(context);
    nextRenewalNanos = context.nanoTime();
  }

  /** A reply for each part. It reads the storage on the calling thread, so it may block. */
  public CompletableFuture<List<Reply>> fetch(Fetch fetch, Requester requester) {
    return newCall(fetch, requester).run();
  }

  /** A fetch that is yet to be run, and can be abandoned. */
  public FetchCall newCall(Fetch fetch, Requester requester) {
    return new FetchCall(this, fetch, requester);
  }

  /** The replay that a part is taken to be of, if nothing but its offset is known. */
  public Replay replayByOffset(Fetch.Part part) {
    return replays.of(part.route().key(), part.offset());
  }

  public ConsumerReplays replays() {
    return replays;
  }

  /** Whether a fetch of these parts is likely to read the storage: never at the log's end. */
  public boolean needsStorage(List<Fetch.Part> parts) {
    for (Fetch.Part part : parts) {
      Lease lease = leases.find(part.route().key());
      if (lease == null || lease.partition().view().mayHold(part.offset())) {
        return true;
      }
    }
    return false;
  }

  /** Whether the partition's leader is known to lack what the cache needs. */
  public boolean bypasses(Route route) {
    Lease lease = leases.find(route.key());
    return lease != null && !lease.isPossible(route);
  }

  /** Why nothing of a partition will be cached under this leader, or null if it may be. */
  public @Nullable Bypass whyUncached(Route route) {
    Lease lease = leases.find(route.key());
    return !context.settings().cachedTopics().test(route.key().topic())
        ? Bypass.NOT_LISTED
        : lease == null ? null : lease.whyImpossible(route);
  }

  public FetchProbes fetchProbes() {
    return new FetchProbes(this);
  }

  /**
   * Stored batches from the one that covers an offset, if they can be served without a request.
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
    // A replay's first batches often need a check, and only a fetch keeps them meanwhile.
    if (lease == null
        || (read != null
            && read.goesToEnd()
            && read.givenUpTo() < 0
            && context.catalog().storageMayBlock())) {
      return null;
    }
    Wanted wanted =
        new Wanted(lease, route, offset, readCommitted, read, route.leader(), Ticket.NO_CALL);
    if (!(rules.stored(wanted, maxBytes, Integer.MAX_VALUE, arrays, unserved -> {})
        instanceof Outcome.Hit hit)) {
      return null;
    }
    Slice slice = Objects.requireNonNull(hit.slice().limit(maxBytes, true));
    if (read == null) {
      checkAhead(lease, route, Objects.requireNonNull(slice.origin()), offset, readCommitted);
    } else if (LeasedOrigin.give(read, slice, offset) != null) {
      return null; // The fetch that follows is told why.
    }
    lease.partition().topic().counters().hit(slice.sizeInBytes());
    return slice;
  }

  /** Whether an offset of a batch that {@link #peek} returned may be served again, as a hit. */
  public boolean servesAgain(
      Route route, Provenance batch, int batchBytes, long offset, boolean readCommitted) {
    Lease lease = leases.find(route.key());
    if (lease == null || !rules.servesAgain(lease, route, batch, offset, readCommitted)) {
      return false;
    }
    checkAhead(lease, route, batch, offset, readCommitted);
    lease.partition().topic().counters().hit(batchBytes);
    return true;
  }

  /** Renews a compaction check that lookups rely on before it runs out, without holding them up. */
  private void checkAhead(
      Lease lease, Route route, Provenance batch, long offset, boolean readCommitted) {
    CheckRequest request =
        context.compaction().ahead(lease.checks(), lease.policy(), batch, offset);
    if (request != null) {
      // If it fails, the lookup that next needs a check makes its own.
      CompletableFuture<?> unused =
          check(lease, route, readCommitted, request, context.callStart());
    }
  }

  /** Begins a compaction check over this connection, or joins the partition's running one. */
  CompletableFuture<Boolean> check(
      Lease lease, Route route, boolean readCommitted, CheckRequest request, Ticket callStart) {
    LeaderClient leader =
        new LeaderOverConnection(
            this, transport, upstream, checkPermits, lease, route, readCommitted);
    return lease.checks().settle(request, leader, callStart);
  }

  /** The log's bounds, if a lease holds. */
  public @Nullable Watermarks leasedWatermarks(Route route) {
    Lease lease = leases.find(route.key());
    LogView view =
        lease == null ? null : lease.view(route.leaderEpoch(), context.nanoTime(), Ticket.NO_CALL);
    return view == null ? null : view.watermarks();
  }

  /**
   * Whether batches that were served earlier may still be. Those that bypassed the cache always
   * may, like those in a consumer's own buffer.
   *
   * @param callStart a value of {@link FetchCache#callStart}, or {@link Ticket#NO_CALL}
   * @return the log's bounds if so, unknown for batches that bypassed the cache; otherwise null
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
    Ticket callStart = context.callStart();
    Executor mayBlock =
        leases.find(route.key()) == null ? context.environment()::read : Runnable::run;
    return CompletableFuture.supplyAsync(() -> leases.of(route.key()), mayBlock)
        .thenCompose(lease -> probes.confirm(new Probes.Need(lease, route, claim), callStart));
  }

  /** Confirms each of several partitions as {@link #confirm} does, but may read the storage. */
  public List<CompletableFuture<@Nullable Confirmation>> confirmAll(List<Route> routes) {
    Ticket callStart = context.callStart();
    return probes.confirmAll(
        routes.stream().map(route -> new Probes.Need(leases.of(route.key()), route, null)).toList(),
        callStart);
  }

  /**
   * Frees what is idle and renews the leases in use. Never blocks; call it every {@link
   * #tickNanos}.
   */
  public void renew() {
    long now = context.nanoTime();
    free(lease -> leases.isIdle(lease, now));
    leases.renew(now);
  }

  public long tickNanos() {
    return leases.tickNanos();
  }

  /**
   * For a caller that has no timer: renews if a tick has passed, and returns the time to the next.
   */
  public long renewIfDue() {
    long now = context.nanoTime();
    if (now - nextRenewalNanos >= 0) {
      nextRenewalNanos = now + tickNanos();
      renew();
    }
    return nextRenewalNanos - now;
  }

  /** Frees all that is held for this connection's next fetch. It may be used again afterwards. */
  public void release() {
    free(any -> true);
    poller.abandonPolls();
  }

  /** Frees some leases together with what is held under them. */
  private void free(Predicate<Lease> ended) {
    if (leases.dropIf(ended)) {
      prefetches.dropIf(lease -> leases.find(lease.partition().key()) != lease);
      replays.retain(leases.keys());
    }
  }

  FetchContext context() {
    return context;
  }

  Leases leases() {
    return leases;
  }

  Probes probes() {
    return probes;
  }

  TopicPolicies policies() {
    return policies;
  }

  Prefetches prefetches() {
    return prefetches;
  }

  Downloader downloader() {
    return downloader;
  }

  Poller poller() {
    return poller;
  }

  ServingRules rules() {
    return rules;
  }
}
