package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.errors.ApiException;
import org.jspecify.annotations.Nullable;

/** One fetch of the cache, for a door that may stop waiting for it. Thread-safe. */
public final class FetchCall {
  private final CachingTransport transport;
  private final Fetch fetch;
  private final Runnable onWait;

  /** For each part, the read that it is for; null for a lookup. */
  private final List<@Nullable Replay> reads = new ArrayList<>();

  /** How often it may still wait for a compaction check without that counting as a round. */
  private int checksLeft;

  private volatile @Nullable CompletableFuture<?> sleep;
  private volatile boolean abandoned;

  FetchCall(
      CachingTransport transport,
      Fetch fetch,
      Function<Fetch.Part, @Nullable Replay> readOf,
      Runnable onWait) {
    fetch.parts().forEach(part -> reads.add(readOf.apply(part)));
    checksLeft = 8 * reads.size();
    this.transport = transport;
    this.fetch = fetch;
    this.onWait = onWait;
  }

  /** As {@link CachingTransport#fetch}. Call only one of the two ways to run it, once. */
  public CompletableFuture<List<Reply>> run() {
    return run(fetch, transport.rules, null);
  }

  /** As {@link CachingTransport#fetchWithoutBlocking}. */
  public CompletableFuture<List<Reply>> runWithoutBlocking() {
    return run(fetch, new ServingRules(transport.cache, false), null);
  }

  /** A shared poll ends at the first record, so the reader's {@code min_bytes} is kept here. */
  private CompletableFuture<List<Reply>> run(
      Fetch step, ServingRules rules, @Nullable Gathered earlier) {
    EndWait wait = new EndWait(this, transport, step);
    CompletableFuture<List<Reply>> answer =
        new FetchRound(transport, rules, wait, wait.start, 0)
            .run()
            .thenApply(replies -> giveToReads(step, replies));
    if (fetch.minBytes() <= 1) {
      return answer;
    }
    return answer.thenCompose(
        replies -> {
          if (earlier == null
              && !wait.leftMinBytes()
              && !(transport.holdsLastHits && Gathered.reachTheEnds(fetch, replies))) {
            return CompletableFuture.completedFuture(replies);
          }
          Gathered gathered = earlier == null ? new Gathered(fetch) : earlier;
          Fetch rest = gathered.add(replies, abandoned ? 0 : wait.msUntilDeadline());
          return rest == null
              ? CompletableFuture.completedFuture(gathered.replies())
              : CompletableFuture.completedFuture(rest)
                  .thenComposeAsync(
                      next -> run(next, transport.rules, gathered),
                      transport.cache.environment::read);
        });
  }

  /**
   * Lets each read note what it is given, and puts the error in the place of what it may not be.
   */
  private List<Reply> giveToReads(Fetch step, List<Reply> replies) {
    List<Reply> given = replies;
    for (int i = 0; i < replies.size(); i++) {
      Replay read = reads.get(i);
      long offset = step.parts().get(i).offset();
      for (Slice batches : read == null ? List.<Slice>of() : replies.get(i).slices()) {
        ApiException error = LeasedOrigin.give(Objects.requireNonNull(read), batches, offset);
        if (error != null) {
          given = new ArrayList<>(given);
          given.set(i, Reply.failed(error));
          break;
        }
        offset = batches.to();
      }
    }
    return given;
  }

  @Nullable Replay read(int part) {
    return reads.get(part);
  }

  boolean mayWaitForAnotherCheck() {
    return --checksLeft >= 0;
  }

  /** Whether it has nothing to do until a record is written. */
  public boolean isWaiting() {
    CompletableFuture<?> now = sleep;
    return now != null && !now.isDone();
  }

  /** Makes it wait no longer, and carry no more polls. What it has sent still ends in the cache. */
  public void abandon() {
    abandoned = true;
    CompletableFuture<?> now = sleep;
    if (now != null) {
      now.complete(null);
    }
  }

  boolean isAbandoned() {
    return abandoned;
  }

  void sleepUntil(CompletableFuture<?> woken) {
    sleep = woken;
    if (abandoned) {
      woken.complete(null);
    } else {
      onWait.run();
    }
  }
}
