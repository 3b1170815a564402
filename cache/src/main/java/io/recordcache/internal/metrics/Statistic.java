package io.recordcache.internal.metrics;

import io.recordcache.CacheStats;
import io.recordcache.TableStatus;
import java.time.Duration;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * One figure of a cache or a table, as monitoring systems are told of it.
 *
 * @param attribute its name in JMX
 * @param meter its name in Micrometer, where exporters append the unit
 */
public record Statistic<S>(
    String attribute, String meter, Kind kind, ToLongFunction<S> value, String description) {

  /** Whether a figure only grows, and its unit. */
  public enum Kind {
    EVENT_COUNTER,
    BYTE_COUNTER,
    BYTE_GAUGE,
    GAUGE,
    MILLISECOND_GAUGE
  }

  public static final List<Statistic<CacheStats>> OF_CACHE =
      List.of(
          new Statistic<>(
              "Hits",
              "recordcache.hits",
              Kind.EVENT_COUNTER,
              CacheStats::hits,
              "Reads of one partition answered without a download of their own"),
          new Statistic<>(
              "Misses",
              "recordcache.misses",
              Kind.EVENT_COUNTER,
              CacheStats::misses,
              "Reads of one partition that downloaded batches"),
          new Statistic<>(
              "BytesFromCache",
              "recordcache.served",
              Kind.BYTE_COUNTER,
              CacheStats::bytesFromCache,
              "Bytes of batches that hits returned"),
          new Statistic<>(
              "BytesFromBrokers",
              "recordcache.downloaded",
              Kind.BYTE_COUNTER,
              CacheStats::bytesFromBrokers,
              "Record bytes that brokers sent"),
          new Statistic<>(
              "Inserts",
              "recordcache.inserts",
              Kind.EVENT_COUNTER,
              CacheStats::inserts,
              "Runs of batches that the storage accepted"),
          new Statistic<>(
              "Evictions",
              "recordcache.evictions",
              Kind.EVENT_COUNTER,
              CacheStats::evictions,
              "Times that the storage dropped data to make room"),
          new Statistic<>(
              "Invalidations",
              "recordcache.invalidations",
              Kind.EVENT_COUNTER,
              CacheStats::invalidations,
              "Partitions forgotten"),
          new Statistic<>(
              "Bypasses",
              "recordcache.bypasses",
              Kind.EVENT_COUNTER,
              CacheStats::bypasses,
              "Downloads that could not be cached"),
          new Statistic<>(
              "Errors",
              "recordcache.errors",
              Kind.EVENT_COUNTER,
              CacheStats::errors,
              "Storage faults, and corrupt batches from brokers"),
          new Statistic<>(
              "SizeInBytes",
              "recordcache.size",
              Kind.BYTE_GAUGE,
              CacheStats::sizeInBytes,
              "What the storage takes, overhead included"),
          new Statistic<>(
              "MaxBytes",
              "recordcache.limit",
              Kind.BYTE_GAUGE,
              CacheStats::maxBytes,
              "The limit on the storage's size"));

  public static final List<Statistic<TableStatus>> OF_TABLE =
      List.of(
          new Statistic<>(
              "State",
              "recordcache.table.state",
              Kind.GAUGE,
              status ->
                  switch (status.state()) {
                    case LOADING -> 0;
                    case CURRENT -> 1;
                    case STALE -> 2;
                    case FAILED -> 3;
                  },
              "0 loading, 1 current, 2 stale, 3 failed"),
          new Statistic<>(
              "ConfirmationAgeMs",
              "recordcache.table.confirmation.age",
              Kind.MILLISECOND_GAUGE,
              status -> status.confirmationAge().map(Duration::toMillis).orElse(-1L),
              "Time since the index last held all that the brokers had; negative without one"),
          new Statistic<>(
              "Lag",
              "recordcache.table.lag",
              Kind.GAUGE,
              TableStatus::lag,
              "Offsets that the index has yet to read"),
          new Statistic<>(
              "Size", "recordcache.table.keys", Kind.GAUGE, TableStatus::size, "Live keys"),
          new Statistic<>(
              "IndexBytes",
              "recordcache.table.index",
              Kind.BYTE_GAUGE,
              TableStatus::indexBytes,
              "The heap that the index takes"),
          new Statistic<>(
              "KeysInSeveralPartitions",
              "recordcache.table.keys.in.several.partitions",
              Kind.GAUGE,
              TableStatus::keysInSeveralPartitions,
              "Keys seen in more than one partition"));
}
