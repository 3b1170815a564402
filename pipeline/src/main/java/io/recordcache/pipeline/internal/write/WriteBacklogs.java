package io.recordcache.pipeline.internal.write;

import io.recordcache.pipeline.WriteException.Reason;
import io.recordcache.pipeline.internal.support.AdminCalls;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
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
 *
 * <p>A partition that is no longer written is forgotten, and asked about again at its next write.
 */
final class WriteBacklogs {
  /** With more partitions known than this, those unused since the last sweep are forgotten. */
  static final int MAX_IDLE_PARTITIONS = 10_000;

  /** As long as a producer keeps an idle topic's metadata by default. */
  static final long IDLE_NANOS = TimeUnit.MINUTES.toNanos(5);

  static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final long QUERY_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** Keeps one backlog from delaying the others, and the timeouts. */
  private static final int MAX_SENDS_PER_TURN = 10_000;

  private final Producer<byte[], byte[]> producer;
  private final Admin admin;
  private final WriteOutcomes outcomes;
  private final int timeoutMs;

  /** How long a partition gets to appear, since news of a new one takes a moment to spread. */
  private final long graceNanos;

  private final Map<TopicPartition, Backlog> backlogs = new ConcurrentHashMap<>();
  private final Set<Backlog> nonEmpty = ConcurrentHashMap.newKeySet();

  /** By topic. For the writer's thread only. */
  private final Map<String, TopicQuery> queries = new HashMap<>();

  /** For the writer's thread only. */
  private long sweptAt = System.nanoTime();

  /** Its monitor guards its fields, and is held while sending so that sends keep their order. */
  private static final class Backlog {
    final TopicPartition partition;
    final Deque<PendingWrite> writes = new ArrayDeque<>();
    boolean exists;
    boolean usedSinceSweep = true;
    long usedAt;

    /** Set as it leaves the map, so that a caller who has just found it there takes a new one. */
    boolean forgotten;

    Backlog(TopicPartition partition) {
      this.partition = partition;
    }
  }

  private record TopicQuery(KafkaFuture<TopicDescription> answer, long askedAt) {}

  WriteBacklogs(
      Producer<byte[], byte[]> producer, Admin admin, WriteOutcomes outcomes, int timeoutMs) {
    this.producer = producer;
    this.admin = admin;
    this.outcomes = outcomes;
    this.timeoutMs = timeoutMs;
    this.graceNanos = TimeUnit.MILLISECONDS.toNanos(Math.min(1_000, timeoutMs / 4));
  }

  /** Returns true if the write began a backlog, which the writer's thread should hear of. */
  boolean send(PendingWrite write) {
    while (true) {
      Backlog backlog = backlogs.get(write.partition);
      if (backlog == null) {
        backlog = backlogs.computeIfAbsent(write.partition, Backlog::new);
      }
      synchronized (backlog) {
        if (backlog.forgotten) {
          continue;
        }
        backlog.usedSinceSweep = true;
        if (backlog.exists && backlog.writes.isEmpty() && write.trySend(producer)) {
          return false;
        }
        write.unsent = true;
        backlog.writes.addLast(write);
        return nonEmpty.add(backlog);
      }
    }
  }

  /** Forgets idle partitions, and the answers about topics that no write waits for. */
  void sweepIfDue(long nowNanos) {
    if (nowNanos - sweptAt < SWEEP_NANOS) {
      return;
    }
    sweptAt = nowNanos;
    for (Iterator<Backlog> all = backlogs.values().iterator(); all.hasNext(); ) {
      Backlog backlog = all.next();
      synchronized (backlog) {
        if (backlog.usedSinceSweep || !backlog.writes.isEmpty()) {
          backlog.usedSinceSweep = false;
          backlog.usedAt = nowNanos;
        } else if (nowNanos - backlog.usedAt >= IDLE_NANOS
            || backlogs.size() > MAX_IDLE_PARTITIONS) {
          backlog.forgotten = true;
          all.remove();
        }
      }
    }
    queries
        .keySet()
        .retainAll(
            nonEmpty.stream().map(each -> each.partition.topic()).collect(Collectors.toSet()));
  }

  /** Sends what can be sent of the backlogs, and returns whether any remains. */
  boolean workOff() {
    for (Backlog backlog : nonEmpty) {
      int sends = 0;
      while (sends < MAX_SENDS_PER_TURN && advance(backlog)) {
        sends++;
      }
    }
    if (nonEmpty.isEmpty()) {
      queries.clear();
      return false;
    }
    return true;
  }

  /** Returns whether the head of the backlog was dealt with. */
  private boolean advance(Backlog backlog) {
    synchronized (backlog) {
      PendingWrite write = backlog.writes.peekFirst();
      if (write == null) {
        nonEmpty.remove(backlog);
        return false;
      }
      if (write.record != null && !backlog.exists) {
        checkExists(backlog, write);
      }
      if (write.record != null && !(backlog.exists && write.trySend(producer))) {
        return false;
      }
      write.unsent = false;
      backlog.writes.removeFirst();
      return true;
    }
  }

  /** Finds that the partition exists, or fails the write, or leaves it waiting for an answer. */
  private void checkExists(Backlog backlog, PendingWrite write) {
    TopicPartition partition = backlog.partition;
    TopicQuery query = queries.computeIfAbsent(partition.topic(), this::ask);
    if (!query.answer().isDone()) {
      return;
    }
    String missing = null;
    try {
      int count = AdminCalls.await(query.answer()).partitions().size();
      backlog.exists = partition.partition() < count;
      missing = backlog.exists ? null : "the topic has partitions 0 to " + (count - 1);
    } catch (UnknownTopicOrPartitionException e) {
      missing = "the topic does not exist; create it, or use createIfMissing";
    } catch (RetriableException e) {
      // Asked again below, until the write times out.
    } catch (KafkaException e) {
      // An answer from before the write may be out of date.
      if (query.askedAt() - write.admittedAt >= 0) {
        outcomes.fail(write, outcomes.errors.explain(partition, e, true));
        return;
      }
    }
    if (missing != null && query.askedAt() - write.admittedAt >= graceNanos) {
      outcomes.fail(
          write,
          outcomes.errors.create(
              Reason.UNKNOWN_PARTITION,
              true,
              "cannot write to " + partition + ": " + missing,
              null));
    } else if (!backlog.exists && System.nanoTime() - query.askedAt() >= QUERY_INTERVAL_NANOS) {
      queries.put(partition.topic(), ask(partition.topic()));
    }
  }

  private TopicQuery ask(String topic) {
    long now = System.nanoTime();
    return new TopicQuery(AdminCalls.describe(admin, topic, timeoutMs), now);
  }
}
