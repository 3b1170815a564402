package io.recordcache.internal.pages;

import io.recordcache.internal.codec.Bytes;
import io.recordcache.internal.cursor.RecordCursor;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.pages.fsst.SymbolTable;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The records that one batch has in a short range of offsets, each readable alone. Thread-safe. A
 * page does not know whether it may be served: the fetch cache decides that from its provenance.
 *
 * <p>Its bytes are the same on the heap and in the storage, where they pass for a magic 2 batch.
 * They begin with the header of the batch that they were made from, with these fields changed:
 *
 * <pre>
 *  0 Run.PAGES_FROM plus the first offset, int64    43 id of the symbols, or 0 for none, int64
 *  8 length, and 17 CRC, of the page                51 shift, int8; 52 version, int8 = 1
 * 21 attributes: only the timestamp type            53 size of the raw batch, int32
 * 23 number of offsets less one                     57 number of records, int32
 *
 * 61 size of the longest record, int32
 * 65 for each offset, and once more: where its record starts, int32. A gap's record is empty.
 *    Then the records in Kafka's format, each encoded by the symbols if there are any.
 * </pre>
 */
public final class Page implements Provenance {
  static final int SYMBOLS_ID = 43;
  static final int SHIFT = 51;
  static final int VERSION = 52;
  static final int BATCH_BYTES = 53;
  static final int RECORD_COUNT = 57;
  static final int LONGEST_RECORD = 61;
  static final byte CURRENT_VERSION = 1;
  private static final int INDEX = 65;

  /** This object, the array's header, and its mean padding. */
  private static final int OVERHEAD_BYTES = 80 + 16 + 4;

  final String topic;
  final int partition;
  final long from;

  /** The page lies within one aligned span of {@code 1 << shift} offsets. */
  final byte shift;

  final @Nullable SymbolTable symbols;

  /** The next page in the same bucket of {@link HeapPages}. */
  volatile @Nullable Page next;

  private final byte[] array;
  private final int at;

  // These are in the array too, but reading them there would be one more cache miss in a row.
  private final byte offsets;
  private final int longestRecordBytes;
  private final int batchBytes;

  private final long generation;
  private final int leaderEpoch;
  private final long fetchedAtMs;
  private final int replica;

  /** Whether it was read since eviction last looked. A hint, so races are harmless. */
  private boolean used;

  /** Wraps the page that starts at {@code array[at]}, without copying it. */
  Page(
      String topic,
      int partition,
      Provenance provenance,
      byte[] array,
      int at,
      @Nullable SymbolTable symbols) {
    this.topic = topic;
    this.partition = partition;
    this.array = array;
    this.at = at;
    this.symbols = symbols;
    from = BatchHeader.baseOffset(array, at) - Run.PAGES_FROM;
    offsets = (byte) (BatchHeader.nextOffset(array, at) - Run.PAGES_FROM - from);
    shift = array[at + SHIFT];
    longestRecordBytes = Bytes.int32(array, at + LONGEST_RECORD);
    batchBytes = Bytes.int32(array, at + BATCH_BYTES);
    generation = provenance.generation();
    leaderEpoch = provenance.leaderEpoch();
    fetchedAtMs = provenance.fetchedAtMs();
    replica = provenance.replica();
  }

  /** The same page, keeping nothing alive that {@link #heapBytes} does not count. */
  Page detached() {
    byte[] own = Arrays.copyOfRange(array, at, at + BatchHeader.sizeInBytes(array, at));
    return new Page(topic, partition, this, own, 0, symbols);
  }

  /** Where a page says at which position the record of its nth offset starts. */
  static int indexEntry(int n) {
    return INDEX + Integer.BYTES * n;
  }

  /** A copy of the record at an offset that this page covers, or null if there is none. */
  public @Nullable ConsumerRecord<byte[], byte[]> record(TopicPartition owner, long offset) {
    if (!used) { // Writing every time would bounce the cache line between readers.
      used = true;
    }
    int entry = at + indexEntry((int) (offset - from));
    int start = at + Bytes.int32(array, entry);
    int end = at + Bytes.int32(array, entry + Integer.BYTES);
    if (start == end) {
      return null;
    }
    byte[] records = array;
    if (symbols != null) {
      records = symbols.decode(array, start, end, longestRecordBytes);
      start = 0;
    }
    RecordCursor cursor = new RecordCursor(owner);
    cursor.open(array, at, records, start, records.length);
    cursor.readAt(start);
    return cursor.copyAs(offset);
  }

  /** The size of the raw batch that the page was made from. */
  public int batchBytes() {
    return batchBytes;
  }

  @Override
  public long generation() {
    return generation;
  }

  @Override
  public int leaderEpoch() {
    return leaderEpoch;
  }

  @Override
  public long fetchedAtMs() {
    return fetchedAtMs;
  }

  @Override
  public int replica() {
    return replica;
  }

  long to() {
    return from + offsets;
  }

  boolean covers(String otherTopic, int otherPartition, long offset) {
    return offset >= from && offset < to() && isOf(otherTopic, otherPartition);
  }

  boolean isOf(String otherTopic, int otherPartition) {
    return partition == otherPartition && topic.equals(otherTopic);
  }

  boolean isFrom(Provenance other) {
    return generation == other.generation()
        && leaderEpoch == other.leaderEpoch()
        && fetchedAtMs == other.fetchedAtMs();
  }

  int heapBytes() {
    return OVERHEAD_BYTES + array.length;
  }

  boolean clearUsed() {
    boolean was = used;
    used = false;
    return was;
  }
}
