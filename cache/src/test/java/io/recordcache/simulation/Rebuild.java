package io.recordcache.simulation;

import static io.recordcache.simulation.Batch.NONE;
import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.simulation.Batch.Entry;
import io.recordcache.simulation.Cluster.Pass;
import io.recordcache.simulation.Oracle.Call;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What one reader has been given of a partition, judged as the state that it ends with: it must not
 * hold a value whose tombstone it did not get, and must not fail because of a cleaner.
 */
final class Rebuild {
  /** A record by its batch's serial, or with {@link Batch#NONE} the lack of one. */
  private record Got(long serial, long at) {}

  private final World world;
  private final Plan plan;
  private final Cluster cluster;
  private final Call call;
  private final Map<Long, Got> got = new TreeMap<>();
  private final Set<Integer> asked = new HashSet<>();
  private long lastAsked;

  Rebuild(World world, Connection by, int partition) {
    this(world, world.oracle.begin(by, partition));
  }

  Rebuild(World world, Call call) {
    this.world = world;
    plan = world.plan;
    cluster = world.cluster;
    this.call = call;
  }

  boolean isEmpty() {
    return got.isEmpty();
  }

  /**
   * Whether a fetch goes on with this read. Until its first record, that is one for the same
   * offset.
   */
  boolean goesOnAt(long offset) {
    return !got.isEmpty() || offset == lastAsked;
  }

  void asks(int broker, long offset) {
    lastAsked = offset;
    asked.add(broker);
  }

  void got(long offset, long serial) {
    got.put(offset, new Got(serial, world.timeline.now()));
  }

  /** Judges the state of a reader that has come to the log's end. */
  void checkState() {
    if (cluster.passes.isEmpty()) {
      return;
    }
    Log log = cluster.current(call.partition()).log();
    Map<String, Entry> held = new HashMap<>();
    Map<String, Entry> latest = new HashMap<>();
    for (long offset = 0; offset < log.end(); offset++) {
      Batch batch = log.writtenAt(offset);
      Entry entry = log.entryAt(offset);
      if (!batch.isMarker() && entry.key() != null) {
        if (got.containsKey(offset) && got.get(offset).serial == batch.id.serial()) {
          held.put(entry.key(), entry);
        }
        if (offset < log.watermarks().lastStable() && !log.isAborted(batch)) {
          latest.put(entry.key(), entry);
        }
      }
    }
    for (Entry value : held.values()) {
      Entry tombstone = latest.getOrDefault(value.key(), value);
      Got instead = got.get(tombstone.offset());
      if (value.value() != null
          && tombstone.value() == null
          && tombstone.offset() > value.offset()
          && instead != null
          && instead.serial == NONE
          && !mayMiss(log, value, tombstone)) {
        throw world.oracle.wrong(call, "is left with " + value + " and without " + tombstone);
      }
    }
  }

  private boolean mayMiss(Log log, Entry value, Entry tombstone) {
    long at = Math.max(got.get(value.offset()).at, got.get(tombstone.offset()).at);
    long retentionMs = retentionMs(log.writtenAt(tombstone.offset()), at);
    // A tombstone that never expired was missed in another log, and each answer has been judged.
    return retentionMs == NONE
        || wasSlow(at, retentionMs)
        || replicaChanged()
        || wasSentByAFollower(value.offset())
        || wasSentByAFollower(tombstone.offset());
  }

  /** A client with a rack is served both the leader's batches and its follower's. */
  private boolean wasSentByAFollower(long offset) {
    return world.oracle.anyDownload(
        call,
        Long.MIN_VALUE,
        each ->
            call.by().hasRack
                && each.broker() != each.source().route.leader()
                && each.from() <= offset
                && offset < each.to());
  }

  /**
   * Where the cache was not told how long tombstones last, {@code maxStaleness} comes off the time.
   */
  private boolean wasSlow(long at, long retentionMs) {
    long unseen = wasTold(retentionMs) ? 0 : Math.max(plan.maxStalenessNanos, tenthOfShownNanos());
    return at - call.began() + unseen + (world.timeline.setBackMs() + 1) * MS
        > retentionMs * MS * 9 / 10;
  }

  /**
   * Whether each reading that the reader may have been admitted on showed no longer a time than
   * this.
   */
  private boolean wasTold(long retentionMs) {
    long firstAt = got.values().stream().mapToLong(Got::at).min().orElse(call.began());
    return Cluster.mayReadSettings(call.by().principal)
        && Stream.of(call.began(), firstAt)
            .flatMap(at -> world.oracle.lastShown(at).stream())
            .allMatch(policy -> policy.deleteRetentionMs() <= retentionMs);
  }

  /** The least time that was given to a batch's tombstones and had run out by then, if any. */
  private long retentionMs(Batch written, long at) {
    return cluster.passes.stream()
        .filter(pass -> pass.at() + (pass.deleteRetentionMs() - 1) * MS <= at)
        .filter(pass -> stamped(pass, written))
        .mapToLong(Pass::deleteRetentionMs)
        .min()
        .orElse(NONE);
  }

  /** If the setting was lowered unseen, a tenth of what was last shown may have been spent. */
  private long tenthOfShownNanos() {
    return world
        .oracle
        .lastShown(call.began())
        .filter(policy -> policy.kind() == CleanupPolicy.Kind.COMPACTED)
        .map(policy -> Math.min(plan.compactedMaxAgeMs, policy.deleteRetentionMs() / 10) * MS)
        .orElse(0L);
  }

  private static boolean stamped(Pass pass, Batch written) {
    List<Batch> kept = pass.log().kept();
    int index = Log.indexOf(kept, written.base);
    return index < kept.size()
        && kept.get(index).id.equals(written.id)
        && kept.get(index).deleteHorizonMs == pass.atMs() + pass.deleteRetentionMs();
  }

  private boolean replicaChanged() {
    return asked.size() > 1
        || cluster.versions(call.partition()).stream()
                .filter(version -> version.until > call.began() - plan.maxStalenessNanos)
                .map(version -> version.route)
                .distinct()
                .count()
            > 1;
  }

  /** Whether a leader has lacked what an earlier one had, since shortly before the read began. */
  boolean wasTruncated() {
    List<Cluster.Version> versions = cluster.versions(call.partition());
    for (int i = 1; i < versions.size(); i++) {
      Cluster.Version old = versions.get(i - 1);
      if (!versions.get(i).log.sharesWith(old.log, old.log.end())) {
        return true;
      }
    }
    return false;
  }

  /**
   * Judges the error that says that tombstones may have been missed. It is allowed only if the
   * cache could not know, when the read began, that the topic was compacted.
   */
  void checkFailure() {
    boolean settingsShowedIt =
        Cluster.mayReadSettings(call.by().principal)
            && cluster.settingsSince(call.began() - world.oracle.settingsLastNanos()).stream()
                .allMatch(Cluster.Settings::compacted);
    if (cluster.passes.isEmpty() || settingsShowedIt || world.oracle.servedAGapBefore(call)) {
      throw world.oracle.wrong(call, "failed because of a cleaner");
    }
  }
}
