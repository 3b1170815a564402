package io.recordcache.internal.table;

import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import org.apache.kafka.common.TopicPartition;

/**
 * An index that held all of the log at some moment. The keys go on changing, but only by what was
 * written later.
 *
 * @param logs for each partition, the log that its entries are of
 * @param refresh the brokers were asked after this began
 */
record ConfirmedIndex(KeyIndex keys, List<Log> logs, IndexState.Refresh refresh) {
  /** One leader's log of one partition. */
  record Log(TopicPartition partition, PartitionKey key, int leaderEpoch) {
    /** Whether what the cache has read of the partition until now came from this log. */
    boolean isBeingRead(TableContext context) {
      if (context.offline()) {
        return true;
      }
      Route route = context.logs().lastRoute(partition);
      return route != null && route.leaderEpoch() == leaderEpoch && route.key().equals(key);
    }
  }
}
