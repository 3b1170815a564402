package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Doubt;
import io.recordcache.internal.fetch.compaction.Leader;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.compaction.TopicPolicies;
import io.recordcache.internal.log.ResponseLimits;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One try at answering a fetch. It looks up every partition and then does the first that applies:
 *
 * <ol>
 *   <li>answers with the hits, while the other partitions move on in the background;
 *   <li>waits for the probes that stand before hits, and tries again;
 *   <li>waits for the first of the compaction checks that stand before hits, and tries again;
 *   <li>downloads what it has reserved;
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

  /** The longest wait for the download of another connection, even one that is moving. */
  private static final long MAX_JOIN_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(null);

  private final CachingTransport transport;
  private final ServingRules rules;
  private final FetchCache cache;
  private final EndWait wait;
  private final Fetch fetch;

  /** When the call began or was last woken. A lease won since then needs no other freshness. */
  private final Ticket callStart;

  private final int round;
  private final long startNanos;
  private final ResponseLimits limits;

  private final List<Lease> leases = new ArrayList<>();
  private final Map<Lease, Reply> answers = new HashMap<>();

  /** Errors from before this call: passed on beside hits, but otherwise worth asking again. */
  private final Map<Lease, Reply> oldErrors = new HashMap<>();

  private final List<Leases.Need> unleased = new ArrayList<>();
  private final Set<CompletableFuture<?>> confirmations = new LinkedHashSet<>();
  private final List<CompletableFuture<Boolean>> checks = new ArrayList<>();
  private final Set<TopicPolicies.Topic> unknownPolicies = new LinkedHashSet<>();
  private boolean policyDue;
  private final List<Download> pending = new ArrayList<>();
  private final List<Download> misses = new ArrayList<>();
  private final List<Download> reserved = new ArrayList<>();
  private final List<Download> ends = new ArrayList<>();

  FetchRound(
      CachingTransport transport, ServingRules rules, EndWait wait, Ticket callStart, int round) {
    this.transport = transport;
    this.rules = rules;
    this.cache = transport.cache;
    this.wait = wait;
    this.fetch = wait.fetch;
    this.callStart = callStart;
    this.round = round;
    startNanos = cache.environment.nanoTime();
    this.limits = new ResponseLimits(fetch.maxBytes());
  }

  CompletableFuture<List<Reply>> run() {
    Map<Lease, Reply> polled = wait.takeAnswers();
    if (polled != null) {
      return answerWith(polled);
    }
    if (!rules.mayBlock
        && fetch.parts().stream()
            .anyMatch(part -> transport.leases.find(part.route().key()) == null)) {
      return again(CompletableFuture.completedFuture(null));
    }
    List<Download> doubted = round < MAX_ROUNDS ? onceOutOfRange() : List.of();
    if (!doubted.isEmpty()) {
      transport.downloader.prefetch(fetch, doubted);
      return again(
          CompletableFuture.allOf(
              doubted.stream().map(each -> each.ended).toArray(CompletableFuture<?>[]::new)));
    }
    try {
      for (int i = 0; i < fetch.parts().size(); i++) {
        lookUp(fetch.parts().get(i), wait.call.read(i));
      }
      if (policyDue) {
        transport.leases.policies.watch(fetch.broker(), startNanos);
      }
      if (!unknownPolicies.isEmpty()) {
        confirmations.add(transport.leases.policies.ask(fetch.broker(), unknownPolicies));
      }
      if (!unleased.isEmpty()) {
        confirmations.add(
            transport.leases.probe(unleased, cache.settings.maxStalenessNanos(), callStart));
      }
    } catch (RuntimeException | Error e) {
      // Later fetches would wait for a reserved download that is never sent.
      transport.downloader.prefetch(fetch, reserved);
      throw e;
    }
    if (!answers.isEmpty()) {
      oldErrors.forEach(answers::putIfAbsent);
      misses.addAll(wait.inBackground(ends));
      transport.downloader.prefetch(fetch, misses);
      return CompletableFuture.completedFuture(replies());
    }
    if (!confirmations.isEmpty()) {
      transport.downloader.prefetch(fetch, reserved);
      return again(CompletableFuture.allOf(confirmations.toArray(CompletableFuture<?>[]::new)));
    }
    if (!checks.isEmpty()) {
      return awaitChecks();
    }
    if (!reserved.isEmpty()) {
      // A follower may lag behind the known end, and then only its own wait prevents a spin.
      boolean leads = reserved.get(0).part.route().leader() == fetch.broker();
      misses.addAll(wait.inBackground(ends));
      return download(leads ? 0 : wait.leftMs());
    }
    if (!pending.isEmpty()) {
      return again(
          CompletableFuture.anyOf(
              pending.stream().map(this::endOf).toArray(CompletableFuture<?>[]::new)));
    }
    if (!misses.isEmpty() || ends.isEmpty()) {
      misses.addAll(ends);
      return download(wait.leftMs());
    }
    return wait.await(ends).thenCompose(this::after);
  }

  /** Goes on as soon as any partition may have moved, or answers when the caller's wait is over. */
  private CompletableFuture<List<Reply>> awaitChecks() {
    misses.addAll(wait.inBackground(ends));
    transport.downloader.prefetch(fetch, misses);
    int leftMs = wait.msUntilDeadline();
    if (fetch.mayWait() && leftMs == 0) {
      return CompletableFuture.completedFuture(replies());
    }
    List<CompletableFuture<?>> events = new ArrayList<>(checks);
    reserved.forEach(download -> events.add(download.ended));
    pending.forEach(download -> events.add(endOf(download)));
    CompletableFuture<Object> first =
        CompletableFuture.anyOf(events.toArray(CompletableFuture<?>[]::new));
    if (fetch.mayWait()) {
      Future<?> timer =
          cache.environment.schedule(
              TimeUnit.MILLISECONDS.toNanos(leftMs), () -> first.complete(true));
      CompletableFuture<?> unused = first.whenComplete((result, failure) -> timer.cancel(false));
    }
    return first.thenComposeAsync(
        settled -> {
          boolean moved = !Boolean.FALSE.equals(settled) && wait.call.mayWaitForAnotherCheck();
          return new FetchRound(
                  transport, transport.rules, wait, callStart, moved ? round : round + 1)
              .run();
        },
        cache.environment::read);
  }

  private CompletableFuture<List<Reply>> after(EndWait.Event event) {
    Map<Lease, Reply> polled = wait.takeAnswers();
    if (polled != null) {
      answers.putAll(polled);
    }
    if (polled != null || event == EndWait.Event.OVER) {
      ends.forEach(this::passRefusal);
      return CompletableFuture.completedFuture(replies());
    }
    if (event == EndWait.Event.LEARNT) {
      return again(CompletableFuture.completedFuture(null));
    }
    // Every reader but the carrier gets here with every record, and a hand-off would delay it.
    FetchRound next = new FetchRound(transport, transport.rules, wait, cache.callStart(), 0);
    return cache.catalog.storageMayBlock()
        ? CompletableFuture.completedFuture(next)
            .thenComposeAsync(FetchRound::run, cache.environment::read)
        : next.run();
  }

  private CompletableFuture<List<Reply>> answerWith(Map<Lease, Reply> polled) {
    fetch.parts().forEach(part -> leases.add(transport.leases.of(part.route().key())));
    answers.putAll(polled);
    return CompletableFuture.completedFuture(replies());
  }

  /** Answers with the error that a probe has got during this call, if one has. */
  private boolean passRefusal(Download end) {
    Reply refusal = end.lease.refusal(end.part.route(), wait.start);
    if (refusal != null) {
      answers.putIfAbsent(end.lease, refusal);
    }
    return refusal != null;
  }

  /**
   * New downloads for the offsets that were out of range before this call. The log may have reached
   * them since, and a consumer that is told otherwise resets, and so repeats or skips records.
   */
  private List<Download> onceOutOfRange() {
    List<Download> downloads = new ArrayList<>();
    for (int i = 0; i < fetch.parts().size(); i++) {
      Fetch.Part part = fetch.parts().get(i);
      Lease lease = transport.leases.find(part.route().key());
      if (lease != null && lease.prefetch.wasOutOfRange(fetch, part, callStart)) {
        downloads.add(
            new Download(lease, part, fetch.readCommitted(), cache.stamp(), wait.call.read(i)));
      }
    }
    return downloads;
  }

  private void lookUp(Fetch.Part part, @Nullable Replay read) {
    Lease lease = transport.leases.of(part.route().key());
    leases.add(lease);
    limits.nextPartition(part.maxBytes());
    policyDue |= lease.policy.isDue(startNanos) && lease.isPossible(part.route());
    Outcome outcome = find(lease, part, read);
    if (outcome instanceof Outcome.Answered answered && isOldError(answered)) {
      if (!answered.reply().isOutOfRange()) {
        oldErrors.put(lease, answered.reply());
      }
      lease.prefetch.drop(answered.held());
      outcome = find(lease, part, read);
    }
    if (outcome instanceof Outcome.Hit hit) {
      serve(lease, part, read, hit.slice());
      return;
    }
    if (outcome instanceof Outcome.Unconfirmed unconfirmed) {
      confirm(lease, part.route(), read, unconfirmed);
    } else if (outcome instanceof Outcome.Unchecked unchecked) {
      check(lease, part.route(), unchecked.doubt());
    } else if (outcome instanceof Outcome.Checking checking) {
      checks.add(checking.check());
    } else if (outcome instanceof Outcome.Pending waiting) {
      pending.add(waiting.download());
    } else if (outcome instanceof Outcome.Answered answered) {
      pass(lease, answered);
    } else if (outcome instanceof Outcome.AtEnd end) {
      if (!passRefusal(end.download())) {
        ends.add(end.download());
      }
    } else if (outcome instanceof Outcome.Miss miss) {
      misses.add(miss.download());
      if (miss.reserved()) {
        reserved.add(miss.download());
      }
    }
  }

  private void check(Lease lease, Route route, Doubt doubt) {
    Leader leader = new LeaderOverConnection(transport, lease, route, fetch.readCommitted());
    CompletableFuture<Boolean> check = lease.downloads.checks.settle(doubt, leader, callStart);
    checks.add(check);
    if (doubt.replay() != null) {
      doubt.replay().await(check);
    }
  }

  private Outcome find(Lease lease, Fetch.Part part, @Nullable Replay read) {
    return round < MAX_ROUNDS
        ? rules
            .of(read, fetch.broker())
            .find(lease, fetch, part, Math.max(1, limits.available()), callStart)
        : new Outcome.Miss(
            new Download(lease, part, fetch.readCommitted(), cache.stamp(), read), false);
  }

  private boolean isOldError(Outcome.Answered answered) {
    return answered.reply().error() != null
        && !answered.held().download().stamp.ticket().isAfter(callStart);
  }

  /** Takes a hit, and the stored runs that follow it without a hole, as far as the budget goes. */
  private void serve(Lease lease, Fetch.Part part, @Nullable Replay read, Slice first) {
    List<Slice> slices = new ArrayList<>();
    Slice next = first;
    while (next != null) {
      Slice taken = limits.take(next);
      if (taken == null) {
        break;
      }
      slices.add(taken);
      next =
          taken.to() == next.to()
                  && taken.sizeInBytes() < transport.lastSliceBytes
                  && limits.available() >= BatchHeader.SIZE
              ? following(lease, part.route(), read, taken)
              : null;
    }
    if (slices.isEmpty()) {
      return;
    }
    Reply reply = Reply.of(lease.partition.view().watermarks(), slices);
    answers.put(lease, reply);
    Prefetch.Held held = lease.prefetch.find(fetch, part);
    if (held != null) {
      lease.prefetch.drop(held);
    }
    if (held == null || !first.wasDownloaded()) {
      cache.counters.hit(reply.sizeInBytes());
    }
  }

  private @Nullable Slice following(Lease lease, Route route, @Nullable Replay read, Slice slice) {
    Outcome outcome =
        rules
            .of(read, fetch.broker())
            .stored(lease, route, slice.to(), limits.available(), fetch.readCommitted(), callStart);
    return outcome instanceof Outcome.Hit hit
            && hit.slice().generation() == slice.generation()
            && replica(hit.slice()) == replica(slice)
            && BatchHeader.baseOffset(hit.slice().array(), hit.slice().start()) >= slice.to()
        ? hit.slice()
        : null;
  }

  /** A replay must have been given one replica's batches before another's gaps are ruled on. */
  private static int replica(Slice slice) {
    return Objects.requireNonNull(slice.origin()).replica();
  }

  private void confirm(
      Lease lease, Route route, @Nullable Replay read, Outcome.Unconfirmed unconfirmed) {
    Reply refusal = lease.refusal(route, callStart);
    if (refusal != null) {
      answers.put(lease, refusal);
      return;
    }
    Reply earlier = lease.refusal(route, Ticket.FIRST);
    if (earlier != null) {
      oldErrors.put(lease, earlier);
    }
    if (unconfirmed.needsProbe()) {
      unleased.add(new Leases.Need(lease, route, unconfirmed.claim()));
    }
    boolean replays = read != null && read.goesToEnd();
    if ((replays || !unconfirmed.needsProbe())
        && !lease.policy.isKnown(replays, startNanos, callStart)) {
      unknownPolicies.add(lease.policy);
    }
    // Even if it needs nothing but a thread that may block.
    confirmations.add(DONE);
  }

  private void pass(Lease lease, Outcome.Answered answered) {
    Reply reply = answered.reply();
    if (reply.hasBatches()) {
      Slice taken = limits.take(reply.slices().get(0));
      if (taken == null) {
        return;
      }
      answers.put(lease, reply.with(reply.watermarks(), List.of(taken)));
    } else {
      answers.put(lease, reply);
    }
    lease.prefetch.drop(answered.held());
  }

  private CompletableFuture<List<Reply>> download(int maxWaitMs) {
    return transport
        .downloader
        .send(fetch, misses, maxWaitMs)
        .thenApply(
            replies -> {
              for (int i = 0; i < replies.size(); i++) {
                answers.put(misses.get(i).lease, replies.get(i));
              }
              return replies();
            });
  }

  /** Completes when a download ends, or if it is another connection's, when it is overdue. */
  private CompletableFuture<?> endOf(Download download) {
    Leases owner = download.lease.owner;
    if (owner == transport.leases) {
      return download.ended;
    }
    long usual = Math.max(owner.usualDownloadNanos(), transport.leases.usualDownloadNanos());
    return owner
        .stallWatch
        .await(download.ended, usual, MAX_JOIN_NANOS)
        .thenAccept(
            ended -> {
              if (!ended) {
                download.lease.downloads.abandon(download);
                cache.longPolls.abandon(download);
              }
            });
  }

  private CompletableFuture<List<Reply>> again(CompletableFuture<?> after) {
    return after.thenComposeAsync(
        done -> new FetchRound(transport, transport.rules, wait, callStart, round + 1).run(),
        cache.environment::read);
  }

  private List<Reply> replies() {
    List<Reply> replies = new ArrayList<>(leases.size());
    long now = cache.environment.nanoTime();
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
}
