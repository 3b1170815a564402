package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.CachedTopic;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.stored.TopicCleaning;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.internal.transport.Transport;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads, over one connection, the cleanup settings of the topics that it uses. One request serves
 * them all, and none is sent while another connection keeps them known. Thread-safe.
 */
public final class TopicPolicies {
  /** One topic, as this connection knows it. */
  public final class Topic {
    private final String name;
    private final CachedTopic shared;

    /** When this connection last asked, and when it was last refused. */
    private volatile @Nullable Stamp asked;

    private volatile @Nullable Stamp refused;
    private volatile CompletableFuture<?> answered = CompletableFuture.completedFuture(null);

    private Topic(String name, CachedTopic shared) {
      this.name = name;
      this.shared = shared;
    }

    /** The policy, if it was read within a time or during a call; null if it must be asked for. */
    @Nullable CleanupPolicy known(long nowNanos, long withinNanos, Ticket callStart) {
      TopicCleaning.Watch watch = shared.cleaning().watch();
      if (watch != null && watch.asked().isFresh(nowNanos, withinNanos, callStart)) {
        return watch.policy();
      }
      return isRefused(nowNanos, callStart) ? CleanupPolicy.UNREADABLE : null;
    }

    /** Whether a lookup, or a replay, can be ruled on without asking first. */
    public boolean isKnown(boolean forReplay, long nowNanos, Ticket callStart) {
      return !shared.isStored()
          || known(
                  nowNanos,
                  forReplay ? settings.replayPolicyNanos() : settings.policyNanos(),
                  callStart)
              != null;
    }

    /** A broker logs each refusal, so it is not asked again for {@code compactedMaxAge}. */
    private boolean isRefused(long nowNanos, Ticket callStart) {
      Stamp last = refused;
      return last != null && last.isFresh(nowNanos, settings.policyNanos(), callStart);
    }

    /** Whether the watch needs this connection to ask now. */
    public boolean isDue(long nowNanos) {
      TopicCleaning.Watch watch = shared.cleaning().watch();
      Stamp own = asked;
      long everyNanos = settings.watchNanos();
      return shared.isStored()
          && (watch == null || nowNanos - watch.asked().nanos() >= everyNanos)
          && (own == null || nowNanos - own.nanos() >= everyNanos)
          && !isRefused(nowNanos, Ticket.NO_CALL);
    }

    private void learn(CleanupPolicy policy, Stamp sent) {
      if (policy.kind() == CleanupPolicy.Kind.UNREADABLE) {
        refused = sent;
      } else {
        shared.cleaning().learn(policy, sent);
      }
    }
  }

  private final Transport upstream;
  private final FetchSettings settings;
  private final Supplier<Stamp> stamps;

  /** The topics of which the connection has a lease. */
  private final Map<CachedTopic, Topic> topics = new ConcurrentHashMap<>();

  public TopicPolicies(Transport upstream, FetchSettings settings, Supplier<Stamp> stamps) {
    this.upstream = upstream;
    this.settings = settings;
    this.stamps = stamps;
  }

  public Topic of(CachedPartition partition) {
    return topics.computeIfAbsent(
        partition.topic(), shared -> new Topic(partition.key().topic(), shared));
  }

  public void retain(Set<CachedTopic> inUse) {
    topics.keySet().retainAll(inUse);
  }

  /** Asks about every topic that it may, so that all fall due together. Never blocks. */
  public void watch(int broker, long nowNanos) {
    // A failure makes a break, and then whoever needs the settings asks and is told why.
    CompletableFuture<?> unused =
        ask(
            broker,
            topics.values().stream()
                .filter(
                    topic -> topic.shared.isStored() && !topic.isRefused(nowNanos, Ticket.NO_CALL))
                .toList());
  }

  /** Asks about those of some topics that it is not asking about already. Never blocks. */
  public synchronized CompletableFuture<?> ask(int broker, Collection<Topic> wanted) {
    List<Topic> asking =
        wanted.stream().distinct().filter(topic -> topic.answered.isDone()).toList();
    if (!asking.isEmpty()) {
      Stamp sent = stamps.get();
      Set<String> names = asking.stream().map(topic -> topic.name).collect(Collectors.toSet());
      CompletableFuture<?> answered =
          upstream
              .cleanupPolicies(broker, names)
              .thenAccept(
                  policies ->
                      asking.forEach(
                          topic ->
                              topic.learn(
                                  policies.getOrDefault(topic.name, CleanupPolicy.UNREADABLE),
                                  sent)));
      for (Topic topic : asking) {
        topic.asked = sent;
        topic.answered = answered;
      }
    }
    return CompletableFuture.allOf(
        wanted.stream().map(topic -> topic.answered).toArray(CompletableFuture<?>[]::new));
  }
}
