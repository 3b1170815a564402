package io.recordcache.internal.metrics;

import io.recordcache.CacheStats;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * One figure of {@link CacheStats}, as monitoring systems are told of it.
 *
 * @param attribute its name in JMX
 * @param meter its name in Micrometer, where exporters append the unit
 */
public record Statistic(
    String attribute,
    String meter,
    Kind kind,
    ToLongFunction<CacheStats> value,
    String description) {

  /** Whether a figure only grows, and its unit. */
  public enum Kind {
    EVENT_COUNTER,
    BYTE_COUNTER,
    BYTE_GAUGE
  }

  public static final List<Statistic> ALL =
      List.of(
          new Statistic(
              "Hits",
              "recordcache.hits",
              Kind.EVENT_COUNTER,
              CacheStats::hits,
              "Reads of one partition answered without a download of their own"),
          new Statistic(
              "Misses",
              "recordcache.misses",
              Kind.EVENT_COUNTER,
              CacheStats::misses,
              "Reads of one partition that downloaded batches"),
          new Statistic(
              "BytesFromCache",
              "recordcache.served",
              Kind.BYTE_COUNTER,
              CacheStats::bytesFromCache,
              "Bytes of batches that hits returned"),
          new Statistic(
              "BytesFromBrokers",
              "recordcache.downloaded",
              Kind.BYTE_COUNTER,
              CacheStats::bytesFromBrokers,
              "Record bytes that brokers sent"),
          new Statistic(
              "Inserts",
              "recordcache.inserts",
              Kind.EVENT_COUNTER,
              CacheStats::inserts,
              "Runs of batches that the storage accepted"),
          new Statistic(
              "Evictions",
              "recordcache.evictions",
              Kind.EVENT_COUNTER,
              CacheStats::evictions,
              "Times that the storage dropped data to make room"),
          new Statistic(
              "Invalidations",
              "recordcache.invalidations",
              Kind.EVENT_COUNTER,
              CacheStats::invalidations,
              "Partitions forgotten"),
          new Statistic(
              "Bypasses",
              "recordcache.bypasses",
              Kind.EVENT_COUNTER,
              CacheStats::bypasses,
              "Downloads that could not be cached"),
          new Statistic(
              "Errors",
              "recordcache.errors",
              Kind.EVENT_COUNTER,
              CacheStats::errors,
              "Storage faults, and corrupt batches from brokers"),
          new Statistic(
              "SizeInBytes",
              "recordcache.size",
              Kind.BYTE_GAUGE,
              CacheStats::sizeInBytes,
              "What the storage takes, overhead included"),
          new Statistic(
              "MaxBytes",
              "recordcache.limit",
              Kind.BYTE_GAUGE,
              CacheStats::maxBytes,
              "The limit on the storage's size"));
}
