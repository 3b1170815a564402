package io.recordcache.internal.table;

import io.recordcache.NotCachedException;
import io.recordcache.RecordAddress;
import io.recordcache.RecordReader;
import io.recordcache.internal.failure.Failures;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Answers a table's calls from its index and the cache. Thread-safe. */
final class KeyLookups {
  /** Each attempt but the first follows an election or a compaction of the key's own record. */
  private static final int MAX_ATTEMPTS = 16;

  private final TableContext context;
  private final Awaiter awaiter;
  private final IndexState state;

  KeyLookups(TableContext context, IndexState state, Awaiter awaiter) {
    this.context = context;
    this.state = state;
    this.awaiter = awaiter;
  }

  /** The index, once it may be answered from. */
  ConfirmedIndex current() {
    ConfirmedIndex index = state.current();
    return index != null ? index : awaiter.await(state.whenCurrent());
  }

  /** The index, once it has all that the log had before this call. */
  ConfirmedIndex refreshed() {
    return awaiter.await(state.whenRefreshed());
  }

  /**
   * A new index. Under read_uncommitted a record that is erased with no successor may have been
   * aborted, and only the log knows the key's record before it.
   */
  ConfirmedIndex rebuilt() {
    state.wantRebuild();
    return refreshed();
  }

  /** A reader of the live keys' records, given a check that the table is open. */
  RecordReader read(Runnable checkOpen) {
    return new LatestReader(
        context, new IndexedLogs(context, this, awaiter, checkOpen, this::current));
  }

  /** As {@link #read}, but the reader goes on with the changes. */
  RecordReader follow(Runnable checkOpen) {
    if (context.offline()) {
      throw new IllegalStateException("An offline cache cannot follow a table");
    }
    return new FollowingReader(context, state, this, awaiter, checkOpen);
  }

  Optional<ConsumerRecord<byte[], byte[]>> get(byte[] key) {
    return Optional.ofNullable(get(key, current()));
  }

  private @Nullable ConsumerRecord<byte[], byte[]> get(byte[] key, ConfirmedIndex first) {
    ConfirmedIndex index = first;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      Entry entry = find(index, key);
      if (entry == null) {
        return null;
      } else if (entry.partition >= index.logs().size()) { // A partition is being added.
        index = refreshed();
        continue;
      }
      ConfirmedIndex.Log log = index.logs().get(entry.partition);
      ConsumerRecord<byte[], byte[]> record =
          context.lookups().get(log.partition(), entry.offset).orElse(null);
      boolean sameLog = log.isBeingRead(context);
      if (sameLog && isMeant(record, key, entry)) {
        return record;
      } else if (sameLog && record != null) {
        state.wantRebuild(); // The log was replaced, and its broker has no ids to show it by.
      } else if (context.offline()) {
        throw notCached(log.partition(), entry.offset);
      }
      ConfirmedIndex later = refreshed();
      // A new leader may have the record that the last one had erased, and not its successor.
      if (sameLog
          && later.keys() == index.keys()
          && later.logs().get(entry.partition).equals(log)
          && isUnchanged(later, entry)) {
        if (log.staleSinceMs() >= 0) {
          throw notCached(log.partition(), entry.offset);
        } else if (context.logs().readCommitted()) {
          return null; // It was erased with no successor, so that was a tombstone.
        }
        later = rebuilt();
      }
      index = later;
    }
    throw new KafkaException(
        "The log of %s changed under each of %d attempts to read a key"
            .formatted(first.logs().get(0).partition().topic(), MAX_ATTEMPTS));
  }

  static @Nullable Entry find(ConfirmedIndex index, byte[] key) {
    Entry entry = new Entry();
    index.keys().hash(key, key.length, entry);
    return index.keys().find(entry) ? entry : null;
  }

  static boolean isMeant(@Nullable ConsumerRecord<byte[], byte[]> record, byte[] key, Entry entry) {
    return record != null
        && record.timestamp() == entry.timestamp
        && record.value() != null
        && Arrays.equals(record.key(), key);
  }

  /** Whether the index still names this entry's record. It leaves the entry as the index has it. */
  private static boolean isUnchanged(ConfirmedIndex index, Entry entry) {
    int partition = entry.partition;
    long offset = entry.offset;
    return index.keys().find(entry) && entry.partition == partition && entry.offset == offset;
  }

  static NotCachedException notCached(TopicPartition partition, long offset) {
    return new NotCachedException(
        "The index names offset %d of %s, which the cache no longer has"
            .formatted(offset, partition));
  }

  /** The records of those keys that have one, in the keys' order. */
  List<ConsumerRecord<byte[], byte[]>> getAll(List<byte[]> keys) {
    record Wanted(int number, Entry entry, RecordAddress address) {}
    ConfirmedIndex index = current();
    String topic = index.logs().get(0).partition().topic();
    List<Wanted> wanted = new ArrayList<>();
    for (int number = 0; number < keys.size(); number++) {
      Failures.checkInterrupt();
      Entry entry = find(index, keys.get(number));
      if (entry != null) {
        TopicPartition partition = new TopicPartition(topic, entry.partition);
        wanted.add(new Wanted(number, entry, new RecordAddress(partition, entry.offset)));
      }
    }
    Map<RecordAddress, ConsumerRecord<byte[], byte[]>> read =
        context
            .lookups()
            .getAll(wanted.stream().map(Wanted::address).toList(), Function.identity());
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>(wanted.size());
    for (Wanted each : wanted) {
      ConsumerRecord<byte[], byte[]> record = read.get(each.address);
      if (!isMeant(record, keys.get(each.number), each.entry)
          || each.entry.partition >= index.logs().size()
          || !index.logs().get(each.entry.partition).isBeingRead(context)) {
        record = get(keys.get(each.number), current());
      }
      if (record != null) {
        records.add(record);
      }
    }
    return records;
  }
}
