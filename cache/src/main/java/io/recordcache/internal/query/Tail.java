package io.recordcache.internal.query;

import io.recordcache.FetchQuery;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.storage.PartitionKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Finds what is new in a query's partitions, with one waiting fetch for all that are at their end.
 * A partition whose leader must be found is left out until it is, so it holds up no other. One
 * thread.
 */
final class Tail {
  /** Also how long a partition that is new, or has found its leader, may wait to be noticed. */
  private static final Duration FETCH_WAIT = Duration.ofSeconds(1);

  /** How often topics are asked for new partitions. */
  private static final long DESCRIBE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final Logs logs;
  private final PartitionReads reads;
  private final PartitionOrder order;

  // A partition is in one of these three, or else has failed.
  private final Set<PartitionRead> unconfirmed = new LinkedHashSet<>();
  private final List<PartitionRead> reading = new ArrayList<>();

  /** Those that had records last come last, since a fetch's limit is spent in order. */
  private final Set<PartitionRead> atEnd = new LinkedHashSet<>();

  private final List<CompletableFuture<List<PartitionKey>>> descriptions = new ArrayList<>();
  private long describedNanos = System.nanoTime();

  /** It outlasts a call that gives up waiting, and the next call goes on with it. */
  private @Nullable PendingFetch pending;

  private record PendingFetch(
      List<PartitionRead> asked, CompletableFuture<Map<TopicPartition, QueryAnswer>> answers) {}

  Tail(Logs logs, PartitionReads reads, PartitionOrder order) {
    this.logs = logs;
    this.reads = reads;
    this.order = order;
  }

  /** Gives these partitions a turn as soon as their leaders have answered. */
  void add(Collection<PartitionRead> confirming) {
    unconfirmed.addAll(confirming);
    confirming.forEach(atEnd::remove);
    reading.removeIf(unconfirmed::contains);
    admitConfirmed();
  }

  /** Once the turns have run out, waits at most so long for more. It may return with none. */
  void awaitMore(long nanos) {
    reading.stream().filter(PartitionRead::isAtEnd).forEach(atEnd::add);
    reading.clear();
    findNewPartitions();
    admitConfirmed();
    if (pending == null && !atEnd.isEmpty()) {
      FetchQuery.Builder query = FetchQuery.builder().maxWait(FETCH_WAIT);
      atEnd.forEach(read -> query.add(read.partition, read.position()));
      Map<TopicPartition, Replay> replays = new HashMap<>();
      atEnd.forEach(read -> replays.put(read.partition, read.replay()));
      pending = new PendingFetch(List.copyOf(atEnd), logs.fetch(query.build(), replays));
    }
    PendingFetch waiting = pending;
    if (reading.isEmpty()) {
      Failures.awaitEnd(
          waiting != null ? waiting.answers : unconfirmed.iterator().next().ready(),
          Math.min(nanos, FETCH_WAIT.toNanos()));
    }
    if (waiting != null && waiting.answers.isDone()) {
      pending = null;
      Map<TopicPartition, QueryAnswer> answers = Failures.await(waiting.answers);
      List<PartitionRead> lost = new ArrayList<>();
      for (PartitionRead read : waiting.asked) {
        take(read, Objects.requireNonNull(answers.get(read.partition)), lost);
      }
      reads.confirm(lost);
      add(lost);
    }
  }

  private void take(PartitionRead read, QueryAnswer answer, List<PartitionRead> lost) {
    KafkaException error = answer.error();
    if (error == null && answer.slices().isEmpty()) {
      return;
    }
    if (error != null && Failures.isRetriable(error)) {
      lost.add(read);
      return;
    }
    try {
      // After an error too: a cut or recreated log is the better name for an offset out of range.
      read.follow(answer);
    } catch (KafkaException e) {
      error = e;
    }
    if (error != null) {
      reads.fail(read, error);
    } else {
      enqueue(read);
    }
    atEnd.remove(read);
  }

  private void admitConfirmed() {
    List<PartitionRead> ready = unconfirmed.stream().filter(read -> read.ready().isDone()).toList();
    ready.forEach(unconfirmed::remove);
    ready.forEach(this::enqueue);
  }

  private void enqueue(PartitionRead read) {
    reading.add(read);
    order.add(read);
  }

  private void findNewPartitions() {
    for (var each = descriptions.iterator(); each.hasNext(); ) {
      CompletableFuture<List<PartitionKey>> description = each.next();
      if (description.isDone()) {
        each.remove();
        // What makes a description fail makes the topic's fetches fail too, and they report it.
        if (!description.isCompletedExceptionally()) {
          unconfirmed.addAll(reads.addNew(description.join()));
        }
      }
    }
    if (descriptions.isEmpty() && System.nanoTime() - describedNanos >= DESCRIBE_NANOS) {
      describedNanos = System.nanoTime();
      descriptions.addAll(reads.describeTopics().values());
    }
  }
}
