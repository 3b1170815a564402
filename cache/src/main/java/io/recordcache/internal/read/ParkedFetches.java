package io.recordcache.internal.read;

import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Fetches that a broker still holds after their call has returned with another broker's records. A
 * caller that follows a busy and an idle partition would otherwise leave one behind with every
 * call, faster than they expire, and each takes a connection. The fetch cache prevents that only
 * where it can share a long poll, which is not at a follower replica or for a topic that bypasses
 * it. Thread-safe.
 */
final class ParkedFetches {
  /** What decides when a broker lets go of a fetch, apart from its wait. */
  private record Key(int broker, List<Fetch.Part> parts, int minBytes) {}

  private final Environment environment;
  private final Map<Key, CompletableFuture<?>> parked = new ConcurrentHashMap<>();

  ParkedFetches(Environment environment) {
    this.environment = environment;
  }

  /**
   * Sends a fetch. If the same one is parked, it first waits for that, or until its own wait is
   * over.
   *
   * @param returned completes when the call no longer waits for the replies
   */
  CompletableFuture<List<Reply>> send(
      Fetch fetch, Supplier<CompletableFuture<List<Reply>>> sender, CompletableFuture<?> returned) {
    Key key = new Key(fetch.broker(), fetch.parts(), fetch.minBytes());
    CompletableFuture<?> earlier = parked.get(key);
    if (earlier == null || !fetch.mayWait()) {
      return parkAfter(returned, key, sender.get());
    }
    CompletableFuture<?> waited = new CompletableFuture<>();
    Future<?> timer =
        environment.schedule(
            TimeUnit.MILLISECONDS.toNanos(fetch.maxWaitMs()), () -> waited.complete(null));
    return CompletableFuture.anyOf(earlier, waited, returned)
        .handle((first, failure) -> timer.cancel(false))
        .thenComposeAsync(
            due ->
                returned.isDone()
                    ? new CompletableFuture<>()
                    : parkAfter(returned, key, sender.get()),
            environment::read);
  }

  private <T> CompletableFuture<T> parkAfter(
      CompletableFuture<?> returned, Key key, CompletableFuture<T> replies) {
    CompletableFuture<?> unused =
        returned
            .thenRun(() -> parked.put(key, replies))
            .thenCompose(done -> replies)
            .handle((all, failure) -> parked.remove(key, replies));
    return replies;
  }
}
