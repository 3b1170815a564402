package io.recordcache.internal.fetch;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** What all partitions and connections share about one incarnation of a topic. */
final class CachedTopic {
  /** Whether its batches go to the storage. Other topics are still read under a lease. */
  final boolean stored;

  final boolean declaredAppendOnly;
  final AtomicBoolean predecessorsForgotten = new AtomicBoolean();
  final AtomicBoolean ageLimitLogged = new AtomicBoolean();

  /** When it was last seen to be compacted; what was fetched by then outlives no policy change. */
  final AtomicLong compactedAtMs = new AtomicLong();

  final AtomicInteger partitionCount = new AtomicInteger();

  CachedTopic(String name, FetchSettings settings) {
    stored = settings.cachedTopics().test(name);
    declaredAppendOnly = settings.appendOnlyTopics().test(name);
  }
}
