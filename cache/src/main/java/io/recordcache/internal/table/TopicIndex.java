package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The index of one incarnation of a topic: its keys, and how far each partition has been read into
 * them. It belongs to the updater, and does no I/O.
 */
final class TopicIndex {
  /** Fewer tombstones are not worth a pass over the index. */
  private static final int FEW_TOMBSTONES = 1024;

  /**
   * Tombstones that may go once nothing older can come.
   *
   * @param below in each partition, where the index stood before {@code highs} were asked for
   * @param highs each partition's high watermark, which unlike its end includes open transactions
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared or printed.
  private record OldTombstones(long[] below, long[] highs) {}

  private final KeyIndex keys;
  private final List<Position> positions = new ArrayList<>();

  /** Whether it has ever reached the log's end. */
  boolean complete;

  /** Whether it has read, dropped or confirmed anything since it was saved or loaded. */
  boolean changed;

  /** The offset of the record that it last began to take in. */
  long lastOffset;

  private final Entry[] pending = new Entry[KeyIndex.KEYS_AT_A_TIME];
  private byte[] keyBytes = new byte[64];
  private @Nullable OldTombstones oldTombstones;
  private int tombstonesAtLastRefresh;
  private long keyedRecords;
  private long removals;
  private long expiries;

  TopicIndex(KeyIndex keys) {
    this.keys = keys;

    Arrays.setAll(pending, i -> new Entry());
  }

  KeyIndex keys() {
    return keys;
  }

  /** One for each partition, in order. */
  List<Position> positions() {
    return positions;
  }

  Position position(int partition) {
    return positions.get(partition);
  }

  /** The first partition, which stands for the topic. */
  PartitionKey firstKey() {
    return positions.get(0).key;
  }

  boolean keysSpanPartitions() {
    return keys.keysSpanPartitions;
  }

  /** Whether the last refresh reached every partition's leader. */
  boolean reachedAllLeaders() {
    return positions.stream().noneMatch(position -> position.stale);
  }

  /** The partitions whose leaders the last refresh reached. */
  List<Position> reached() {
    return positions.stream().filter(position -> !position.stale).toList();
  }

  /** Whether these are partitions of the topic that it is of. */
  boolean isOf(List<PartitionKey> partitions) {
    return firstKey().equals(partitions.get(0));
  }

  /** Adds those of a topic's partitions that it lacks, and returns whether there were any. */
  boolean add(List<PartitionKey> partitions) {
    int before = positions.size();
    partitions.stream().skip(before).forEach(this::add);
    return positions.size() > before;
  }

  /** Adds the topic's next partition, of which nothing has been read. */
  Position add(PartitionKey key) {
    Position position = new Position(key);
    positions.add(position);
    return position;
  }

  List<TopicPartition> partitions() {
    return positions.stream().map(position -> position.partition).toList();
  }

  /** Takes in one partition's records. Doing so again after a failure is harmless. */
  void putAll(int partition, RecordReader records) {
    // A finished index keeps them even so: the topic may have gained a partition just now.
    boolean keepTombstones = complete || positions.size() > 1;
    changed = true;
    keyedRecords +=
        hashAll(partition, records, count -> keys.putAll(pending, count, keepTombstones));
  }

  /** Takes records that it has had before, and ends the doubt about their entries. */
  void confirmAll(int partition, RecordReader records) {
    hashAll(partition, records, count -> keys.confirmAll(pending, count));
  }

  /** Fills {@link #pending} over and over. Returns the number of records that have a key. */
  private long hashAll(int partition, RecordReader records, IntConsumer takePending) {
    long keyed = 0;
    int count = 0;
    while (records.next()) {
      ByteBuffer key = records.key();
      if (key == null) {
        continue;
      }
      int length = key.remaining();
      if (length > keyBytes.length) {
        keyBytes = new byte[length];
      }
      key.get(keyBytes, 0, length);
      keyed++;
      Entry entry = pending[count++];
      keys.hash(keyBytes, length, entry);
      entry.partition = partition;
      entry.offset = records.offset();
      entry.timestamp = records.timestamp();
      entry.tombstone = records.value() == null;
      lastOffset = entry.offset;
      if (count == pending.length) {
        takePending.accept(count);
        count = 0;
      }
    }
    takePending.accept(count);
    return keyed;
  }

  /** Drops all that a first build has read of some partitions. No key may be in two partitions. */
  void forget(Set<Integer> partitions) {
    keys.removeIf(entry -> partitions.contains(entry.partition));
    partitions.forEach(number -> positions.set(number, new Position(positions.get(number).key)));
  }

  /** What calls are answered from, once a refresh has read it up to the logs' ends. */
  ConfirmedIndex confirmedBy(IndexState.Refresh refresh) {
    return new ConfirmedIndex(keys, positions.stream().map(Position::log).toList(), refresh);
  }

  /** Where it stands now. */
  Applied applied() {
    long[] next = new long[positions.size()];
    long[] logStarts = new long[next.length];
    long lag = 0;
    for (int i = 0; i < next.length; i++) {
      Position position = positions.get(i);
      next[i] = position.next;
      logStarts[i] = position.logStart;
      lag += Math.max(0, position.end - position.next);
    }
    KeyIndex.Shape shape = keys.shape();
    return new Applied(
        keys,
        next,
        logStarts,
        keyedRecords,
        removals,
        expiries,
        keys.keysSpanPartitions,
        lag,
        shape.size() - shape.tombstones(),
        keys.bytes(),
        keys.keysInSeveralPartitions);
  }

  /** Moves up to the logs' starts, and drops the entries below them. */
  void startAt(List<Watermarks> logs) {
    long[] starts = logs.stream().mapToLong(Watermarks::logStart).toArray();
    boolean moved = false;
    for (int i = 0; i < starts.length; i++) {
      Position position = positions.get(i);
      moved |= starts[i] > position.logStart && position.next > position.logStart;
      position.startAt(starts[i]);
    }
    changed |= moved;
    removals += moved ? 1 : 0;
    expiries += moved ? 1 : 0;
    Predicate<Entry> deleted = entry -> entry.offset < starts[entry.partition];
    if (moved && keys.keysSpanPartitions) {
      // An older record may be yet to come, and what these entries replaced is no longer known.
      keys.markDeletedIf(deleted);
    } else if (moved) {
      keys.removeIf(deleted);
    }
  }

  /** Whether tombstones have piled up since {@link #noteTombstones} was last called. */
  boolean hasManyNewTombstones() {
    return isMany(keys.shape().tombstones() - tombstonesAtLastRefresh);
  }

  /** Whether tombstones take room that a new index might not need. */
  boolean hasManyTombstones() {
    return isMany(keys.shape().tombstones());
  }

  private boolean isMany(int tombstones) {
    return tombstones > Math.max(FEW_TOMBSTONES, keys.shape().size() / 16);
  }

  /** Marks the tombstones for dropping, given watermarks that were asked for after they came. */
  void noteTombstones(List<Watermarks> logs) {
    if (oldTombstones != null && oldTombstones.highs.length < positions.size()) {
      oldTombstones = null;
    }
    if (oldTombstones == null && hasManyTombstones()) {
      oldTombstones =
          new OldTombstones(
              positions.stream().mapToLong(position -> position.next).toArray(),
              logs.stream().mapToLong(Watermarks::high).toArray());
    }
    tombstonesAtLastRefresh = keys.shape().tombstones();
  }

  /** Drops the marked tombstones if all that was written before them has been read. */
  void dropOldTombstones() {
    OldTombstones old = oldTombstones;
    if (old != null && positions.stream().allMatch(each -> each.next >= old.highs[each.number()])) {
      int before = keys.shape().tombstones();
      removals++;
      keys.removeIf(entry -> entry.tombstone && entry.offset < old.below[entry.partition]);
      tombstonesAtLastRefresh -= before - keys.shape().tombstones();
      oldTombstones = null;
    }
  }
}
