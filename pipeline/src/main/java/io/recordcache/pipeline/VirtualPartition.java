package io.recordcache.pipeline;

import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * One handler's share of one round of a partition.
 *
 * <p>Thread-safe. It stays usable after its handler returns, so that with {@linkplain
 * VirtualPartitionsBuilder#manualMarking manual marking} records can be marked later. Marks are
 * ignored once the partition has changed hands or its records are to be retried.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public interface VirtualPartition<K, V> {

  /** The real partition. */
  TopicPartition topicPartition();

  /** Which of the real partition's virtual partitions this is, from 0. Collapsed rounds use 0. */
  int index();

  /** The records to handle, in offset order. Never empty, and not modifiable. */
  List<ConsumerRecord<K, V>> records();

  /**
   * Says that this record and the earlier ones of this virtual partition are done. What gets
   * committed is the end of the unbroken run of done records of the real partition, and of any
   * offsets after it that hold no record.
   *
   * @return {@link #isOwned}, even if there is nothing to commit yet
   * @throws IllegalArgumentException if the record is of another partition, or would mark records
   *     although it was not given to this virtual partition
   */
  boolean markAsConsumed(ConsumerRecord<K, V> record);

  /** As {@link #markAsConsumed(ConsumerRecord)}, with text to commit. */
  boolean markAsConsumed(ConsumerRecord<K, V> record, String metadata);

  /**
   * As {@link #markAsConsumed(ConsumerRecord)}, then waits until whatever can be committed is.
   * Inside a {@link #transaction} it does not wait.
   *
   * @throws KafkaException if the commit fails; the mark stands, and is committed later unless the
   *     failure is one that ends the processing
   */
  boolean markAsConsumedSync(ConsumerRecord<K, V> record);

  /** As {@link #markAsConsumedSync(ConsumerRecord)}, with text to commit. */
  boolean markAsConsumedSync(ConsumerRecord<K, V> record, String metadata);

  /** Whether the partition has been this member's ever since these records were read. */
  boolean isOwned();

  /**
   * Whether another virtual partition of this round has failed. All that is unmarked will then be
   * retried, so a handler may return early to save repeats.
   */
  boolean failing();

  /** Whether this round is the whole of the real partition, unsplit and in order. */
  boolean collapsed();

  /**
   * Has every later round that holds an offset below this one run collapsed. The highest request
   * wins, and it ends with the assignment.
   */
  void collapseUntil(long offset);

  /** Runs the body under a reentrant lock that the real partition's virtual partitions share. */
  <E extends Exception> void synchronize(Body<E> body) throws E;

  /**
   * Runs the body in a transaction of the producer. Marks made meanwhile count only if it commits.
   *
   * <p>When {@linkplain #collapsed collapsed} the offset is part of the transaction, which gives
   * exactly-once processing unless the source has a {@link MarkStore}. Otherwise the marks are
   * applied afterwards, which gives at-least-once. Transactions on one producer take turns.
   *
   * @param producer one whose {@code initTransactions} has been called
   * @throws FencedException if the partition is no longer owned; nothing was committed
   * @throws IllegalStateException inside another transaction
   */
  <E extends Exception> void transaction(Producer<?, ?> producer, Body<E> body) throws E;

  /**
   * Code to run under a lock or in a transaction.
   *
   * @param <E> what it throws
   */
  @FunctionalInterface
  interface Body<E extends Exception> {
    /** Runs the code. */
    void run() throws E;
  }
}
