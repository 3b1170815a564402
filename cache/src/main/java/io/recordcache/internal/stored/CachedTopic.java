package io.recordcache.internal.stored;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What all partitions and connections share about one incarnation of a topic. */
public final class CachedTopic {
  private final boolean stored;
  private final TopicCleaning cleaning;
  private final String name;
  private final Counters all;
  private final AtomicBoolean confirmed = new AtomicBoolean();
  private final AtomicInteger partitionCount = new AtomicInteger();
  private volatile boolean retired;
  private volatile @Nullable TopicCounters counters;

  CachedTopic(String name, FetchSettings settings, Counters all) {
    this.name = name;
    this.all = all;
    stored = settings.cachedTopics().test(name);
    cleaning = new TopicCleaning(settings, settings.appendOnlyTopics().test(name));
  }

  /** Whether its batches go to the storage. Other topics are still read under a lease. */
  public boolean isStored() {
    return stored;
  }

  /** Made when first needed: only so many topics get their own, and a purge opens any number. */
  public TopicCounters counters() {
    TopicCounters known = counters;
    if (known == null) {
      known = all.of(name);
      counters = known;
    }
    return known;
  }

  public TopicCleaning cleaning() {
    return cleaning;
  }

  /** Notes that a leader has accepted its topic id. Returns true only the first time. */
  boolean isFirstConfirmation() {
    return !confirmed.getAndSet(true);
  }

  /** Whether it has been deleted or recreated, so that its state is no longer worth keeping. */
  boolean isRetired() {
    return retired;
  }

  void retire() {
    retired = true;
  }

  /** The most partitions that it has been seen with, or 0. */
  int partitionCount() {
    return partitionCount.get();
  }

  void sawPartitionCount(int count) {
    partitionCount.accumulateAndGet(count, Math::max);
  }
}
