package io.recordcache.internal.read;

import io.recordcache.internal.transport.Fetch;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Fetches that a broker still holds after their call has returned with another broker's records. A
 * caller that follows a busy and an idle partition would otherwise leave one behind with every
 * call, faster than they expire. Thread-safe.
 */
final class ParkedFetches {
  /** What decides when a broker lets go of a fetch, apart from its wait. */
  private record Key(int broker, List<Fetch.Part> parts, int minBytes) {
    Key(Fetch fetch) {
      this(fetch.broker(), fetch.parts(), fetch.minBytes());
    }
  }

  private final Map<Key, CompletableFuture<?>> ends = new ConcurrentHashMap<>();

  /** Notes a fetch that its call no longer waits for. */
  void leave(Fetch fetch, CompletableFuture<?> replies) {
    if (fetch.maxWaitMs() > 0 && !replies.isDone()) {
      Key key = new Key(fetch);
      CompletableFuture<?> end = replies.handle((all, failure) -> null);
      ends.put(key, end);
      CompletableFuture<?> unused = end.thenRun(() -> ends.remove(key, end));
    }
  }

  /** The end of a fetch that already waits for what this one would; null if there is none. */
  @Nullable CompletableFuture<?> endOfTwin(Fetch fetch) {
    CompletableFuture<?> end = fetch.maxWaitMs() > 0 ? ends.get(new Key(fetch)) : null;
    return end == null || end.isDone() ? null : end;
  }
}
