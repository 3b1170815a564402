package io.recordcache.internal.table;

import io.recordcache.internal.read.Logs;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.Comparator;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * An index that held all of the log at some moment. The keys go on changing, but only by what was
 * written later.
 *
 * @param logs for each partition, the log that its entries are of
 * @param refresh the brokers were asked after this began
 * @param stalest of the logs whose leaders could not be reached, the one that has gone unconfirmed
 *     for longest
 */
record ConfirmedIndex(
    KeyIndex keys, List<Log> logs, IndexState.Refresh refresh, @Nullable Log stalest) {

  ConfirmedIndex(KeyIndex keys, List<Log> logs, IndexState.Refresh refresh) {
    this(
        keys,
        logs,
        refresh,
        logs.stream()
            .filter(log -> log.staleSinceMs >= 0)
            .min(Comparator.comparingLong(Log::staleSinceMs))
            .orElse(null));
  }

  /**
   * One leader's log of one partition.
   *
   * @param staleSinceMs if the leader could not be reached, when it last confirmed the index's part
   *     of it; otherwise -1
   */
  record Log(TopicPartition partition, PartitionKey key, int leaderEpoch, long staleSinceMs) {
    /** Whether it was stale, and may still be served so. */
    boolean isStillStale(Logs logs) {
      return staleSinceMs >= 0 && logs.isStale(partition, staleSinceMs);
    }

    /** Whether what the cache has read of the partition until now came from this log. */
    boolean isBeingRead(TableContext context) {
      if (context.offline() || isStillStale(context.logs())) {
        return true;
      }
      Route route = context.logs().lastRoute(partition);
      return route != null && isAt(route);
    }

    boolean isAt(Route route) {
      return route.leaderEpoch() == leaderEpoch && route.key().equals(key);
    }
  }
}
