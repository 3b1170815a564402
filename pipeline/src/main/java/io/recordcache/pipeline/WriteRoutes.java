package io.recordcache.pipeline;

import io.recordcache.pipeline.WriteException.Reason;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * Gets admitted writes into the producer, in order, without blocking the caller.
 *
 * <p>Usually the caller's own thread sends. While a partition is not known to exist, or the
 * producer lacks metadata or memory, its writes wait in a backlog that the writer's thread works
 * off. Existence is asked of an admin client: a producer would wait out its timeout on an unknown
 * partition, and have the broker create a misspelt topic.
 */
final class WriteRoutes {
  private static final long LOOKUP_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** Keeps one backlog from delaying the others, and the timeouts. */
  private static final int MAX_SENDS_PER_TURN = 10_000;

  private final Producer<byte[], byte[]> producer;
  private final Admin admin;
  private final WriteOutcomes outcomes;
  private final int timeoutMs;

  /** How long a partition gets to appear, since news of a new one takes a moment to spread. */
  private final long graceNanos;

  private final Map<TopicPartition, Route> routes = new ConcurrentHashMap<>();
  private final Set<Route> backlogged = ConcurrentHashMap.newKeySet();

  /** By topic. For the writer's thread only. */
  private final Map<String, Lookup> lookups = new HashMap<>();

  /** Its monitor guards its fields, and is held while sending so that sends keep their order. */
  private static final class Route {
    final TopicPartition partition;
    final Deque<PendingWrite> backlog = new ArrayDeque<>();
    boolean exists;

    Route(TopicPartition partition) {
      this.partition = partition;
    }
  }

  private record Lookup(KafkaFuture<TopicDescription> answer, long askedAt) {}

  WriteRoutes(
      Producer<byte[], byte[]> producer, Admin admin, WriteOutcomes outcomes, int timeoutMs) {
    this.producer = producer;
    this.admin = admin;
    this.outcomes = outcomes;
    this.timeoutMs = timeoutMs;
    this.graceNanos = TimeUnit.MILLISECONDS.toNanos(Math.min(1_000, timeoutMs / 4));
  }

  /** Returns true if the write began a backlog, which the writer's thread should hear of. */
  boolean send(PendingWrite write) {
    Route route = routes.get(write.partition);
    if (route == null) {
      route = routes.computeIfAbsent(write.partition, Route::new);
    }
    synchronized (route) {
      if (route.exists && route.backlog.isEmpty() && write.trySend(producer)) {
        return false;
      }
      write.unsent = true;
      route.backlog.addLast(write);
      return backlogged.add(route);
    }
  }

  /** Sends what can be sent of the backlogs, and returns whether any remains. */
  boolean workOff() {
    for (Route route : backlogged) {
      int sends = 0;
      while (sends < MAX_SENDS_PER_TURN && advance(route)) {
        sends++;
      }
    }
    if (backlogged.isEmpty()) {
      lookups.clear();
      return false;
    }
    return true;
  }

  /** Returns whether the head of the backlog was dealt with. */
  private boolean advance(Route route) {
    synchronized (route) {
      PendingWrite write = route.backlog.peekFirst();
      if (write == null) {
        backlogged.remove(route);
        return false;
      }
      if (write.record != null && !route.exists) {
        lookUp(route, write);
      }
      if (write.record != null && !(route.exists && write.trySend(producer))) {
        return false;
      }
      write.unsent = false;
      route.backlog.removeFirst();
      return true;
    }
  }

  /** Finds that the route exists, or fails the write, or leaves it waiting for an answer. */
  private void lookUp(Route route, PendingWrite write) {
    TopicPartition partition = route.partition;
    Lookup lookup = lookups.computeIfAbsent(partition.topic(), this::ask);
    if (!lookup.answer().isDone()) {
      return;
    }
    String missing = null;
    try {
      int count = AdminCalls.await(lookup.answer()).partitions().size();
      route.exists = partition.partition() < count;
      missing = route.exists ? null : "the topic has partitions 0 to " + (count - 1);
    } catch (UnknownTopicOrPartitionException e) {
      missing = "the topic does not exist; create it, or use createIfMissing";
    } catch (RetriableException e) {
      // Asked again below, until the write times out.
    } catch (KafkaException e) {
      // An answer from before the write may be out of date.
      if (lookup.askedAt() - write.admittedAt >= 0) {
        outcomes.fail(write, WriteException.of(partition, e, true));
        return;
      }
    }
    if (missing != null && lookup.askedAt() - write.admittedAt >= graceNanos) {
      outcomes.fail(
          write,
          new WriteException(
              Reason.UNKNOWN_PARTITION,
              true,
              "cannot write to " + partition + ": " + missing,
              null));
    } else if (!route.exists && System.nanoTime() - lookup.askedAt() >= LOOKUP_INTERVAL_NANOS) {
      lookups.put(partition.topic(), ask(partition.topic()));
    }
  }

  private Lookup ask(String topic) {
    long now = System.nanoTime();
    return new Lookup(AdminCalls.describe(admin, topic, timeoutMs), now);
  }
}
