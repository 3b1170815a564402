package io.recordcache.storage.internal;

import io.recordcache.storage.RecordStorage;
import java.util.Set;

/** A storage that notices when its disk stops answering, and then fails calls at once. */
public interface TimeLimited extends RecordStorage {
  /** The storage itself if it never blocks or has a time limit already, or else with one. */
  static RecordStorage of(RecordStorage storage) {
    return storage instanceof TimeLimited || !storage.mayBlock()
        ? storage
        : new TimeLimitedStorage(storage, CallWatch.LIMIT);
  }

  /**
   * Makes a thread that a hung disk never keeps past the time limit. Another thread does its loads,
   * which makes them slower, so this is for threads that hold locks or that others depend on.
   */
  static Thread newThread(Runnable task) {
    return new TimeLimitedStorage.LimitedThread(task);
  }

  /** As {@link #hungThreads()}, for any storage. */
  static Set<Thread> hungThreads(RecordStorage storage) {
    return storage instanceof TimeLimited limited ? limited.hungThreads() : Set.of();
  }

  /** The threads whose calls have passed the time limit and not returned. Never blocks. */
  Set<Thread> hungThreads();
}
