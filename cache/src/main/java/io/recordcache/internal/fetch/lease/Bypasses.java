package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.transport.Route;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts what goes past the cache, and logs each reason once. Thread-safe. */
public final class Bypasses {
  /** The name by which users turn these lines up or down. */
  private static final Logger LOG =
      LoggerFactory.getLogger("io.recordcache.internal.fetch.FetchCache");

  private final Counters counters;
  private final Set<Bypass> logged = ConcurrentHashMap.newKeySet();

  Bypasses(Counters counters) {
    this.counters = counters;
  }

  /** Notes batches that a reader gets without their being stored. */
  public void count(Bypass why, Route route, int broker) {
    counters.bypass();
    logOnce(why, route, broker);
  }

  void logOnce(Bypass why, Route route, int broker) {
    if (logged.add(why)) {
      String line =
          "Batches of {} from broker {} bypass the cache: {}. Further bypasses for this reason are only counted.";
      if (why.warns()) {
        LOG.warn(line, route.topicPartition(), broker, why.reason());
      } else {
        LOG.info(line, route.topicPartition(), broker, why.reason());
      }
    }
  }
}
