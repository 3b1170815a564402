package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;
import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.simulation.Cluster.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Judges answers by what the brokers held and sent, knowing nothing of the cache's insides. A
 * record, or the lack of one inside the log, is right if both of these hold:
 *
 * <ul>
 *   <li>At most {@code maxStaleness} before the call, the principal could read, and a leader had
 *       the offset in range with that write and that verdict.
 *   <li>A broker sent just that, after the last invalidation and within the age limit. So a record
 *       that the cleaner has erased since may still be served, but not for longer.
 * </ul>
 *
 * <p>That an offset is outside the log must have been true during the call itself.
 */
final class Oracle {
  /** How long a download may wait for its reader, however short the age limit. */
  private static final long DOWNLOAD_GRACE_MS = 1000;

  record Download(
      Connection by,
      long sent,
      int broker,
      Version source,
      long from,
      long to,
      boolean mayBeASentinel) {}

  /** A call on one partition, and when it began. */
  record Call(Connection by, int partition, long began, long invalidated) {}

  /** An answer about the topic's settings, and when it arrived. */
  record Told(long at, CleanupPolicy policy) {}

  final List<Told> told = new ArrayList<>();
  private final Plan plan;
  private final Timeline timeline;
  private final Cluster cluster;
  private final List<Download> downloads = new ArrayList<>();
  private final long[] invalidated;
  private final long[] durablyInvalidated;
  private long offsetsJudged;
  private long openedAt;
  private long firstGapServedAt = Cluster.NEVER;

  Oracle(Plan plan, Timeline timeline, Cluster cluster) {
    this.plan = plan;
    this.timeline = timeline;
    this.cluster = cluster;
    invalidated = new long[plan.partitions];
    durablyInvalidated = new long[plan.partitions];
  }

  Call begin(Connection by, int partition) {
    return new Call(by, partition, timeline.tick(), invalidated[partition]);
  }

  void downloaded(Download download) {
    downloads.add(download);
  }

  int downloads() {
    return downloads.size();
  }

  List<Download> allDownloads() {
    return List.copyOf(downloads);
  }

  long offsetsJudged() {
    return offsetsJudged;
  }

  /** An invalidation that threw binds this cache, but not the next on the same storage. */
  void invalidated(int partition, long began, boolean durably) {
    invalidated[partition] = began;
    if (durably) {
      durablyInvalidated[partition] = began;
    }
  }

  void reopened() {
    openedAt = timeline.now();
    firstGapServedAt = Cluster.NEVER;
    Arrays.setAll(invalidated, partition -> durablyInvalidated[partition]);
  }

  /** What one principal is shown serves all. */
  private boolean wasShownSettings() {
    return told.stream()
        .anyMatch(
            each -> each.at > openedAt && each.policy.kind() != CleanupPolicy.Kind.UNREADABLE);
  }

  void checkServed(Call call, Served served) {
    if (served.serials.isEmpty()) {
      throw wrong(call, "got batches that lead nowhere from offset " + served.from);
    }
    for (int i = 0; i < served.serials.size(); i++) {
      checkOffset(call, served.from + i, served.serials.get(i));
    }
  }

  /** Checks a record by its batch's serial, or with {@link Batch#NONE} that there is none. */
  void checkOffset(Call call, long offset, long serial) {
    if (!cluster.mayRead(call.by.principal, call.began - plan.maxStalenessNanos)) {
      throw wrong(call, "was answered at offset " + offset + " without READ");
    }
    if (!isRight(call, offset, serial)) {
      throw wrong(call, "got " + (serial == NONE ? "nothing" : "#" + serial) + " at " + offset);
    }
    if (serial == NONE && firstGapServedAt == Cluster.NEVER && isPlainInEveryLog(call, offset)) {
      firstGapServedAt = timeline.now();
    }
  }

  private boolean isPlainInEveryLog(Call call, long offset) {
    return !anyLeader(
        call.partition,
        Long.MIN_VALUE,
        log -> offset < log.end() && log.writtenAt(offset).id.kind() != Batch.Kind.PLAIN);
  }

  boolean isRight(Call call, long offset, long serial) {
    offsetsJudged++;
    Predicate<Log> agrees = log -> agrees(call, log, offset, serial);
    if (anyLeader(call.partition, call.began - plan.maxStalenessNanos, agrees)) {
      return true;
    }
    // What a lagging follower tells the call itself, it would tell a plain consumer too.
    return anyDownload(call, call.began, got -> got.by == call.by && agrees.test(got.source.log));
  }

  private boolean agrees(Call call, Log log, long offset, long serial) {
    if (!log.watermarks().contains(offset, call.by.readCommitted)) {
      return false;
    }
    Batch batch = log.writtenAt(offset);
    if (batch.isMarker() || (call.by.readCommitted && log.isAborted(batch))) {
      return serial == NONE;
    }
    return (serial == NONE || serial == batch.id.serial())
        && anyDownload(
            call,
            Math.max(call.invalidated, before(call, plan.maxAgeMs)),
            got ->
                got.from <= offset
                    && offset < got.to
                    && got.source.log.writtenAt(offset) == batch
                    && got.source.log.keeps(offset) == (serial != NONE)
                    && (serial == NONE || mayOutliveErasure(call, got, offset)));
  }

  /** Whether a downloaded record is still in the log, or has not been gone for long. */
  private boolean mayOutliveErasure(Call call, Download got, long offset) {
    Batch batch = got.source.log.writtenAt(offset);
    long since = before(call, Math.max(plan.compactedMaxAgeMs, plan.maxStalenessNanos / MS));
    return got.sent >= since
        || anyLeader(
            call.partition,
            since,
            log -> log.writtenAt(offset) == batch && log.keepsUntilPassEnds(offset))
        || isTombstoneThatItsSenderKeeps(call, got, offset)
        || compactionWasUnseen(call, got, offset);
  }

  /**
   * Each replica gives a tombstone a delete horizon of its own, and the cache knows only the
   * sender's.
   */
  private boolean isTombstoneThatItsSenderKeeps(Call call, Download got, long offset) {
    Log sender = cluster.current(call.partition).logOn(got.broker);
    return got.source.log.entryAt(offset).value() == null
        && sender.writtenAt(offset) == got.source.log.writtenAt(offset)
        && sender.keepsUntilPassEnds(offset);
  }

  /**
   * Whether nothing that the cache was sent after a download and before a call showed that the
   * topic was compacted. Settings that cannot be read count as compacted, unless it is declared
   * append-only.
   */
  private boolean compactionWasUnseen(Call call, Download got, long offset) {
    Batch batch = got.source.log.writtenAt(offset);
    long erasedAt =
        cluster.versions(call.partition).stream()
            .filter(each -> each.log.writtenAt(offset) == batch && each.log.keeps(offset))
            .mapToLong(each -> each.until)
            .max()
            .orElse(0);
    // A check that long after the topic was last seen compacted ends the checking.
    long since =
        Math.max(
            Math.max(got.sent, erasedAt - plan.compactedMaxAgeMs * MS),
            Math.max(openedAt, cluster.createdAt()));
    return (plan.declaredAppendOnly || wasShownSettings())
        && told.stream()
            .noneMatch(
                each ->
                    each.at > since
                        && each.at < call.began
                        && (!plan.declaredAppendOnly || call.began - each.at < plan.idleNanos)
                        && each.policy.kind() == CleanupPolicy.Kind.COMPACTED);
  }

  /**
   * The earliest moment that the cache's wall clock may take for less than an age before a call.
   */
  private long before(Call call, long ageMs) {
    return ageMs == Long.MAX_VALUE
        ? Long.MIN_VALUE
        : call.began - (Math.max(ageMs, DOWNLOAD_GRACE_MS) + timeline.setBackMs() + 1) * MS;
  }

  /**
   * The settings as this opening of the cache was last shown them, if that was shortly before a
   * time.
   */
  Optional<CleanupPolicy> lastShown(long before) {
    long since = Math.max(openedAt, before - settingsLastNanos());
    return told.stream()
        .filter(each -> since < each.at && each.at < before)
        .map(Told::policy)
        .filter(policy -> policy.kind() != CleanupPolicy.Kind.UNREADABLE)
        .reduce((earlier, later) -> later);
  }

  /** How long the cache may go by one reading of the settings when it admits a reader. */
  long settingsLastNanos() {
    return 2 * Math.max(plan.maxStalenessNanos, 1000 * MS);
  }

  /**
   * Whether this opening of the cache had shown a client the cleaner's work, and must remember it.
   */
  boolean servedAGapBefore(Call call) {
    boolean mayForget =
        plan.idleNanos < timeline.now() - firstGapServedAt || !cluster.isFirstIncarnation();
    return firstGapServedAt < call.began && !mayForget;
  }

  /** Checks that an offset lay below the log start or past all that had been acknowledged. */
  void checkOutside(Call call, long offset) {
    if (!wasOutside(call, offset)) {
      throw wrong(call, "was told that offset " + offset + " is outside the log");
    }
  }

  boolean wasOutside(Call call, long offset) {
    return anyLeader(
        call.partition,
        call.began,
        log -> !log.acknowledged().contains(offset, call.by.readCommitted));
  }

  /** Checks that bounds are no older than the call, and that a leader had them. */
  void checkBounds(Call call, Watermarks watermarks) {
    boolean committed = call.by.readCommitted;
    long end = watermarks.end(committed);
    if (!anyLeader(
            call.partition, call.began, log -> log.watermarks().logStart() == watermarks.logStart())
        || !anyLeader(
            call.partition, call.began, log -> log.acknowledged().end(committed) == end)) {
      throw wrong(call, "got " + watermarks);
    }
  }

  /** Checks that some log had both of two records, unless it had deleted the lower. */
  void checkOneLog(Call call, long low, long lowSerial, long high, long highSerial) {
    Predicate<Log> hasBoth =
        log ->
            wrote(log, high, highSerial)
                && (low < log.watermarks().logStart() || wrote(log, low, lowSerial));
    if (!anyLeader(call.partition, Long.MIN_VALUE, hasBoth)) {
      throw wrong(call, "read #%d at %d and #%d at %d".formatted(lowSerial, low, highSerial, high));
    }
  }

  private static boolean wrote(Log log, long offset, long serial) {
    return offset < log.end() && log.writtenAt(offset).id.serial() == serial;
  }

  private boolean anyLeader(int partition, long since, Predicate<Log> test) {
    List<Version> versions = cluster.versions(partition);
    for (int i = versions.size() - 1; i >= 0; i--) {
      if (versions.get(i).until > since && test.test(versions.get(i).log)) {
        return true;
      }
    }
    return false;
  }

  boolean anyDownload(Call call, long since, Predicate<Download> test) {
    for (int i = downloads.size() - 1; i >= 0; i--) {
      Download got = downloads.get(i);
      if (got.sent >= since
          && got.source.route.key().partition() == call.partition
          && test.test(got)) {
        return true;
      }
    }
    return false;
  }

  AssertionError wrong(Call call, String what) {
    return timeline.fail(
        "%s, asking partition %d at %s, %s. The log is now %s"
            .formatted(
                call.by.name,
                call.partition,
                Timeline.time(call.began),
                what,
                cluster.current(call.partition).log()));
  }
}
