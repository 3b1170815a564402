package io.recordcache.internal.read;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Passes requests on, and learns from their outcomes what {@code staleIfUnreachable} needs: which
 * brokers cannot be reached, and what the others confirm and refuse. Thread-safe.
 */
public final class WatchedBrokers implements Brokers {
  /** Stands for whichever broker is asked for metadata. */
  static final int ANY = -1;

  /**
   * A broker answers probes and metadata from memory. At the default {@code maxStaleness} this ends
   * before a lease does, so no hit waits when a broker goes silent.
   */
  private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** How long a failure speaks for the present. It outlasts the backoff and the silence above. */
  private static final long RECENT_NANOS = TimeUnit.MILLISECONDS.toNanos(3500);

  /**
   * How long requests must have failed. A connection that is merely dropped fails some too, until
   * the client's {@code reconnect.backoff.ms} is over.
   */
  private static final long FAILING_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final Brokers brokers;
  private final Confirmations confirmations;
  private final Environment environment;
  private final Map<Integer, Contact> contacts = new ConcurrentHashMap<>();

  /** How the requests to one broker have lately ended. */
  private final class Contact {
    private int quickRequests;
    private long silentSinceNanos;
    private long endedAtNanos = environment.nanoTime() - RECENT_NANOS;
    private boolean failed;
    private long failingSinceNanos;

    synchronized void sent(boolean quick) {
      if (quick && quickRequests++ == 0) {
        silentSinceNanos = environment.nanoTime();
      }
    }

    synchronized void ended(boolean quick, @Nullable Throwable failure) {
      quickRequests -= quick ? 1 : 0;
      endedAtNanos = environment.nanoTime();
      failingSinceNanos = failed ? failingSinceNanos : endedAtNanos;
      failed = failure instanceof NetworkException;
      silentSinceNanos = failed ? silentSinceNanos : endedAtNanos;
    }

    synchronized boolean isRecent() {
      return environment.nanoTime() - endedAtNanos < RECENT_NANOS;
    }

    synchronized boolean isDown() {
      return (failed && endedAtNanos - failingSinceNanos >= FAILING_NANOS && isRecent())
          || (quickRequests > 0 && environment.nanoTime() - silentSinceNanos >= SILENCE_NANOS);
    }
  }

  public WatchedBrokers(Brokers brokers, Confirmations confirmations, Environment environment) {
    this.brokers = brokers;
    this.confirmations = confirmations;
    this.environment = environment;
  }

  /** Whether a broker keeps failing or is silent. One that nobody has tried counts as reachable. */
  boolean isUnreachable(int broker) {
    Contact contact = contacts.get(broker);
    return contact != null && contact.isDown() && !brokers.isThrottled(broker);
  }

  /** Whether a request for metadata has ended a moment ago. */
  boolean hasJustDescribed() {
    Contact contact = contacts.get(ANY);
    return contact != null && contact.isRecent();
  }

  private <T> CompletableFuture<T> watch(
      int broker, boolean quick, @Nullable String topic, CompletableFuture<T> response) {
    Contact contact = contacts.computeIfAbsent(broker, first -> new Contact());
    contact.sent(quick);
    return response.whenComplete(
        (value, failure) -> {
          Throwable cause = failure == null ? null : Failures.unwrap(failure);
          if (cause instanceof AuthenticationException) {
            confirmations.refuse(null);
          } else if (topic != null
              && (cause instanceof TopicAuthorizationException
                  || (broker == ANY && cause instanceof UnknownTopicOrPartitionException))) {
            confirmations.refuse(topic);
          }
          contact.ended(quick, cause);
        });
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    long sentAtMs = environment.currentTimeMillis();
    CompletableFuture<List<Reply>> passedOn = new CompletableFuture<>();
    CompletableFuture<?> unused =
        watch(fetch.broker(), fetch.isProbe(), null, brokers.fetch(fetch))
            .whenComplete(
                (replies, failure) -> {
                  if (failure != null) {
                    passedOn.completeExceptionally(failure);
                    return;
                  }
                  for (int i = 0; i < replies.size(); i++) {
                    if (replies.get(i).error() instanceof TopicAuthorizationException) {
                      confirmations.refuse(fetch.parts().get(i).route().key().topic());
                    }
                  }
                  passedOn.complete(
                      replies); // The fetch cache compares the leader's log with its own here.
                  for (int i = 0; i < replies.size(); i++) {
                    Route route = fetch.parts().get(i).route();
                    Reply reply = replies.get(i);
                    if (reply.error() == null
                        && reply.watermarks().isKnown()
                        && route.leader() == fetch.broker()) {
                      confirmations.confirm(route, sentAtMs);
                    }
                  }
                });
    return passedOn;
  }

  @Override
  public CompletableFuture<List<Route>> describe(String topic) {
    return watch(ANY, true, topic, brokers.describe(topic))
        .thenApply(
            routes -> {
              confirmations.described(topic);
              return routes;
            });
  }

  @Override
  public CompletableFuture<Long> listOffset(Route route, long timestamp, boolean readCommitted) {
    return watch(
        route.leader(),
        false,
        route.key().topic(),
        brokers.listOffset(route, timestamp, readCommitted));
  }

  @Override
  public CompletableFuture<Long> maxTimestamp(Route route) {
    return watch(route.leader(), false, route.key().topic(), brokers.maxTimestamp(route));
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    return brokers.cleanupPolicies(broker, topics);
  }

  @Override
  public long receivedBytes() {
    return brokers.receivedBytes();
  }

  @Override
  public boolean isThrottled(int broker) {
    return brokers.isThrottled(broker);
  }

  @Override
  public void close() {
    brokers.close();
  }
}
