package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.FencedException;
import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.VirtualPartition;
import io.recordcache.pipeline.internal.group.Marks;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The {@link VirtualPartition} that a handler is given. */
final class RoundShare<K, V> implements VirtualPartition<K, V> {
  private final PartitionWork<K, V> work;
  private final PartitionProgress<K, V> progress;
  private final Round<K, V> round;
  private final int index;
  private final List<ConsumerRecord<K, V>> records;

  /** This virtual partition's unmarked records, of this round and earlier ones. */
  private final Deque<Delivery<K, V>> unmarked;

  /** The marks of the open transaction, if there is one. Guarded by the monitor of progress. */
  private @Nullable Map<Long, Optional<String>> deferred;

  RoundShare(
      PartitionWork<K, V> work,
      Round<K, V> round,
      int index,
      List<ConsumerRecord<K, V>> records,
      Deque<Delivery<K, V>> unmarked) {
    this.work = work;
    this.progress = work.progress();
    this.round = round;
    this.index = index;
    this.records = Collections.unmodifiableList(records);
    this.unmarked = unmarked;
  }

  Round<K, V> round() {
    return round;
  }

  @Override
  public TopicPartition topicPartition() {
    return work.partition();
  }

  @Override
  public int index() {
    return index;
  }

  @Override
  public List<ConsumerRecord<K, V>> records() {
    return records;
  }

  @Override
  public boolean markAsConsumed(ConsumerRecord<K, V> record) {
    return mark(record, null, false);
  }

  @Override
  public boolean markAsConsumed(ConsumerRecord<K, V> record, String metadata) {
    return mark(record, Objects.requireNonNull(metadata, "metadata"), false);
  }

  @Override
  public boolean markAsConsumedSync(ConsumerRecord<K, V> record) {
    return mark(record, null, true);
  }

  @Override
  public boolean markAsConsumedSync(ConsumerRecord<K, V> record, String metadata) {
    return mark(record, Objects.requireNonNull(metadata, "metadata"), true);
  }

  private boolean mark(ConsumerRecord<K, V> record, @Nullable String metadata, boolean sync) {
    TopicPartition partition = work.partition();
    if (record.partition() != partition.partition() || !record.topic().equals(partition.topic())) {
      throw new IllegalArgumentException(
          record.topic()
              + "-"
              + record.partition()
              + "@"
              + record.offset()
              + " is not a record of "
              + partition);
    }
    synchronized (progress) {
      if (deferred != null) {
        progress.check(unmarked, record.offset());
        deferred.putIfAbsent(record.offset(), Optional.ofNullable(metadata));
        return progress.isOwned();
      }
      if (!progress.mark(unmarked, record.offset(), metadata)) {
        return false;
      }
    }
    return !sync || progress.awaitCommit();
  }

  @Override
  public boolean isOwned() {
    return progress.isOwned();
  }

  @Override
  public boolean failing() {
    return round.failed;
  }

  @Override
  public boolean collapsed() {
    return round.collapsed;
  }

  @Override
  public void collapseUntil(long offset) {
    work.collapseUntil(offset);
  }

  @Override
  public <E extends Exception> void synchronize(Body<E> body) throws E {
    work.sharedLock.lock();
    try {
      body.run();
    } finally {
      work.sharedLock.unlock();
    }
  }

  @Override
  public <E extends Exception> void transaction(Producer<?, ?> producer, Body<E> body) throws E {
    Map<Long, Optional<String>> marks = new LinkedHashMap<>();
    synchronized (progress) {
      if (deferred != null) {
        throw new IllegalStateException("a transaction is already open on " + work.partition());
      }
      deferred = marks;
    }
    try {
      // A producer has one transaction at a time, and virtual partitions may share it.
      synchronized (producer) {
        checkOwned();
        producer.beginTransaction();
        try {
          body.run();
          commit(producer, marks);
        } catch (Throwable failure) {
          abort(producer, failure);
          throw failure;
        }
      }
    } finally {
      synchronized (progress) {
        deferred = null;
      }
    }
  }

  private void commit(Producer<?, ?> producer, Map<Long, Optional<String>> marks) {
    if (!round.collapsed) {
      checkOwned();
      commitTransaction(producer);
      apply(marks);
      return;
    }
    progress.commitLock.lock();
    try {
      // Read before the check, so that it cannot be of a generation that lacks this partition.
      ConsumerGroupMetadata member = progress.groupMetadata();
      checkOwned();
      Mark mark = progress.markAfter(unmarked, marks);
      if (mark != null) {
        producer.sendOffsetsToTransaction(Map.of(work.partition(), Marks.next(mark)), member);
      }
      commitTransaction(producer);
      apply(marks);
      if (mark != null) {
        progress.committedByTransaction(mark);
      }
    } finally {
      progress.commitLock.unlock();
    }
  }

  /** A commit that timed out may yet succeed: it can only be asked for again, not aborted. */
  private void commitTransaction(Producer<?, ?> producer) {
    while (true) {
      try {
        producer.commitTransaction();
        return;
      } catch (TimeoutException e) {
        if (!isOwned()) {
          throw e;
        }
      }
    }
  }

  private void apply(Map<Long, Optional<String>> marks) {
    synchronized (progress) {
      marks.forEach((offset, metadata) -> progress.mark(unmarked, offset, metadata.orElse(null)));
    }
  }

  private static void abort(Producer<?, ?> producer, Throwable failure) {
    try {
      producer.abortTransaction();
    } catch (RuntimeException e) {
      if (e != failure) {
        failure.addSuppressed(e);
      }
    }
  }

  private void checkOwned() {
    if (!isOwned()) {
      throw new FencedException(work.partition());
    }
  }
}
