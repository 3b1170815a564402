package io.recordcache.internal.table;

import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Room for numbered entries of 32 bytes, in chunks so that growing copies little. Its capacity is
 * fixed; {@link #resized} makes a successor that shares its full chunks. Not thread-safe.
 *
 * <p>An entry is four words: the hash; the hash's tail, a bit for each of the four flags, and the
 * partition; the offset; and the timestamp.
 */
final class Entries {
  static final int ENTRY_BYTES = 32;
  static final Entries NONE = new Entries(new long[0][], 0);

  private static final int WORDS = ENTRY_BYTES / Long.BYTES;
  private static final long TOMBSTONE = 1L << 31;
  private static final int IN_SEVERAL_PARTITIONS = 1 << 30;
  private static final int DOUBTED = 1 << 29;
  private static final int HIDES_EARLIER = 1 << 28;

  /**
   * With its header a chunk is just under 4 MiB, so it fills whole regions of the G1 collector,
   * which then never copies it.
   */
  private static final int CHUNK_ENTRIES = (4 << 20) / ENTRY_BYTES - 1;

  private final long[][] chunks;
  private final int capacity;

  private Entries(long[][] chunks, int capacity) {
    this.chunks = chunks;
    this.capacity = capacity;
  }

  /** A capacity for so many entries, with about an eighth to spare. */
  static int capacityFor(int entries) {
    int roomy = entries + entries / 8;
    int wholeChunks = roomy - roomy % CHUNK_ENTRIES;
    return wholeChunks >= entries ? wholeChunks : roomy;
  }

  int capacity() {
    return capacity;
  }

  /** The same entries, as far as they fit. */
  Entries resized(int newCapacity) {
    long[][] resized = new long[(newCapacity + CHUNK_ENTRIES - 1) / CHUNK_ENTRIES][];
    for (int i = 0; i < resized.length; i++) {
      int words = WORDS * Math.min(CHUNK_ENTRIES, newCapacity - i * CHUNK_ENTRIES);
      if (i >= chunks.length) {
        resized[i] = new long[words];
      } else {
        resized[i] = chunks[i].length == words ? chunks[i] : Arrays.copyOf(chunks[i], words);
      }
    }
    return new Entries(resized, newCapacity);
  }

  long hash(int number) {
    return chunk(number)[start(number)];
  }

  /** Reads an entry if it has this hash. */
  boolean readIfOf(int number, long hash, int hashTail, Entry into) {
    long[] chunk = chunk(number);
    int at = start(number);
    if (chunk[at] != hash || (int) (chunk[at + 1] >>> 32) != hashTail) {
      return false;
    }
    read(chunk, at, into);
    return true;
  }

  void read(int number, Entry into) {
    read(chunk(number), start(number), into);
  }

  private static void read(long[] chunk, int at, Entry into) {
    long mixed = chunk[at + 1];
    into.hash = chunk[at];
    into.hashTail = (int) (mixed >>> 32);
    into.tombstone = (mixed & TOMBSTONE) != 0;
    into.inSeveralPartitions = (mixed & IN_SEVERAL_PARTITIONS) != 0;
    into.doubted = (mixed & DOUBTED) != 0;
    into.hidesEarlier = (mixed & HIDES_EARLIER) != 0;
    into.partition = (int) mixed & (HIDES_EARLIER - 1);
    into.offset = chunk[at + 2];
    into.timestamp = chunk[at + 3];
  }

  void write(int number, Entry entry) {
    long[] chunk = chunk(number);
    int at = start(number);
    chunk[at] = entry.hash;
    chunk[at + 1] =
        (long) entry.hashTail << 32
            | (entry.tombstone ? TOMBSTONE : 0)
            | (entry.inSeveralPartitions ? IN_SEVERAL_PARTITIONS : 0)
            | (entry.doubted ? DOUBTED : 0)
            | (entry.hidesEarlier ? HIDES_EARLIER : 0)
            | entry.partition;
    chunk[at + 2] = entry.offset;
    chunk[at + 3] = entry.timestamp;
  }

  /** Views of the words of the first so many entries, to save or to fill. */
  List<LongBuffer> words(int entries) {
    List<LongBuffer> views = new ArrayList<>();
    for (int from = 0; from < entries; from += CHUNK_ENTRIES) {
      views.add(LongBuffer.wrap(chunk(from), 0, WORDS * Math.min(CHUNK_ENTRIES, entries - from)));
    }
    return views;
  }

  private long[] chunk(int number) {
    return chunks[number / CHUNK_ENTRIES];
  }

  private static int start(int number) {
    return WORDS * (number % CHUNK_ENTRIES);
  }
}
