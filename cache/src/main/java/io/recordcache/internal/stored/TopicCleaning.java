package io.recordcache.internal.stored;

import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Stamp;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What is known of how one topic is cleaned. What one connection learns serves all. Thread-safe.
 */
public final class TopicCleaning {
  /** The value of {@link #compactedAtMs} once the log itself has shown the cleaner's work. */
  private static final long CLEANED = Long.MAX_VALUE;

  /**
   * A broker's last word on the topic's settings.
   *
   * @param sinceMs they have been read without a break, and have been the same, since then
   */
  public record Watch(CleanupPolicy policy, Stamp asked, long sinceMs) {}

  private final FetchSettings settings;
  private final boolean declaredAppendOnly;
  private final AtomicLong compactedAtMs = new AtomicLong();
  private volatile @Nullable Watch watch;

  TopicCleaning(FetchSettings settings, boolean declaredAppendOnly) {
    this.settings = settings;
    this.declaredAppendOnly = declaredAppendOnly;
  }

  /** The last answer of a broker that showed the settings, however old. */
  public @Nullable Watch watch() {
    return watch;
  }

  /** Takes in the settings that a broker has shown. */
  public synchronized void learn(CleanupPolicy policy, Stamp asked) {
    if (policy.kind() == CleanupPolicy.Kind.COMPACTED) {
      compactedAt(asked.wallMs());
    }
    Watch last = watch;
    if (last == null || asked.ticket().isAfter(last.asked.ticket())) {
      boolean unbroken =
          last != null
              && last.policy.equals(policy)
              && asked.nanos() - last.asked.nanos() < settings.watchBreakNanos();
      watch = new Watch(policy, asked, last != null && unbroken ? last.sinceMs : asked.wallMs());
    }
  }

  /** Notes a gap or a delete horizon. Those stay in the log, so no setting takes this back. */
  public void markCleaned() {
    compactedAt(CLEANED);
  }

  public boolean wasCleaned() {
    return compactedAtMs.get() == CLEANED;
  }

  void compactedAt(long atMs) {
    if (atMs > compactedAtMs.get()) {
      compactedAtMs.accumulateAndGet(atMs, Math::max);
    }
  }

  /**
   * Whether the cleaner may have erased a record that was in the log at some time. A pass that is
   * under way when compaction is switched off is given {@code compactedMaxAge} to end.
   *
   * @param policy the topic's present one, as far as the caller may read it
   */
  public boolean mayBeCompacted(CleanupPolicy policy, long trueAsOfMs) {
    long atMs = compactedAtMs.get();
    return !isAppendOnly(policy) || (atMs > 0 && trueAsOfMs - atMs <= settings.compactedMaxAgeMs());
  }

  private boolean isAppendOnly(CleanupPolicy policy) {
    return policy.kind() == CleanupPolicy.Kind.APPEND_ONLY
        || (declaredAppendOnly && policy.kind() == CleanupPolicy.Kind.UNREADABLE);
  }

  /**
   * For the stored notes: when the topic last was compacted or not known not to be, or 0 for never,
   * or {@code Long.MAX_VALUE} if the cleaner has been at work in it.
   */
  long compactedAtMs(long nowMs) {
    return Math.max(compactedAtMs.get(), watch == null && !declaredAppendOnly ? nowMs : 0);
  }
}
