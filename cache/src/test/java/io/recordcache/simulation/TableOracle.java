package io.recordcache.simulation;

import io.recordcache.simulation.Batch.Entry;
import io.recordcache.simulation.Cluster.Version;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Judges a table's answers by what was written, whatever the cleaner has left of it. Each partition
 * counts as read up to some offset of a log that a leader has served since a given time, and at
 * least as far as had been acknowledged then. The answer must be the newest of the records that are
 * then their partitions' latest for the key.
 */
final class TableOracle {
  /**
   * What a partition may have as its latest for a key.
   *
   * @param live whether it may be answered
   * @param hides whether it may make the key absent: a tombstone, or below the log's start
   * @param gone whether a table that read the log then would not have come upon it
   */
  private record Latest(long offset, long serial, boolean live, boolean hides, boolean gone) {
    static final Latest NONE = new Latest(-1, -1, false, true, true);
  }

  private final World world;
  private final Connection connection;

  TableOracle(World world, Connection connection) {
    this.world = world;
    this.connection = connection;
  }

  /** Checks a key's record, or with null that it has none. */
  void check(String key, ConsumerRecord<byte[], byte[]> answer, long since) {
    if (!world.cluster.mayRead(connection.principal, since)) {
      throw world.timeline.fail("The table answered without READ");
    }
    List<Set<Latest>> partitions = candidates(key, since);
    boolean right =
        answer == null
            ? mayWin(partitions, (partition, latest) -> latest.hides)
            : mayWin(
                partitions,
                (partition, latest) ->
                    latest.live
                        && answer.partition() == partition
                        && answer.offset() == latest.offset
                        && answer.timestamp() == latest.serial);
    if (!right) {
      throw world.timeline.fail(
          "The table has %s for %s, but since %s the partitions' latest were %s"
              .formatted(answer, key, Timeline.time(since), partitions));
    }
  }

  /** Checks a count of live keys against the keys that must be live, and those that may be. */
  void checkSize(long size, long since) {
    int least = 0;
    int most = 0;
    for (String key : world.operator.keys()) {
      List<Set<Latest>> partitions = candidates(key, since);
      least += mayWin(partitions, (partition, latest) -> latest.hides) ? 0 : 1;
      most += mayWin(partitions, (partition, latest) -> latest.live) ? 1 : 0;
    }
    if (size < least || size > most) {
      throw world.timeline.fail(
          "The table counts %d keys, and not %d to %d".formatted(size, least, most));
    }
  }

  private List<Set<Latest>> candidates(String key, long since) {
    return IntStream.range(0, world.plan.partitions)
        .mapToObj(partition -> candidates(partition, key, since))
        .toList();
  }

  private static boolean mayWin(List<Set<Latest>> partitions, BiPredicate<Integer, Latest> test) {
    for (int partition = 0; partition < partitions.size(); partition++) {
      for (Latest latest : partitions.get(partition)) {
        if (test.test(partition, latest)
            && partitions.stream().allMatch(other -> mayYield(other, latest))) {
          return true;
        }
      }
    }
    return false;
  }

  private static boolean mayYield(Set<Latest> partition, Latest winner) {
    return partition.stream().anyMatch(other -> other.gone || other.serial <= winner.serial);
  }

  private Set<Latest> candidates(int partition, String key, long since) {
    boolean committed = connection.readCommitted;
    List<Version> versions =
        world.cluster.versions(partition).stream().filter(each -> each.until > since).toList();
    long least =
        versions.stream().mapToLong(each -> each.log.acknowledged().end(committed)).min().orElse(0);
    Set<Latest> candidates = new LinkedHashSet<>();
    for (Version version : versions) {
      Log log = version.log;
      long offset = log.acknowledged().end(committed);
      do {
        Latest latest = latestBelow(partition, log, offset, key);
        candidates.add(latest);
        offset = latest.offset;
      } while (offset >= least
          || (offset >= 0
              && (wasErasedAsAborted(partition, log, offset)
                  || leftNoTime(partition, log, offset))));
    }
    return candidates;
  }

  /** Whether the cleaner erased a record because it was aborted, which read_uncommitted can see. */
  private boolean wasErasedAsAborted(int partition, Log log, long offset) {
    Batch batch = log.writtenAt(offset);
    return erasers(partition, batch, offset).anyMatch(other -> other.isAborted(batch));
  }

  /**
   * Whether a tombstone was erased with a {@code delete.retention.ms} of zero that the table could
   * not know, just after lower offsets were downloaded. No build can keep within that time.
   */
  private boolean leftNoTime(int partition, Log log, long offset) {
    if (log.entryAt(offset).value() != null
        || (Cluster.mayReadSettings(connection.principal) && world.plan.cached)) {
      return false;
    }
    Batch batch = log.writtenAt(offset);
    return world.cluster.passes.stream()
        .filter(pass -> pass.partition() == partition && pass.deleteRetentionMs() == 0)
        .filter(pass -> pass.log().writtenAt(offset) == batch && !pass.log().keeps(offset))
        .anyMatch(
            pass ->
                world.oracle.allDownloads().stream()
                    .filter(got -> got.source().route.key().partition() == partition)
                    .filter(got -> got.to() <= offset && got.sent() < pass.at())
                    .anyMatch(got -> pass.at() - got.sent() < world.plan.longestNanos()));
  }

  /** The logs from which the cleaner had erased a record. Each replica has a cleaner of its own. */
  private Stream<Log> erasers(int partition, Batch batch, long offset) {
    return world.cluster.passes.stream()
        .filter(pass -> pass.partition() == partition)
        .map(Cluster.Pass::log)
        .filter(log -> offset < log.cleanedUpTo())
        .filter(log -> log.writtenAt(offset) == batch && !log.keeps(offset));
  }

  private Latest latestBelow(int partition, Log log, long end, String key) {
    for (long offset = end - 1; offset >= 0; offset--) {
      Batch batch = log.writtenAt(offset);
      Entry entry = log.entryAt(offset);
      if (key.equals(entry.key()) && !(connection.readCommitted && log.isAborted(batch))) {
        boolean inLog = offset >= log.watermarks().logStart();
        boolean live = inLog && entry.value() != null;
        boolean gone = !inLog || erasers(partition, batch, offset).findAny().isPresent();
        return new Latest(offset, batch.id.serial(), live, !live, gone);
      }
    }
    return Latest.NONE;
  }
}
