package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.group.GroupMember;
import io.recordcache.pipeline.internal.group.PolledPartition;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import io.recordcache.pipeline.internal.group.SourceRecord;
import io.recordcache.pipeline.internal.group.SourceRecords;
import io.recordcache.pipeline.internal.support.ArgumentChecks;
import io.recordcache.pipeline.internal.support.ClientConfigs;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/**
 * A member of a consumer group that resumes from the caller's own {@linkplain Mark marks}.
 *
 * <p>A partition starts after its mark in the {@link MarkStore}; without one at the group's offset;
 * without that where {@code auto.offset.reset} says. Only marks are ever committed, never a record
 * that was merely polled.
 *
 * <p>For one thread at a time, except {@link #markOf} and {@link #wakeup}. After {@link #close}, or
 * once {@link VirtualPartitions} run over it, the other methods throw {@link
 * IllegalStateException}.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public final class Source<K, V> implements AutoCloseable {
  private final GroupMember member;
  private final RecordDecoder<K, V> decoder;
  private final int maxPollRecords;
  private final AtomicBoolean closed = new AtomicBoolean();
  private volatile @Nullable VirtualPartitions<K, V> driver;
  private boolean polled;

  // Set later than closed, because a listener may still mark records while the consumer closes.
  private volatile boolean released;

  Source(GroupMember member, RecordDecoder<K, V> decoder, int maxPollRecords) {
    this.member = member;
    this.decoder = decoder;
    this.maxPollRecords = maxPollRecords;
  }

  /**
   * Starts to build a source, which will close the deserializers.
   *
   * @param config a consumer's settings, with a {@code group.id}. Unlike a consumer, a source
   *     defaults to {@code read_committed} and to creating no topics.
   */
  public static <K, V> SourceBuilder<K, V> builder(
      Map<String, ?> config, Deserializer<K> keyDeserializer, Deserializer<V> valueDeserializer) {
    return new SourceBuilder<>(
        new HashMap<>(config),
        new RecordDecoder<>(
            Objects.requireNonNull(keyDeserializer, "keyDeserializer"),
            Objects.requireNonNull(valueDeserializer, "valueDeserializer")));
  }

  /** As {@link #builder(Map, Deserializer, Deserializer)}. */
  public static <K, V> SourceBuilder<K, V> builder(
      Properties config, Deserializer<K> keyDeserializer, Deserializer<V> valueDeserializer) {
    return builder(ClientConfigs.copyOf(config), keyDeserializer, valueDeserializer);
  }

  /**
   * The next records, waiting up to the timeout for some. A partition whose mark cannot be read yet
   * delivers nothing, and is tried again. Polling may go on after any of these exceptions: the
   * partition stays where it is, and the others carry on.
   *
   * @throws UnfitMarkException if the log does not continue from a partition's mark
   * @throws RecordDeserializationException once the records before the bad one have been returned;
   *     to skip it, {@link #seekTo} a mark of its offset
   * @throws MarkStoreException if the store has failed in a way that will not pass
   * @throws WakeupException after {@link #wakeup}
   */
  public ConsumerRecords<K, V> poll(Duration timeout) {
    checkUsable();
    polled = true;
    Map<TopicPartition, List<ConsumerRecord<K, V>>> records = new HashMap<>();
    List<Mark> gapMarks = new ArrayList<>();
    for (PolledPartition partition : member.poll(ArgumentChecks.nanos("timeout", timeout))) {
      List<ConsumerRecord<K, V>> decoded = decode(partition);
      Mark gapEnd = partition.gapBefore();
      if (!decoded.isEmpty()) {
        records.put(partition.partition(), decoded);
      } else if (gapEnd != null) {
        gapMarks.add(gapEnd.withTenure(partition.tenure()));
      }
    }
    if (records.isEmpty()) {
      member.assignment().throwFailure();
    }
    return records.isEmpty() && gapMarks.isEmpty()
        ? ConsumerRecords.empty()
        : new SourceRecords<>(records, gapMarks);
  }

  private List<ConsumerRecord<K, V>> decode(PolledPartition partition) {
    List<ConsumerRecord<K, V>> decoded = new ArrayList<>(partition.records().size());
    for (ConsumerRecord<byte[], byte[]> record : partition.records()) {
      try {
        decoded.add(decoder.decode(record, partition.tenure(), partition.gapAfter(decoded.size())));
      } catch (RecordDeserializationException e) {
        member.stopAt(partition, record.offset(), e);
        break;
      }
    }
    return decoded;
  }

  /**
   * The mark that says a record is processed, with the topic id and the fence under which it was
   * read. Its offset is the record's, or higher if the next offsets hold no record: transaction
   * markers, aborted records and compacted ones. This changes nothing.
   *
   * @throws IllegalArgumentException if the record is not one that a source returned
   */
  public Mark markOf(ConsumerRecord<K, V> record) {
    if (record instanceof SourceRecord<K, V> own) {
      return own.mark().withTenure(own.tenure());
    }
    throw new IllegalArgumentException(
        record.topic()
            + "-"
            + record.partition()
            + "@"
            + record.offset()
            + " is not a record that a Source returned");
  }

  /**
   * The marks that say a poll and all before it are processed: one for each partition that it
   * moved. Even a poll without records has marks, if it passed offsets that hold none.
   */
  public List<Mark> marksOf(ConsumerRecords<K, V> records) {
    List<Mark> marks = new ArrayList<>();
    for (TopicPartition partition : records.partitions()) {
      List<ConsumerRecord<K, V>> ofPartition = records.records(partition);
      if (!ofPartition.isEmpty()) {
        marks.add(markOf(ofPartition.get(ofPartition.size() - 1)));
      }
    }
    if (records instanceof SourceRecords<K, V> own) {
      marks.addAll(own.gapMarks());
    }
    return marks;
  }

  /**
   * Keeps a mark, to be committed by {@link #commitMarks()}, or when its partition is revoked or
   * the source closed. If the partition is lost, or on {@link #rewind}, it is dropped.
   *
   * @return whether the partition has been owned ever since the record was read
   */
  public boolean mark(Mark mark) {
    checkUsable();
    return member.committer().mark(mark.offered());
  }

  /**
   * Commits what was given to {@link #mark}, as {@link #commitMarks(Collection)} does. A committed
   * mark that has since been found to be followed by offsets without a record is moved past them.
   */
  public void commitMarks() {
    checkUsable();
    member.committer().commitPending(member.assignment().partitions());
  }

  /**
   * Saves marks to the store, unless it has them already, then commits them to the group. With a
   * store the group's offsets are only a copy, so a rebalance or timeout in the second step is not
   * an error. Without one it is thrown, as by {@link KafkaConsumer#commitSync(Map)}.
   *
   * @return false if some marks were left out, because their partitions are not assigned or have
   *     been revoked since the records were read
   * @throws FencedException if another has claimed one of the partitions. No mark was saved. If the
   *     coordinator confirms this member, it claims that partition again and rewinds it.
   */
  public boolean commitMarks(Collection<Mark> marks) {
    checkUsable();
    return member.committer().commit(marks.stream().map(Mark::offered).toList());
  }

  /**
   * Goes on reading after these marks. Nothing is stored or committed.
   *
   * @return false if some marks were left out, because their partitions are not assigned
   * @throws UnfitMarkException if one is outside its log, and then no partition has moved.
   *     Truncation is found later, by {@link #poll}.
   */
  public boolean seekTo(Collection<Mark> marks) {
    checkUsable();
    return member.positioner().seekTo(marks);
  }

  /**
   * For after a rollback: takes every assigned partition back to its stored mark, or to where its
   * assignment began if there is none. Records that were polled before must be dropped. A partition
   * that another has claimed is claimed again, if the coordinator confirms this member.
   */
  public void rewind() {
    checkUsable();
    member.positioner().rewind();
  }

  /** The partitions assigned to this member as of the last poll. */
  public Set<TopicPartition> assignment() {
    checkUsable();
    return member.assignment().partitions();
  }

  /** Makes the current or next {@link #poll} throw {@link WakeupException}. */
  public void wakeup() {
    if (driver == null) {
      member.wakeup();
    }
  }

  /**
   * Commits what {@link #commitMarks()} would and nothing else, leaves the group and closes the
   * store. Closing twice is harmless.
   */
  @Override
  public void close() {
    VirtualPartitions<K, V> running = driver;
    if (running != null) {
      running.close();
    } else {
      release();
    }
  }

  void release() {
    if (closed.getAndSet(true)) {
      return;
    }
    try {
      member.close();
    } finally {
      released = true;
      decoder.close();
    }
  }

  /** From now on only the driver uses the consumer, and it will {@link #release} it. */
  void handOver(VirtualPartitions<K, V> running) {
    checkUsable();
    if (polled) {
      throw new IllegalStateException(
          "the source has been polled; VirtualPartitions needs a new one");
    }
    driver = running;
  }

  GroupMember member() {
    return member;
  }

  RecordDecoder<K, V> decoder() {
    return decoder;
  }

  int maxPollRecords() {
    return maxPollRecords;
  }

  private void checkUsable() {
    if (released) {
      throw new IllegalStateException("the source is closed");
    }
    if (driver != null) {
      throw new IllegalStateException("the source is driven by VirtualPartitions");
    }
  }
}
