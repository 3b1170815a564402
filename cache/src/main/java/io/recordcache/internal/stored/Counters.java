package io.recordcache.internal.stored;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a fetch cache counts; {@code CacheStats} says what each means. Thread-safe. */
public final class Counters {
  /** The name under which the topics past the first {@link #MAX_TOPICS} are counted together. */
  public static final String OTHER_TOPICS = "other";

  static final int MAX_TOPICS = 200;

  private final LongAdder hits = new LongAdder();
  private final LongAdder inserts = new LongAdder();
  private final LongAdder invalidations = new LongAdder();
  private final LongAdder errors = new LongAdder();

  private final Map<String, TopicCounters> byTopic = new ConcurrentHashMap<>();

  /** Added to under this object's lock, which also guards the watchers. */
  private final List<TopicCount> counts = new CopyOnWriteArrayList<>();

  private final List<Consumer<TopicCount>> watchers = new ArrayList<>();

  /** Every kind of count exists from the start, so that a rate of it can be charted. */
  public Counters() {
    of(OTHER_TOPICS).count(TopicCount.Kind.MISSES, MissReason.NEVER_STORED);
  }

  /** The counters for a topic that a broker has named. Never pass a name that only a client has. */
  public TopicCounters of(String topic) {
    TopicCounters known = byTopic.get(topic);
    return known != null ? known : add(topic);
  }

  private synchronized TopicCounters add(String topic) {
    String name = byTopic.size() > MAX_TOPICS && !byTopic.containsKey(topic) ? OTHER_TOPICS : topic;
    return byTopic.computeIfAbsent(name, first -> new TopicCounters(this, first));
  }

  synchronized LongAdder newCount(TopicCount.Kind kind, String topic, @Nullable String reason) {
    TopicCount count = new TopicCount(kind, topic, reason, new LongAdder());
    counts.add(count);
    watchers.forEach(watcher -> watcher.accept(count));
    return count.value();
  }

  /**
   * Shows a watcher every count by topic: those that exist, and each new one on the thread that
   * needs it. The watcher must neither block nor throw.
   *
   * @return what ends the watching
   */
  public synchronized Runnable watch(Consumer<TopicCount> watcher) {
    counts.forEach(watcher);
    watchers.add(watcher);
    return () -> unwatch(watcher);
  }

  private synchronized void unwatch(Consumer<TopicCount> watcher) {
    watchers.remove(watcher);
  }

  void hit() {
    hits.increment();
  }

  public void insert() {
    inserts.increment();
  }

  public void invalidation() {
    invalidations.increment();
  }

  public void error() {
    errors.increment();
  }

  public long hits() {
    return hits.sum();
  }

  public long misses() {
    return sum(TopicCount.Kind.MISSES);
  }

  public long bytesFromCache() {
    return sum(TopicCount.Kind.SERVED_BYTES);
  }

  public long bytesFromBrokers() {
    return sum(TopicCount.Kind.DOWNLOADED_BYTES);
  }

  public long inserts() {
    return inserts.sum();
  }

  public long invalidations() {
    return invalidations.sum();
  }

  public long bypasses() {
    return sum(TopicCount.Kind.BYPASSES);
  }

  public long errors() {
    return errors.sum();
  }

  private long sum(TopicCount.Kind kind) {
    return counts.stream()
        .filter(count -> count.kind() == kind)
        .mapToLong(count -> count.value().sum())
        .sum();
  }
}
