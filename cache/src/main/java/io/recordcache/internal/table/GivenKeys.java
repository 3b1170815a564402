package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a following reader has given. An index has only hashes, and a record that retention
 * deletes cannot be read again, so only these can name its key in a tombstone. One thread.
 *
 * <p>Giving a record only appends to a list, which a {@link Sweep} cuts down to one item for each
 * live key once it has grown to twice that. An item is: the key's length, or its complement for a
 * tombstone (int); the partition (int); the offset (long); the key.
 */
@SuppressWarnings("ByteBufferBackingArray") // Every block is allocated here.
final class GivenKeys {
  private static final int HEADER_BYTES = 16;

  /** A sweep does one block in a step, in a few hundred microseconds. */
  private static final int BLOCK_BYTES = 64 << 10;

  /** Fewer items are not worth a sweep. */
  private static final long FEW_ITEMS = 16_384;

  /** A key whose last record that was given is a value, and which the table no longer has. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared or printed.
  record Deleted(int partition, byte[] key) {}

  /** Each is filled up to its position. */
  private Deque<ByteBuffer> blocks = new ArrayDeque<>();

  private long items;
  private long itemsAfterSweep;

  /** Notes the record that a reader is on, which has a key, and returns the reader. */
  RecordReader add(RecordReader record) {
    ByteBuffer key = Objects.requireNonNull(record.key());
    int length = key.remaining();
    ByteBuffer block = append(length);
    block
        .putInt(record.value() == null ? ~length : length)
        .putInt(record.topicPartition().partition())
        .putLong(record.offset());
    key.get(block.array(), block.position(), length);
    block.position(block.position() + length);
    return record;
  }

  private ByteBuffer append(int keyBytes) {
    items++;
    ByteBuffer block = blocks.peekLast();
    if (block == null || block.remaining() < HEADER_BYTES + keyBytes) {
      block = ByteBuffer.allocate(Math.max(BLOCK_BYTES, HEADER_BYTES + keyBytes));
      blocks.add(block);
    }
    return block;
  }

  boolean isWorthSweeping(long liveKeys) {
    return items > 2 * Math.max(liveKeys, itemsAfterSweep) + FEW_ITEMS;
  }

  void clear() {
    blocks = new ArrayDeque<>();
    items = 0;
  }

  /**
   * Begins a sweep. Nothing may be added until it is done.
   *
   * @param suspectBelow for each partition, the offset below which keys are looked up in the index
   */
  Sweep sweep(KeyIndex index, long[] suspectBelow) {
    return new Sweep(index, suspectBelow);
  }

  /** Finds each key's last item in a first pass, and keeps those that are live in a second. */
  final class Sweep {
    private final KeyIndex index;
    private final long[] suspectBelow;
    private final Deque<ByteBuffer> old = blocks;
    private final Iterator<ByteBuffer> firstPass = old.iterator();

    /** The number of each key's last item, in the place of an offset. */
    private final KeyIndex lastItems;

    private final Entry entry = new Entry();
    private byte[] key = new byte[0];
    private final long oldItems = items;
    private long numbered;
    private long passed;

    private Sweep(KeyIndex index, long[] suspectBelow) {
      this.index = index;
      this.suspectBelow = suspectBelow;
      lastItems = new KeyIndex(index.keyHash, IndexBudget.unlimited());

      clear();
    }

    boolean isDone() {
      return old.isEmpty();
    }

    /** Goes on to the end of a block, or to a key that has been deleted. */
    @Nullable Deleted step() {
      if (numbered < oldItems) {
        number(firstPass.next().flip().duplicate());
        return null;
      }
      ByteBuffer block = old.element();
      while (block.hasRemaining()) {
        int start = block.position();
        int length = readItem(block);
        if (lastItems.find(entry) && entry.offset == passed) {
          int partition = block.getInt(start + Integer.BYTES);
          long offset = block.getLong(start + 2 * Integer.BYTES);
          if (partition < suspectBelow.length
              && offset < suspectBelow[partition]
              && !index.find(entry)) {
            passed++;
            return new Deleted(partition, Arrays.copyOf(key, length));
          }
          append(length).put(block.array(), start, HEADER_BYTES + length);
        }
        passed++;
      }
      old.remove();
      itemsAfterSweep = items;
      return null;
    }

    private void number(ByteBuffer block) {
      Entry[] one = {entry};
      while (block.hasRemaining()) {
        readItem(block);
        entry.offset = numbered++;
        lastItems.putAll(one, 1, false);
      }
    }

    /** Reads an item's key, hash and kind, and returns the key's length. */
    private int readItem(ByteBuffer block) {
      int coded = block.getInt();
      int length = coded < 0 ? ~coded : coded;
      key = key.length < length ? new byte[length] : key;
      block.position(block.position() + HEADER_BYTES - Integer.BYTES).get(key, 0, length);
      index.keyHash.hash(key, length, entry);
      entry.tombstone = coded < 0;
      return length;
    }
  }
}
