package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.Downloader;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.fetch.longpoll.LogEndWait;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Ticket;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * One try at answering a fetch. It runs a {@link FetchLookup} and then does the first that applies:
 *
 * <ol>
 *   <li>waits for memory, if the first hit is a batch that is larger than the fetch, and tries
 *       again;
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
  private final FetchLookup found;

  /** Whether the storage hung for so long that another round has taken this one's place. */
  private boolean replaced;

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
    found = new FetchLookup(call, wait, callStart, round < MAX_ROUNDS, mayBlock);
  }

  /** Runs it on a worker, and again on another if a storage that hangs keeps that one. */
  CompletableFuture<List<Reply>> runOnWorker() {
    CompletableFuture<CompletableFuture<List<Reply>>> begun = new CompletableFuture<>();
    context
        .environment()
        .read(
            () -> {
              CompletableFuture<List<Reply>> replies = DONE.thenCompose(done -> run());
              if (!replaced) {
                begun.complete(replies);
              }
            },
            () -> {
              if (found.end()) {
                found.sendRegistered();
                begun.complete(again(DONE));
              }
            });
    return begun.thenCompose(replies -> replies);
  }

  CompletableFuture<List<Reply>> run() {
    if (!mayBlock
        && fetch.parts().stream()
            .anyMatch(part -> connection.leases().find(part.route().key()) == null)) {
      return again(DONE);
    }
    found.openLeases();
    Map<Lease, Reply> polled = found.hasEnded() ? null : wait.takeAnswers();
    List<Download> doubted = polled == null ? found.planOutOfRange() : List.of();
    if (polled == null && doubted.isEmpty()) {
      found.lookUpAll();
    }
    if (!found.end()) {
      replaced = true;
      found.sendRegistered();
      return new CompletableFuture<>();
    }
    if (polled != null) {
      polled.forEach(found::answer);
      return answer();
    }
    if (!doubted.isEmpty()) {
      downloader.prefetch(fetch, doubted);
      return again(allOf(doubted.stream().map(Download::ended).toList()));
    }
    return next();
  }

  private CompletableFuture<List<Reply>> next() {
    CompletableFuture<?> memory = found.memory();
    List<Download> registered = found.registered();
    if (memory != null) {
      found.sendRegistered();
      return again(memory);
    }
    if (found.hasAnswers()) {
      found.passOldErrors();
      downloader.prefetch(fetch, missesAnd(wait.inBackground(found.ends())));
      return answer();
    }
    if (!found.confirmations().isEmpty()) {
      found.sendRegistered();
      return again(allOf(found.confirmations()));
    }
    if (!found.checks().isEmpty()) {
      return awaitChecks();
    }
    if (!registered.isEmpty()) {
      // A follower may lag behind the known end, and then only its own wait prevents a spin.
      boolean leads = registered.get(0).route().leader() == fetch.broker();
      return download(missesAnd(wait.inBackground(found.ends())), leads ? 0 : wait.leftMs());
    }
    if (!found.pending().isEmpty()) {
      return again(anyOf(found.pending().keySet().stream().map(this::endOf).toList()));
    }
    if (!found.misses().isEmpty() || found.ends().isEmpty()) {
      return download(missesAnd(found.ends()), wait.leftMs());
    }
    return wait.await(found.ends()).thenCompose(this::after);
  }

  private List<Download> missesAnd(List<Download> ends) {
    List<Download> all = new ArrayList<>(found.misses());
    all.addAll(ends);
    return all;
  }

  /** Goes on as soon as any partition may have moved, or answers when the caller's wait is over. */
  private CompletableFuture<List<Reply>> awaitChecks() {
    downloader.prefetch(fetch, missesAnd(wait.inBackground(found.ends())));
    int leftMs = wait.msUntilDeadline();
    if (fetch.mayWait() && leftMs == 0) {
      return answer();
    }
    List<CompletableFuture<?>> events = new ArrayList<>(found.checks());
    found.registered().forEach(download -> events.add(download.ended()));
    found.pending().keySet().forEach(download -> events.add(endOf(download)));
    CompletableFuture<Object> first = anyOf(events);
    if (fetch.mayWait()) {
      Future<?> timer =
          context
              .environment()
              .schedule(TimeUnit.MILLISECONDS.toNanos(leftMs), () -> first.complete(true));
      CompletableFuture<?> unused = first.whenComplete((result, failure) -> timer.cancel(false));
    }
    return first.thenCompose(
        settled -> {
          boolean moved = !Boolean.FALSE.equals(settled) && call.mayWaitForAnotherCheck();
          return new FetchRound(call, wait, callStart, moved ? round : round + 1, true)
              .runOnWorker();
        });
  }

  private CompletableFuture<List<Reply>> after(LogEndWait.Event event) {
    Map<Lease, Reply> polled = wait.takeAnswers();
    if (polled != null) {
      polled.forEach(found::answer);
    }
    if (polled != null || event == LogEndWait.Event.OVER) {
      found.ends().forEach(found::passRefusal);
      return answer();
    }
    if (event == LogEndWait.Event.LEARNT) {
      return again(DONE);
    }
    // Every reader that shares a poll gets here with every record, and a hand-off would delay it.
    FetchRound next = new FetchRound(call, wait, context.callStart(), 0, true);
    return context.catalog().storageMayBlock() ? next.runOnWorker() : next.run();
  }

  private CompletableFuture<List<Reply>> download(List<Download> downloads, int maxWaitMs) {
    return downloader
        .send(fetch, downloads, maxWaitMs)
        .thenCompose(
            replies -> {
              for (int i = 0; i < replies.size(); i++) {
                found.answer(downloads.get(i).lease(), replies.get(i));
              }
              return answer();
            });
  }

  /** Completes when a download ends, or if it is another connection's, when it is overdue. */
  private CompletableFuture<?> endOf(Download download) {
    Wanted wanted = Objects.requireNonNull(found.pending().get(download));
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
    return after.thenCompose(
        done -> new FetchRound(call, wait, callStart, round + 1, true).runOnWorker());
  }

  private CompletableFuture<List<Reply>> answer() {
    return CompletableFuture.completedFuture(found.replies());
  }

  private static CompletableFuture<?> allOf(Collection<? extends CompletableFuture<?>> events) {
    return CompletableFuture.allOf(events.toArray(CompletableFuture<?>[]::new));
  }

  private static CompletableFuture<Object> anyOf(
      Collection<? extends CompletableFuture<?>> events) {
    return CompletableFuture.anyOf(events.toArray(CompletableFuture<?>[]::new));
  }
}
