package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.log.Fetched;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.stored.TopicCleaning;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.storage.StorageStats;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether compaction stands in the way of serving stored batches. It sends nothing and
 * reads no storage. One serves a whole cache. Thread-safe.
 */
public final class CompactionRules {
  /** How long a download may wait for its reader, and count as new whatever the limits. */
  public static final long DOWNLOAD_GRACE_MS = 1000;

  /**
   * Where {@code delete.retention.ms} is not known, batches are as good as new for this at most.
   */
  private static final long MAX_UNWATCHED_SAFE_AGE_MS = 5000;

  private static final long WATCH_SLACK_MS = 100;

  /** Each search may take a quarter of the memory account. */
  private static final int MAX_SEARCHES = 2;

  /** The time of batches whose age is not known, because the clock has been set back. */
  private static final long LONG_AGO = 0;

  /** What the rules make of some batches. */
  public sealed interface Ruling {}

  /** A ruling that needs no details. */
  public enum Plain implements Ruling {
    SERVE,
    /** The topic's settings must be read first. */
    READ_SETTINGS,
    /** Only a new download will do. */
    DOWNLOAD
  }

  /** A check must come first. */
  public record NeedsCheck(CheckRequest request) implements Ruling {}

  private final Catalog catalog;
  private final Environment environment;
  private final Decoder decoder;
  private final Supplier<Stamp> stamps;
  private final Permits searches;
  private final FetchSettings settings;
  private final MemoryAccount account;

  public CompactionRules(
      Catalog catalog,
      FetchSettings settings,
      Environment environment,
      MemoryAccount account,
      Decoder decoder,
      Supplier<Stamp> stamps) {
    this.catalog = catalog;
    this.settings = settings;
    this.environment = environment;
    this.account = account;
    this.decoder = decoder;
    this.stamps = stamps;
    searches = new Permits(MAX_SEARCHES, environment);
  }

  Catalog catalog() {
    return catalog;
  }

  Environment environment() {
    return environment;
  }

  Decoder decoder() {
    return decoder;
  }

  Supplier<Stamp> stamps() {
    return stamps;
  }

  Permits searches() {
    return searches;
  }

  /** When a stored offset was last known to be in the log: at its download, or at a check since. */
  static long trueAsOfMs(
      @Nullable LastCheck last, long offset, long fetchedAtMs, int replica, long nowMs) {
    long own = fetchedAtMs > nowMs ? LONG_AGO : fetchedAtMs;
    return last != null && last.checkedAtMs() <= nowMs && last.covers(offset, fetchedAtMs, replica)
        ? Math.max(own, last.checkedAtMs())
        : own;
  }

  /**
   * The same for a replay, to which only the replicas that it reads from count. Another, such as an
   * earlier leader, may have kept a value whose tombstone these have erased long ago.
   */
  private static long trueAsOfMs(
      Replay replay, @Nullable LastCheck last, long offset, Provenance batches, long nowMs) {
    long fetchedAtMs = batches.fetchedAtMs();
    long own = fetchedAtMs <= nowMs && replay.readsFrom(batches.replica()) ? fetchedAtMs : LONG_AGO;
    boolean checked =
        last != null
            && replay.readsFrom(last.replica())
            && last.checkedAtMs() <= nowMs
            && last.covers(offset, fetchedAtMs, batches.replica());
    return last != null && checked ? Math.max(own, last.checkedAtMs()) : own;
  }

  /** How much earlier than a replay a download may have been sent, for the replay to share it. */
  private long replayGraceMs(@Nullable CleanupPolicy policy) {
    long maxStalenessMs = TimeUnit.NANOSECONDS.toMillis(settings.maxStalenessNanos());
    return policy == null
        ? maxStalenessMs
        : Math.min(maxStalenessMs, policy.deleteRetentionMs() / 10);
  }

  /** A download's {@link Fetched#readSinceMs}: a read excuses gaps only while tombstones last. */
  public static long readSinceMs(CachedPartition partition, long sinceMs, long nowMs) {
    TopicCleaning.Watch watch = partition.cleaning().watch();
    long retentionMs = watch == null ? Long.MAX_VALUE : watch.policy().deleteRetentionMs();
    return Math.min(nowMs, Math.max(sinceMs, nowMs - retentionMs / 10 * 9));
  }

  /**
   * Rules on stored batches from an offset on.
   *
   * @param highWatermark see {@link Fetched}
   * @param downloaded whether they come straight from a download
   * @param replay null for a lookup or a bounded range
   */
  public Ruling rule(
      PartitionChecks checks,
      TopicPolicies.Topic topic,
      Provenance batches,
      long highWatermark,
      long offset,
      boolean downloaded,
      @Nullable Replay replay,
      long nowNanos,
      Ticket callStart) {
    TopicCleaning cleaning = checks.partition().cleaning();
    long fetchedAtMs = batches.fetchedAtMs();
    if (replay != null && replay.refuses(batches)) {
      return Plain.DOWNLOAD;
    }
    CleanupPolicy policy = topic.known(nowNanos, settings.policyNanos(), callStart);
    if (replay == null && policy != null && !cleaning.mayBeCompacted(policy, fetchedAtMs)) {
      return Plain.SERVE;
    }
    long nowMs = environment.currentTimeMillis();
    LastCheck last = checks.partition().lastCheck(batches.generation());
    long trueAsOfMs =
        replay != null && (policy == null || cleaning.mayBeCompacted(policy, fetchedAtMs))
            ? trueAsOfMs(replay, last, offset, batches, nowMs)
            : trueAsOfMs(last, offset, fetchedAtMs, batches.replica(), nowMs);
    long graceMs = downloaded ? DOWNLOAD_GRACE_MS : 0;
    boolean justChecked =
        last != null && trueAsOfMs == last.checkedAtMs() && checks.wasAskedAfter(callStart);
    boolean tooOld =
        !justChecked && nowMs - trueAsOfMs >= Math.max(graceMs, settings.compactedMaxAgeMs());
    boolean beforeReplay =
        replay != null
            && !justChecked
            && trueAsOfMs < replay.start().wallMs() - Math.min(graceMs, replayGraceMs(policy));
    if (!tooOld && !beforeReplay) {
      if (replay != null) {
        replay.countFrom(trueAsOfMs);
      }
      return Plain.SERVE;
    }
    policy = beforeReplay ? topic.known(nowNanos, settings.replayPolicyNanos(), callStart) : policy;
    if (policy == null) {
      return Plain.READ_SETTINGS;
    }
    boolean compacted = cleaning.mayBeCompacted(policy, trueAsOfMs);
    if (!(compacted && tooOld)
        && (replay == null
            || !beforeReplay
            || (!compacted
                && isWatched(checks, policy, batches, offset, trueAsOfMs)
                && replay.acceptUnchecked(offset))
            || replay.isAdmitted(
                checks.admission, batches.generation(), offset, trueAsOfMs, compacted, policy))) {
      return Plain.SERVE;
    }
    Replay.Rejection rejection =
        replay == null
            ? checks.rejectionForLookups(nowMs, settings.compactedMaxAgeMs())
            : replay.rejection;
    if (downloaded
        || (compacted && settings.compactedMaxAgeMs() == 0)
        || checks.isOverdue(replay != null)
        || (rejection != null && rejection.covers(batches.generation(), offset, fetchedAtMs))) {
      return Plain.DOWNLOAD;
    }
    CheckRequest.Kind kind =
        !compacted
            ? CheckRequest.Kind.UNWATCHED
            : tooOld ? CheckRequest.Kind.TOO_OLD : CheckRequest.Kind.BEFORE_REPLAY;
    return new NeedsCheck(
        new CheckRequest(
            kind,
            batches.generation(),
            offset,
            fetchedAtMs,
            batches.replica(),
            highWatermark,
            trueAsOfMs,
            policy,
            safeAgeMs(cleaning, policy, trueAsOfMs),
            replay));
  }

  /**
   * Whether the settings have been watched since the batches were true, or since a check last
   * looked for signs of compaction.
   */
  private boolean isWatched(
      PartitionChecks checks,
      CleanupPolicy policy,
      Provenance batches,
      long offset,
      long trueAsOfMs) {
    Admission last = checks.admission;
    boolean looked =
        last != null && last.generation() == batches.generation() && last.from() <= offset;
    return isWatchedSince(
        checks.partition().cleaning(),
        policy,
        last != null && looked ? Math.max(trueAsOfMs, last.asked().wallMs()) : trueAsOfMs);
  }

  /** A download may be sent just ahead of the first request for the settings. */
  private static boolean isWatchedSince(TopicCleaning cleaning, CleanupPolicy policy, long atMs) {
    TopicCleaning.Watch watch = cleaning.watch();
    return watch != null
        && watch.policy().equals(policy)
        && atMs >= watch.sinceMs() - WATCH_SLACK_MS;
  }

  /** A tenth of the tombstones' life may be spent before a replay starts, if that life is known. */
  private long safeAgeMs(TopicCleaning cleaning, CleanupPolicy policy, long trueAsOfMs) {
    long unwatchedMs =
        Math.min(
            TimeUnit.NANOSECONDS.toMillis(settings.maxStalenessNanos()), MAX_UNWATCHED_SAFE_AGE_MS);
    boolean known =
        policy.kind() == CleanupPolicy.Kind.COMPACTED
            && isWatchedSince(cleaning, policy, trueAsOfMs);
    return Math.min(caughtUpMaxAgeMs(policy), known ? Long.MAX_VALUE : unwatchedMs);
  }

  /** How old batches may be for a replay, if the cache has all that was written after them. */
  long caughtUpMaxAgeMs(CleanupPolicy policy) {
    return Math.min(settings.compactedMaxAgeMs(), policy.deleteRetentionMs() / 10);
  }

  /**
   * The check that would keep lookups from having to wait for one, if the last is seven eighths
   * spent; otherwise null. Call it for batches that have just been served.
   */
  public @Nullable CheckRequest ahead(
      PartitionChecks checks, TopicPolicies.Topic topic, Provenance batches, long offset) {
    LastCheck last = checks.partition().lastCheck(batches.generation());
    if (last == null) {
      return null;
    }
    long ageMs = environment.currentTimeMillis() - last.checkedAtMs();
    if (ageMs < settings.compactedMaxAgeMs() / 8 * 7
        || ageMs >= settings.compactedMaxAgeMs()
        || checks.isRunning()
        || !last.covers(offset, batches.fetchedAtMs(), batches.replica())
        || checks.triedAheadOf == last.checkedAtMs()) {
      return null;
    }
    checks.triedAheadOf = last.checkedAtMs();
    CleanupPolicy policy =
        topic.known(environment.nanoTime(), settings.policyNanos(), Ticket.NO_CALL);
    return policy == null
            || !checks.partition().cleaning().mayBeCompacted(policy, last.checkedAtMs())
        ? null
        : new CheckRequest(
            CheckRequest.Kind.TOO_OLD,
            batches.generation(),
            offset,
            batches.fetchedAtMs(),
            batches.replica(),
            last.highWatermark(),
            last.checkedAtMs(),
            policy,
            0,
            null);
  }

  /** What one partition may download for a check without pushing the topic out of the storage. */
  long storageShareBytes(Route route) {
    StorageStats stats = catalog.storageStats();
    return stats == null || stats.maxBytes() <= 0
        ? Long.MAX_VALUE
        : stats.maxBytes() / (2L * Math.max(1, route.partitionCount()));
  }

  KeyOffsets newKeyOffsets() {
    return new KeyOffsets(account.newReservation(), account.limitBytes() / 4);
  }
}
