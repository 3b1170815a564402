package io.recordcache.internal.stored;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** What all partitions and connections share about one incarnation of a topic. */
public final class CachedTopic {
  /** Whether its batches go to the storage. Other topics are still read under a lease. */
  public final boolean stored;

  public final TopicCleaning cleaning;
  final AtomicBoolean predecessorsForgotten = new AtomicBoolean();

  /** Whether it has been deleted or recreated, so that its state is no longer worth keeping. */
  volatile boolean retired;

  final AtomicInteger partitionCount = new AtomicInteger();

  CachedTopic(String name, FetchSettings settings) {
    stored = settings.cachedTopics().test(name);
    cleaning = new TopicCleaning(settings, settings.appendOnlyTopics().test(name));
  }
}
