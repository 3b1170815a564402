package io.recordcache.internal.table;

import io.recordcache.RecordReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a following reader has given. An index has only hashes, and a record that retention
 * deletes cannot be read again, so only these can name its key in a tombstone. They are kept for
 * any topic, since its cleanup policy may change and compaction erases tombstones. One thread.
 *
 * <p>Giving a record only appends to a list, which a {@link Sweep} cuts down to one item for each
 * live key once it has grown to twice that. An item is: twice the key's length, plus one if it is a
 * tombstone or has been replaced; the key; the partition; the offset. Numbers are unsigned varints.
 */
@SuppressWarnings("ByteBufferBackingArray") // Every block is allocated here.
final class GivenKeys {
  /** A sweep does one block in a step, in a few hundred microseconds. */
  private static final int BLOCK_BYTES = 64 << 10;

  /** The most that an item's three numbers take. */
  private static final int MAX_NUMBER_BYTES = 19;

  /** What they are taken to need before any item has been seen. */
  private static final int USUAL_NUMBER_BYTES = 7;

  /** The bit of an item's first byte which says that a sweep drops it. */
  private static final int DEAD = 1;

  /** The bits of a sweep's slot that say where an item is. */
  private static final long ADDRESS = (1L << 48) - 1;

  /** Fewer items are not worth a sweep. */
  private static final long FEW_ITEMS = 16_384;

  /** A key whose last record that was given is a value, and which the table no longer has. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared or printed.
  record Deleted(int partition, byte[] key) {}

  /** Each is filled up to its position. Every item begins in its first {@link #BLOCK_BYTES}. */
  private List<ByteBuffer> blocks = new ArrayList<>();

  private long blockBytes;
  private long items;
  private long itemsAfterSweep;

  /** Notes the record that a reader is on, which has a key, and returns the reader. */
  RecordReader add(RecordReader record) {
    ByteBuffer key = Objects.requireNonNull(record.key());
    int length = key.remaining();
    ByteBuffer block = append(length);
    putVarint(block, 2L * length + (record.value() == null ? DEAD : 0));
    key.get(block.array(), block.position(), length);
    block.position(block.position() + length);
    putVarint(block, record.topicPartition().partition());
    putVarint(block, record.offset());
    return record;
  }

  private ByteBuffer append(int keyBytes) {
    items++;
    int most = MAX_NUMBER_BYTES + keyBytes;
    if (blocks.isEmpty() || blocks.get(blocks.size() - 1).remaining() < most) {
      int size = Math.max(BLOCK_BYTES, most);
      blocks.add(ByteBuffer.allocate(size));
      blockBytes += size;
    }
    return blocks.get(blocks.size() - 1);
  }

  private static void putVarint(ByteBuffer block, long value) {
    long rest = value;
    for (; rest >= 0x80; rest >>>= 7) {
      block.put((byte) (rest | 0x80));
    }
    block.put((byte) rest);
  }

  private static long getVarint(ByteBuffer block) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = block.get();
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  boolean isEmpty() {
    return items == 0;
  }

  /** The heap that it takes, with what a sweep would add, so that none is ever refused. */
  long bytes() {
    return blockBytes + slotsFor(items) * Long.BYTES;
  }

  /** What {@link #bytes} would be with so many keys like these, or with empty ones if none. */
  long estimateBytes(long keys) {
    double itemBytes = USUAL_NUMBER_BYTES;
    if (!isEmpty()) {
      itemBytes = (double) (blockBytes - blocks.get(blocks.size() - 1).remaining()) / items;
    }
    return (long) (keys * itemBytes) + BLOCK_BYTES + slotsFor(keys) * Long.BYTES;
  }

  private static long slotsFor(long items) {
    return items + items / 3 + 1;
  }

  boolean isWorthSweeping(long liveKeys) {
    return items > 2 * Math.max(liveKeys, itemsAfterSweep) + FEW_ITEMS;
  }

  /** Whether enough has been added to try a sweep for lack of room. Less would sweep endlessly. */
  boolean hasGrownSinceSweep() {
    return items > itemsAfterSweep + itemsAfterSweep / 16;
  }

  void clear() {
    blocks = new ArrayList<>();
    blockBytes = 0;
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

  /** Marks the items that have been replaced in a first pass, and keeps the live in a second. */
  final class Sweep {
    private final KeyIndex index;
    private final long[] suspectBelow;

    /** The second pass lets go of each as it ends it. */
    private final @Nullable ByteBuffer[] old = blocks.toArray(new ByteBuffer[0]);

    /**
     * A hash table of each key's last item, probed linearly. A slot is 0, or 16 bits of the hash,
     * 32 of the block's number plus one, and 16 of the item's position.
     */
    private final long[] slots = new long[Math.toIntExact(slotsFor(items))];

    private final Entry entry = new Entry();
    private int markedBlocks;
    private int sweptBlocks;

    // With the entry's partition, offset and tombstone, these are the item that was last read.
    private byte[] key = new byte[0];
    private int keyLength;

    private Sweep(KeyIndex index, long[] suspectBelow) {
      this.index = index;
      this.suspectBelow = suspectBelow;
      clear();
      itemsAfterSweep = 0;
    }

    boolean isDone() {
      return sweptBlocks == old.length;
    }

    /** Goes on to the end of a block, or to a key that has been deleted. */
    @Nullable Deleted step() {
      if (markedBlocks < old.length) {
        markReplacedBy(markedBlocks++);
        return null;
      }
      ByteBuffer block = block(sweptBlocks);
      while (block.hasRemaining()) {
        int start = block.position();
        readItem(block);
        if (entry.tombstone) {
          continue;
        }
        int partition = entry.partition;
        if (partition < suspectBelow.length && entry.offset < suspectBelow[partition]) {
          index.hash(key, keyLength, entry);
          if (!index.find(entry)) {
            return new Deleted(partition, Arrays.copyOf(key, keyLength));
          }
        }
        append(keyLength).put(block.array(), start, block.position() - start);
      }
      old[sweptBlocks++] = null;
      itemsAfterSweep = items;
      return null;
    }

    private void markReplacedBy(int number) {
      ByteBuffer block = block(number).flip().duplicate();
      while (block.hasRemaining()) {
        long address = (number + 1L) << 16 | block.position();
        readItem(block);
        index.hash(key, keyLength, entry);
        long tag = entry.hash & ~ADDRESS;
        int at = (int) ((Integer.toUnsignedLong(entry.hashTail) * slots.length) >>> 32);
        while (slots[at] != 0 && !((slots[at] & ~ADDRESS) == tag && markIfSameKey(slots[at]))) {
          at = at + 1 == slots.length ? 0 : at + 1;
        }
        slots[at] = tag | address;
      }
    }

    /** Marks a slot's item as dead if it has the key that was last read, and says if it has. */
    private boolean markIfSameKey(long slot) {
      int start = (int) slot & 0xffff;
      ByteBuffer item = block((int) (slot >>> 16) - 1).duplicate().position(start);
      int length = (int) (getVarint(item) / 2);
      int from = item.position();
      boolean same = Arrays.equals(item.array(), from, from + length, key, 0, keyLength);
      if (same) {
        item.put(start, (byte) (item.get(start) | DEAD));
      }
      return same;
    }

    private ByteBuffer block(int number) {
      return Objects.requireNonNull(old[number]);
    }

    private void readItem(ByteBuffer block) {
      long coded = getVarint(block);
      keyLength = (int) (coded / 2);
      key = key.length < keyLength ? new byte[keyLength] : key;
      block.get(key, 0, keyLength);
      entry.tombstone = (coded & DEAD) != 0;
      entry.partition = (int) getVarint(block);
      entry.offset = getVarint(block);
    }
  }
}
