package io.recordcache.internal.query;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.ReadContext;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A query's partitions: confirms them together, and sets aside those that fail. One thread. */
final class PartitionReads {
  /** How long after the first leader's answer the others may take and still keep their turn. */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** How many partitions' first batches are downloaded side by side. */
  private static final int OPENED_AHEAD = 16;

  private static final int MAX_SUPPRESSED = 16;

  private final ReadContext context;
  private final Decoder decoder;
  private final Selection selection;
  private final Scan scan;
  private final Set<TopicPartition> known = new HashSet<>();
  private final List<PartitionRead> all = new ArrayList<>();
  private final Map<PartitionRead, KafkaException> failures = new LinkedHashMap<>();
  private int openedAhead;

  /** Lists the partitions, and waits a while for their leaders. */
  PartitionReads(ReadContext context, Decoder decoder, Selection selection, Scan scan) {
    this.scan = scan;
    this.context = context;
    this.decoder = decoder;
    this.selection = selection;
    Map<String, CompletableFuture<List<PartitionKey>>> topics = describeTopics();
    List<TopicPartition> partitions = new ArrayList<>();
    for (Selection.Target target : selection.targets()) {
      if (target.partition() != null) {
        partitions.add(target.partition());
      } else {
        partitions.addAll(
            named(Failures.await(Objects.requireNonNull(topics.get(target.topic())))));
      }
    }
    // An offset in a partition that the topic lacks must fail, and not be ignored.
    Stream.concat(
            selection.fromOffsets().keySet().stream(), selection.toOffsets().keySet().stream())
        .sorted(Comparator.comparing(TopicPartition::toString))
        .forEach(partitions::add);
    awaitLeaders(add(partitions, selection));
    all.forEach(PartitionRead::searchAhead);
  }

  List<PartitionRead> all() {
    return all;
  }

  /** Asks for the partitions of each topic that is read whole. */
  Map<String, CompletableFuture<List<PartitionKey>>> describeTopics() {
    Map<String, CompletableFuture<List<PartitionKey>>> topics = new HashMap<>();
    for (Selection.Target target : selection.targets()) {
      if (target.partition() == null) {
        topics.put(target.topic(), context.logs().partitions(target.topic()));
      }
    }
    return topics;
  }

  /** Adds those of a topic's partitions that are new, and returns them. */
  List<PartitionRead> addNew(List<PartitionKey> keys) {
    return add(named(keys), selection.forNewPartition());
  }

  private static List<TopicPartition> named(List<PartitionKey> keys) {
    return keys.stream().map(key -> new TopicPartition(key.topic(), key.partition())).toList();
  }

  private List<PartitionRead> add(List<TopicPartition> partitions, Selection wanted) {
    List<PartitionRead> added = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      if (known.add(partition)) {
        added.add(new PartitionRead(context, decoder, wanted, scan, partition, known.size() - 1));
      }
    }
    all.addAll(added);
    confirm(added);
    return added;
  }

  /** Asks their leaders, one request to each, without waiting. */
  void confirm(Collection<PartitionRead> reads) {
    if (!reads.isEmpty()) {
      Map<TopicPartition, CompletableFuture<Bounds>> answers =
          context.logs().bounds(reads.stream().map(read -> read.partition).toList());
      reads.forEach(read -> read.confirmBy(Objects.requireNonNull(answers.get(read.partition))));
    }
  }

  /** Waits until one of them is ready, and then a while for the rest. */
  static void awaitLeaders(Collection<PartitionRead> reads) {
    CompletableFuture<?>[] answers =
        reads.stream().map(PartitionRead::ready).toArray(CompletableFuture<?>[]::new);
    if (answers.length > 0) {
      Failures.awaitEnd(CompletableFuture.anyOf(answers), Long.MAX_VALUE);
      Failures.awaitEnd(CompletableFuture.allOf(answers), PATIENCE_NANOS);
    }
  }

  /**
   * Moves a partition to its next record.
   *
   * @param wanted how many more records the query wants in all
   * @return the reader that is on it; null if the partition has ended, or has failed for now
   */
  @Nullable RecordReader next(PartitionRead read, long wanted) {
    if (read.rank >= openedAhead - OPENED_AHEAD) {
      openAhead(read.rank + 1 + OPENED_AHEAD);
    }
    try {
      return read.next(selection.isMerge() ? shareOf(wanted) : wanted);
    } catch (KafkaException e) {
      boolean midway = read.isConfirmed();
      fail(read, e);
      if (midway && e instanceof TimeoutException) {
        // If a broker is gone, its other partitions now time out together and not one by one.
        List<PartitionRead> others =
            all.stream()
                .filter(other -> other.ready().isDone() && !other.isAtEnd() && !hasFailed(other))
                .toList();
        confirm(others);
      }
      return null;
    }
  }

  /** What one partition of a merge is likely to give, with a quarter to spare. */
  private long shareOf(long wanted) {
    return wanted > Integer.MAX_VALUE ? Selection.ALL : wanted * 5 / 4 / all.size() + 1;
  }

  private void openAhead(int until) {
    for (; openedAhead < until; openedAhead++) {
      if (openedAhead < all.size() && selection.isWorthOpeningAhead()) {
        all.get(openedAhead).downloadAhead();
      }
    }
  }

  /** Notes a partition's failure. An interrupt is the caller's, and is thrown at once. */
  void fail(PartitionRead read, KafkaException failure) {
    if (failure instanceof InterruptException) {
      throw failure;
    }
    failures.put(read, failure);
  }

  boolean hasFailed(PartitionRead read) {
    return failures.containsKey(read);
  }

  /**
   * Throws the first failure since the last call, if there is one, with others suppressed in it.
   *
   * @param failed receives the partitions that have failed
   */
  void throwFailures(Collection<PartitionRead> failed) {
    if (failures.isEmpty()) {
      return;
    }
    failed.addAll(failures.keySet());
    List<KafkaException> each = failures.values().stream().distinct().toList();
    failures.clear();
    each.stream().skip(1).limit(MAX_SUPPRESSED).forEach(each.get(0)::addSuppressed);
    throw each.get(0);
  }

  void close() {
    all.forEach(PartitionRead::close);
  }
}
