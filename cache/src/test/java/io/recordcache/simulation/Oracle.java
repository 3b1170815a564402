package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;
import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.simulation.Cluster.Version;
import io.recordcache.simulation.Plan.Policy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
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

  record Download(Connection by, long sent, Version source, long from, long to) {}

  /** A call on one partition, and when it began. */
  record Call(Connection by, int partition, long began, long invalidated) {}

  private final Plan plan;
  private final Timeline timeline;
  private final Cluster cluster;
  private final List<Download> downloads = new ArrayList<>();
  private final long[] invalidated;
  private final long[] durablyInvalidated;
  private long offsetsJudged;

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
    Arrays.setAll(invalidated, partition -> durablyInvalidated[partition]);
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
            oldestDownload(call),
            got ->
                got.from <= offset
                    && offset < got.to
                    && got.source.log.writtenAt(offset) == batch
                    && got.source.log.keeps(offset) == (serial != NONE));
  }

  private long oldestDownload(Call call) {
    long limitMs = plan.maxAgeMs;
    long believedNanos = Math.max(plan.maxStalenessNanos, plan.compactedMaxAgeMs * MS);
    if (!Cluster.mayReadSettings(call.by.principal)
        || cluster.compactedSince() < call.began - believedNanos
        || plan.policy == Policy.COMPACTED) {
      limitMs = ageLimitMs(call.by);
    }
    if (limitMs == Long.MAX_VALUE) {
      return call.invalidated;
    }
    long ageMs = Math.max(limitMs, DOWNLOAD_GRACE_MS) + timeline.setBackMs() + 1;
    return Math.max(call.invalidated, call.began - ageMs * MS);
  }

  /** How long batches live for a connection that knows all that it may of the topic's settings. */
  long ageLimitMs(Connection connection) {
    if (plan.policy == Policy.DECLARED_APPEND_ONLY || !plan.cached) {
      return plan.maxAgeMs;
    }
    long limitMs = Math.min(plan.maxAgeMs, plan.compactedMaxAgeMs);
    if (!Cluster.mayReadSettings(connection.principal)) {
      return limitMs;
    }
    return cluster.compactedSince() == Cluster.NEVER
        ? plan.maxAgeMs
        : Math.min(limitMs, plan.deleteRetentionMs / 2);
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

  private boolean anyDownload(Call call, long since, Predicate<Download> test) {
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
