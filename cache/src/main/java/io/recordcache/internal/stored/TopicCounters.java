package io.recordcache.internal.stored;

import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** Counts one topic's reads, which add up to its cache's totals. Thread-safe. */
public final class TopicCounters {
  private final Counters all;
  private final String topic;
  private final LongAdder servedBytes;
  private final LongAdder downloadedBytes;
  private final Map<Enum<?>, LongAdder> byReason = new ConcurrentHashMap<>();

  TopicCounters(Counters all, String topic) {
    this.all = all;
    this.topic = topic;
    servedBytes = all.newCount(TopicCount.Kind.SERVED_BYTES, topic, null);
    downloadedBytes = all.newCount(TopicCount.Kind.DOWNLOADED_BYTES, topic, null);
  }

  public void hit(int bytes) {
    all.hit();
    servedBytes.add(bytes);
  }

  /** Counts record bytes that a broker has sent, whatever becomes of them. */
  public void downloaded(long bytes) {
    downloadedBytes.add(bytes);
  }

  public void miss(MissReason reason) {
    count(TopicCount.Kind.MISSES, reason).increment();
  }

  /** Counts a download that passes the cache by. The reason is one of a few constants. */
  public void bypass(Enum<?> reason) {
    count(TopicCount.Kind.BYPASSES, reason).increment();
  }

  /** The count for a reason, which exists from now on. */
  public LongAdder count(TopicCount.Kind kind, Enum<?> reason) {
    return byReason.computeIfAbsent(
        reason, first -> all.newCount(kind, topic, first.name().toLowerCase(Locale.ROOT)));
  }
}
