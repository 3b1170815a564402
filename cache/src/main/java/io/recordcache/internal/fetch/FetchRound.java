package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.CheckRequest;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.Downloader;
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
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One try at answering a fetch. It looks up every partition and then does the first that applies:
 *
 * <ol>
 *   <li>waits for memory, if the first hit is a batch that is larger than the fetch, and tries
 *       again; *
 *   <li>answers with the hits, while the other partitions are prefetched;
 *   <li>waits for the probes that stand before hits, and tries again;
 *   <li>waits for the first of the compaction checks that stand before hits, and tries again;
 *   <li>downloads what nobody else is downloading;
 *   <li>waits for a download by someone else, and tries again;
 *   <li>asks the broker, with the caller's wait, if any partition cannot be shared;
 *   <li>waits at the logs' ends together with other readers, and tries again.
 * </ol>
 *
 * <p>Before that, it asks again about any offset that an earlier call had found out of range.
 */
final class FetchRound {
  /** After this many tries the broker is asked, whatever the cache might have. */
  private static final int MAX_ROUNDS = 16;

  private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(null);

  private final FetchCall call;
  private final CachingConnection connection;
  private final FetchContext context;
  private final Downloader downloader;
  private final LogEndWait wait;
  private final Fetch fetch;

  /** When the call began or was last woken. A lease won since then needs no other freshness. */
  private final Ticket callStart;

  private final int round;
  private final boolean mayBlock;
  private final long startNanos;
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
  private final List<Download> registered = new ArrayList<>();

  private final List<Download> ends = new ArrayList<>();

  FetchRound(FetchCall call, LogEndWait wait, Ticket callStart, int round, boolean mayBlock) {
    this.call = call;
    this.wait = wait;
    this.callStart = callStart;
    this.round = round;
    this.mayBlock = mayBlock;
    connection = call.connection();
    context = connection.context();
    downloader = connection.downloader();
    fetch = wait.fetch();
    startNanos = context.nanoTime();
    limits = new ResponseLimits(fetch.maxBytes());
  }

  CompletableFuture<List<Reply>> run() {
    if (!mayBlock
        && fetch.parts().stream()
            .anyMatch(part -> connection.leases().find(part.route().key()) == null)) {
      return again(DONE);
    }
    fetch.parts().forEach(part -> leases.add(connection.leases().of(part.route().key())));
    Map<Lease, Reply> polled = wait.takeAnswers();
    if (polled != null) {
      answers.putAll(polled);
      return answer();
    }
    List<PartitionLookup> lookups =
        IntStream.range(0, leases.size()).mapToObj(this::lookup).toList();
    List<Download> doubted =
        lookups.stream().filter(this::wasOutOfRange).map(PartitionLookup::plan).toList();
    if (!doubted.isEmpty()) {
      downloader.prefetch(fetch, doubted);
      return again(allOf(doubted.stream().map(Download::ended).toList()));
    }
    try {
      for (int i = 0; i < lookups.size() && memory == null; i++) {
        lookUp(lookups.get(i));
      }
      sendConfirmations();
    } catch (RuntimeException | Error e) {
      // Later fetches would wait for a registered download that is never sent.
      downloader.prefetch(fetch, registered);
      throw e;
    }
    return next();
  }

  private CompletableFuture<List<Reply>> next() {
    if (memory != null) {
      downloader.prefetch(fetch, registered);
      return again(memory);
    }
    if (!answers.isEmpty()) {
      oldErrors.forEach(answers::putIfAbsent);
      misses.addAll(wait.inBackground(ends));
      downloader.prefetch(fetch, misses);
      return answer();
    }
    if (!confirmations.isEmpty()) {
      downloader.prefetch(fetch, registered);
      return again(allOf(confirmations));
    }
    if (!checks.isEmpty()) {
      return awaitChecks();
    }
    if (!registered.isEmpty()) {
      // A follower may lag behind the known end, and then only its own wait prevents a spin.
      boolean leads = registered.get(0).route().leader() == fetch.broker();
      misses.addAll(wait.inBackground(ends));
      return download(leads ? 0 : wait.leftMs());
    }
    if (!pending.isEmpty()) {
      return again(anyOf(pending.keySet().stream().map(this::endOf).toList()));
    }
    if (!misses.isEmpty() || ends.isEmpty()) {
      misses.addAll(ends);
      return download(wait.leftMs());
    }
    return wait.await(ends).thenCompose(this::after);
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
    Prefetches.Prefetch prefetch = round < MAX_ROUNDS ? lookup.prefetch() : null;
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
    if (outcome instanceof Outcome.TooLarge large && limits.isUntouched() && !loadsAreHeldUp()) {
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
    return round < MAX_ROUNDS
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
    confirmations.add(DONE);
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

  /** Goes on as soon as any partition may have moved, or answers when the caller's wait is over. */
  private CompletableFuture<List<Reply>> awaitChecks() {
    misses.addAll(wait.inBackground(ends));
    downloader.prefetch(fetch, misses);
    int leftMs = wait.msUntilDeadline();
    if (fetch.mayWait() && leftMs == 0) {
      return answer();
    }
    List<CompletableFuture<?>> events = new ArrayList<>(checks);
    registered.forEach(download -> events.add(download.ended()));
    pending.keySet().forEach(download -> events.add(endOf(download)));
    CompletableFuture<Object> first = anyOf(events);
    if (fetch.mayWait()) {
      Future<?> timer =
          context
              .environment()
              .schedule(TimeUnit.MILLISECONDS.toNanos(leftMs), () -> first.complete(true));
      CompletableFuture<?> unused = first.whenComplete((result, failure) -> timer.cancel(false));
    }
    return first.thenComposeAsync(
        settled -> {
          boolean moved = !Boolean.FALSE.equals(settled) && call.mayWaitForAnotherCheck();
          return new FetchRound(call, wait, callStart, moved ? round : round + 1, true).run();
        },
        context.environment()::read);
  }

  private CompletableFuture<List<Reply>> after(LogEndWait.Event event) {
    Map<Lease, Reply> polled = wait.takeAnswers();
    if (polled != null) {
      answers.putAll(polled);
    }
    if (polled != null || event == LogEndWait.Event.OVER) {
      ends.forEach(this::passRefusal);
      return answer();
    }
    if (event == LogEndWait.Event.LEARNT) {
      return again(DONE);
    }
    // Every reader that shares a poll gets here with every record, and a hand-off would delay it.
    FetchRound next = new FetchRound(call, wait, context.callStart(), 0, true);
    return context.catalog().storageMayBlock()
        ? CompletableFuture.completedFuture(next)
            .thenComposeAsync(FetchRound::run, context.environment()::read)
        : next.run();
  }

  /** Answers with the error that a probe has got during this call, if one has. */
  private boolean passRefusal(Download end) {
    Reply refusal = end.lease().refusal(end.route(), wait.start());
    if (refusal != null) {
      answers.putIfAbsent(end.lease(), refusal);
    }
    return refusal != null;
  }

  private CompletableFuture<List<Reply>> download(int maxWaitMs) {
    return downloader
        .send(fetch, misses, maxWaitMs)
        .thenCompose(
            replies -> {
              for (int i = 0; i < replies.size(); i++) {
                answers.put(misses.get(i).lease(), replies.get(i));
              }
              return answer();
            });
  }

  /** Completes when a download ends, or if it is another connection's, when it is overdue. */
  private CompletableFuture<?> endOf(Download download) {
    Wanted wanted = Objects.requireNonNull(pending.get(download));
    return downloader
        .join(download, wanted.lease(), wanted.route())
        .thenAccept(
            ended -> {
              if (!ended) {
                connection.poller().giveUpOn(download);
              }
            });
  }

  private CompletableFuture<List<Reply>> again(CompletableFuture<?> after) {
    return after.thenComposeAsync(
        done -> new FetchRound(call, wait, callStart, round + 1, true).run(),
        context.environment()::read);
  }

  /** A reply for each part. A part that has no answer gets its watermarks, if the lease holds. */
  private CompletableFuture<List<Reply>> answer() {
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
    return CompletableFuture.completedFuture(replies);
  }

  private static CompletableFuture<?> allOf(Collection<? extends CompletableFuture<?>> events) {
    return CompletableFuture.allOf(events.toArray(CompletableFuture<?>[]::new));
  }

  private static CompletableFuture<Object> anyOf(
      Collection<? extends CompletableFuture<?>> events) {
    return CompletableFuture.anyOf(events.toArray(CompletableFuture<?>[]::new));
  }
}
