package io.recordcache.internal.stored;

import io.recordcache.internal.transport.CleanupPolicy;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What all partitions and connections share about one incarnation of a topic. */
public final class CachedTopic {
  /** Whether its batches go to the storage. Other topics are still read under a lease. */
  public final boolean stored;

  public final boolean declaredAppendOnly;
  final AtomicBoolean predecessorsForgotten = new AtomicBoolean();

  /** Whether it has been deleted or recreated, so that its state is no longer worth keeping. */
  volatile boolean retired;

  /**
   * When it was last seen to be compacted. Batches fetched by then keep their age limit even if the
   * policy changes, since compaction may have erased their records already.
   */
  public final AtomicLong compactedAtMs = new AtomicLong();

  /** The last answer that any connection got. It only goes into the notes, for tools to show. */
  public final AtomicReference<@Nullable CleanupPolicy> lastPolicy = new AtomicReference<>();

  final AtomicInteger partitionCount = new AtomicInteger();

  CachedTopic(String name, FetchSettings settings) {
    stored = settings.cachedTopics().test(name);
    declaredAppendOnly = settings.appendOnlyTopics().test(name);
  }
}
