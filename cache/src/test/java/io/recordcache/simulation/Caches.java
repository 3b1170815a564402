package io.recordcache.simulation;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.RecordStorage;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Fetch caches for the simulation, and fetches by a caller that says nothing of its reads. */
final class Caches {
  private Caches() {}

  static FetchCache open(RecordStorage storage, FetchSettings settings, Environment environment) {
    MemoryAccount account = new MemoryAccount();
    return new FetchCache(
        storage, settings, environment, account, new Decoder(1 << 20, 1, account));
  }

  /** A consumer's fetch: its replays are told apart by their offsets. */
  static CompletableFuture<List<Reply>> fetch(CachingConnection connection, Fetch fetch) {
    return connection.fetch(fetch, connection::replayByOffset);
  }
}
