package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.stored.TopicCount;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts what goes past the cache and logs each reason once for a kind of client. Thread-safe. */
public final class Bypasses {
  private static final Logger LOG = LoggerFactory.getLogger(Bypasses.class);

  /** Clients name their own kind, so past this many lines the rest is only counted. */
  private static final int MAX_LINES = 256;

  private record Line(Bypass why, String clientKind) {}

  private final Counters counters;

  private final Set<Line> logged = ConcurrentHashMap.newKeySet();

  Bypasses(Counters counters) {
    this.counters = counters;
    counters.of(Counters.OTHER_TOPICS).count(TopicCount.Kind.BYPASSES, Bypass.NOT_LISTED);
  }

  /**
   * Notes batches that a reader gets without their being stored.
   *
   * @param partition null if it is not known
   * @param clientKind as {@link io.recordcache.internal.transport.Transport#clientKind}
   */
  public void count(Bypass why, @Nullable TopicPartition partition, int broker, String clientKind) {
    counters.of(partition == null ? Counters.OTHER_TOPICS : partition.topic()).bypass(why);
    logOnce(why, partition, broker, clientKind);
  }

  void logOnce(Bypass why, @Nullable TopicPartition partition, int broker, String clientKind) {
    if (logged.size() < MAX_LINES && logged.add(new Line(why, clientKind))) {
      String line =
          "Batches of {} from broker {} bypass the cache{}: {}. Further bypasses for this reason are only counted.";
      Object subject = partition == null ? "some topic" : partition;
      String client = clientKind.isEmpty() ? "" : " for " + clientKind;
      if (why.warns()) {
        LOG.warn(line, subject, broker, client, why.reason());
      } else {
        LOG.info(line, subject, broker, client, why.reason());
      }
    }
  }
}
