package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CheckRequest;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.Prefetches;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.fetch.longpoll.LogEndWait;
import io.recordcache.internal.log.ResponseLimits;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Ticket;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Looks up the partitions of a fetch in their order, for one {@link FetchRound}. It takes hits as
 * far as the fetch's limits go, asks the leader what stands before further hits, and sorts the
 * other partitions by what they wait for.
 *
 * <p>Not thread-safe, but for {@link #end} and {@link #sendRegistered}, by which another thread
 * takes over from one that the storage does not give back.
 */
final class FetchLookup {
  private final FetchCall call;
  private final CachingConnection connection;
  private final FetchContext context;
  private final Fetch fetch;
  private final Ticket fetchStart;

  /** When the call began or was last woken. A lease won since then needs no other freshness. */
  private final Ticket callStart;

  /** False if every partition is to be downloaded, whatever the cache might have. */
  private final boolean usesCache;

  private final boolean mayBlock;
  private final AtomicBoolean ended = new AtomicBoolean();
  private long startNanos;
  private List<PartitionLookup> lookups = List.of();
  private final ResponseLimits limits;

  private final List<Lease> leases = new ArrayList<>();
  private final Map<Lease, Reply> answers = new HashMap<>();

  /** Errors from before this call: passed on beside hits, but otherwise worth asking again. */
  private final Map<Lease, Reply> oldErrors = new HashMap<>();

  // What stands before hits.
  private final List<Probes.Need> unleased = new ArrayList<>();
  private final Set<TopicPolicies.Topic> unknownPolicies = new LinkedHashSet<>();
  private final Set<CompletableFuture<?>> confirmations = new LinkedHashSet<>();
  private final List<CompletableFuture<Boolean>> checks = new ArrayList<>();
  private boolean policyDue;

  /** The wait for the first hit's memory. The partitions after it are not looked up. */
  private @Nullable CompletableFuture<?> memory;

  /** Downloads in flight that may bring what is wanted. */
  private final Map<Download, Wanted> pending = new LinkedHashMap<>();

  private final List<Download> misses = new ArrayList<>();

  /** The misses that other readers may already be waiting for, which must therefore be sent. */
  private final List<Download> registered = Collections.synchronizedList(new ArrayList<>());

  private final List<Download> ends = new ArrayList<>();

  FetchLookup(
      FetchCall call, LogEndWait wait, Ticket callStart, boolean usesCache, boolean mayBlock) {
    this.call = call;
    this.callStart = callStart;
    this.usesCache = usesCache;
    this.mayBlock = mayBlock;
    connection = call.connection();
    context = connection.context();
    fetch = wait.fetch();
    fetchStart = wait.start();
    limits = new ResponseLimits(fetch.maxBytes());
  }

  /** The first step. It reads the storage for a partition that has no lease yet. */
  void openLeases() {
    startNanos = context.nanoTime();
    fetch.parts().forEach(part -> leases.add(connection.leases().of(part.route().key())));
  }

  /** The second step: downloads that ask again about offsets that were out of range. */
  List<Download> planOutOfRange() {
    lookups = IntStream.range(0, leases.size()).mapToObj(this::lookup).toList();
    return lookups.stream().filter(this::wasOutOfRange).map(PartitionLookup::plan).toList();
  }

  /** The third step, which reads the storage. */
  void lookUpAll() {
    try {
      for (int i = 0; i < lookups.size() && memory == null && !hasEnded(); i++) {
        lookUp(lookups.get(i));
      }
      if (!hasEnded()) {
        sendConfirmations();
      }
    } catch (RuntimeException | Error e) {
      sendRegistered();
      throw e;
    }
  }

  /** Stops the lookups. True for the first caller only, who must go on with the fetch. */
  boolean end() {
    return !ended.getAndSet(true);
  }

  boolean hasEnded() {
    return ended.get();
  }

  /** Prefetches the registered downloads, or later fetches would wait for them in vain. */
  void sendRegistered() {
    List<Download> unsent;
    synchronized (registered) {
      unsent = List.copyOf(registered);
      registered.clear();
    }
    connection.downloader().prefetch(fetch, unsent);
  }

  private PartitionLookup lookup(int index) {
    Fetch.Part part = fetch.parts().get(index);
    Wanted wanted =
        new Wanted(
            leases.get(index),
            part.route(),
            part.offset(),
            fetch.readCommitted(),
            call.read(index),
            fetch.broker(),
            callStart);
    return new PartitionLookup(connection, fetch, part, wanted, mayBlock);
  }

  /**
   * Whether a prefetch from before this call found the offset out of range. The log may have
   * reached it since, and a consumer that is told otherwise resets, and so repeats or skips
   * records.
   */
  private boolean wasOutOfRange(PartitionLookup lookup) {
    Prefetches.Prefetch prefetch = usesCache ? lookup.prefetch() : null;
    return prefetch != null
        && prefetch.answer() != null
        && prefetch.answer().isOutOfRange()
        && isOld(prefetch);
  }

  private boolean isOld(Prefetches.Prefetch prefetch) {
    return !prefetch.download().stamp().ticket().isAfter(callStart);
  }

  private void lookUp(PartitionLookup lookup) {
    Wanted wanted = lookup.wanted();
    Lease lease = wanted.lease();
    limits.nextPartition(lookup.part().maxBytes());
    policyDue |= lease.policy().isDue(startNanos) && lease.isPossible(wanted.route());
    Outcome outcome = find(lookup);
    if (outcome instanceof Outcome.Answered old
        && old.reply().error() != null
        && isOld(old.prefetch())) {
      if (!old.reply().isOutOfRange()) {
        oldErrors.put(lease, old.reply());
      }
      connection.prefetches().drop(old.prefetch());
      outcome = find(lookup);
    }
    if (outcome instanceof Outcome.TooLarge large
        && limits.isUntouched()
        && !loadsAreHeldUp()
        && !hasEnded()) {
      CompletableFuture<?> reserved = call.reserve(large.bytes());
      if (reserved.isDone() && !reserved.isCompletedExceptionally()) {
        outcome = lookup.find(Math.max(1, limits.available()), Integer.MAX_VALUE);
      } else {
        memory = reserved;
      }
    }
    if (outcome instanceof Outcome.Hit hit) {
      serve(lookup, hit.slice());
    } else if (outcome instanceof Outcome.Unconfirmed unconfirmed) {
      confirm(wanted, unconfirmed);
    } else if (outcome instanceof Outcome.Unchecked unchecked) {
      check(wanted, unchecked.request());
    } else if (outcome instanceof Outcome.Checking checking) {
      checks.add(checking.check());
    } else if (outcome instanceof Outcome.Pending waiting) {
      pending.put(waiting.download(), wanted);
    } else if (outcome instanceof Outcome.Answered answered) {
      pass(lease, answered);
    } else if (outcome instanceof Outcome.AtEnd end) {
      if (!passRefusal(end.download())) {
        ends.add(end.download());
      }
    } else if (outcome instanceof Outcome.Miss miss) {
      misses.add(miss.download());
      if (miss.registered()) {
        registered.add(miss.download());
      }
    }
  }

  /**
   * Whether so many loaded batches wait for the leader's answers that no more could be kept.
   * Further loads would probably wait too, and then be read a second time.
   */
  private boolean loadsAreHeldUp() {
    return (!checks.isEmpty() || !confirmations.isEmpty())
        && !connection.prefetches().hasRoomFor(Math.max(1, limits.available()));
  }

  private Outcome find(PartitionLookup lookup) {
    int maxLoadBytes =
        loadsAreHeldUp() ? 0 : limits.isUntouched() ? call.reservedBytes() : limits.available();
    return usesCache
        ? lookup.find(Math.max(1, limits.available()), maxLoadBytes)
        : new Outcome.Miss(lookup.plan(), false);
  }

  /** Takes a hit, and the stored runs that follow it without a hole, as far as the limits go. */
  private void serve(PartitionLookup lookup, Slice first) {
    List<Slice> slices =
        limits.takeAll(
            first,
            last ->
                call.requester().wantsMoreAfter(last)
                    ? lookup.following(last, limits.available())
                    : null);
    if (slices.isEmpty()) {
      return;
    }
    Lease lease = lookup.wanted().lease();
    Reply reply = Reply.of(lease.partition().view().watermarks(), slices);
    answers.put(lease, reply);
    Prefetches.Prefetch prefetch = lookup.prefetch();
    if (prefetch != null) {
      connection.prefetches().drop(prefetch);
    }
    if (prefetch == null || !first.wasDownloaded()) {
      lease.partition().topic().counters().hit(reply.sizeInBytes());
    }
  }

  /** Takes the reply of a prefetch that was not for the cache to keep. */
  private void pass(Lease lease, Outcome.Answered answered) {
    Reply reply = answered.reply();
    if (reply.hasBatches()) {
      Slice taken = limits.take(reply.slices().get(0));
      if (taken == null) {
        return;
      }
      reply = reply.with(reply.watermarks(), List.of(taken));
    }
    answers.put(lease, reply);
    connection.prefetches().drop(answered.prefetch());
  }

  private void confirm(Wanted wanted, Outcome.Unconfirmed unconfirmed) {
    Lease lease = wanted.lease();
    Reply refusal = lease.refusal(wanted.route(), callStart);
    if (refusal != null) {
      answers.put(lease, refusal);
      return;
    }
    Reply earlier = lease.refusal(wanted.route(), Ticket.FIRST);
    if (earlier != null) {
      oldErrors.put(lease, earlier);
    }
    if (unconfirmed.needsProbe()) {
      unleased.add(new Probes.Need(lease, wanted.route(), unconfirmed.claim()));
    }
    boolean replays = wanted.replay() != null;
    if ((replays || !unconfirmed.needsProbe())
        && !lease.policy().isKnown(replays, startNanos, callStart)) {
      unknownPolicies.add(lease.policy());
    }
    // Even if it needs nothing but a thread that may block.
    confirmations.add(CompletableFuture.completedFuture(null));
  }

  private void sendConfirmations() {
    if (policyDue) {
      connection.policies().watch(fetch.broker(), startNanos);
    }
    if (!unknownPolicies.isEmpty()) {
      confirmations.add(connection.policies().ask(fetch.broker(), unknownPolicies));
    }
    if (!unleased.isEmpty()) {
      confirmations.add(
          connection.probes().probe(unleased, context.settings().maxStalenessNanos(), callStart));
    }
  }

  private void check(Wanted wanted, CheckRequest request) {
    CompletableFuture<Boolean> check =
        connection.check(
            wanted.lease(), wanted.route(), wanted.readCommitted(), request, callStart);
    checks.add(check);
    if (request.replay() != null) {
      request.replay().await(check);
    }
  }

  /** Answers with the error that a probe has got during this call, if one has. */
  boolean passRefusal(Download end) {
    Reply refusal = end.lease().refusal(end.route(), fetchStart);
    if (refusal != null) {
      answers.putIfAbsent(end.lease(), refusal);
    }
    return refusal != null;
  }

  void answer(Lease lease, Reply reply) {
    answers.put(lease, reply);
  }

  boolean hasAnswers() {
    return !answers.isEmpty();
  }

  void passOldErrors() {
    oldErrors.forEach(answers::putIfAbsent);
  }

  /** A reply for each part. A part that has no answer gets its watermarks, if the lease holds. */
  List<Reply> replies() {
    List<Reply> replies = new ArrayList<>(leases.size());
    long now = context.nanoTime();
    for (Lease lease : leases) {
      Reply answer = answers.get(lease);
      Fetch.Part part = fetch.parts().get(replies.size());
      replies.add(
          answer != null
              ? answer
              : Reply.empty(lease.watermarksFor(part, fetch.readCommitted(), now, callStart)));
    }
    return replies;
  }

  @Nullable CompletableFuture<?> memory() {
    return memory;
  }

  Set<CompletableFuture<?>> confirmations() {
    return confirmations;
  }

  List<CompletableFuture<Boolean>> checks() {
    return checks;
  }

  Map<Download, Wanted> pending() {
    return pending;
  }

  List<Download> misses() {
    return misses;
  }

  List<Download> registered() {
    return registered;
  }

  List<Download> ends() {
    return ends;
  }
}
