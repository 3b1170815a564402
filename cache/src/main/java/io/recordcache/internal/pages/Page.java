package io.recordcache.internal.pages;

import io.recordcache.internal.codec.Bytes;
import io.recordcache.internal.cursor.RecordCursor;
import io.recordcache.internal.log.Provenance;
import io.recordcache.internal.pages.fsst.SymbolTable;
import io.recordcache.storage.internal.BatchHeader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The records that one batch has in a short range of offsets, each readable alone. Thread-safe. A
 * page does not know whether it may be served: the fetch cache decides that from its provenance.
 *
 * <p>A lookup's time goes to cache misses, so all that it needs is in this object and one array:
 *
 * <pre>
 * the batch's header
 * for each offset, and once more: where its record starts (int32); a gap's record is empty
 * the records in Kafka's format, each encoded by the symbol table if there is one
 * </pre>
 */
public final class Page implements Provenance {
  /** This object, the array's header, and its mean padding. */
  private static final int OVERHEAD_BYTES = 80 + 16 + 4;

  final String topic;
  final int partition;
  final long from;

  /** The page lies within one aligned span of {@code 1 << shift} offsets. */
  final byte shift;

  final @Nullable SymbolTable symbols;

  /** The next page in the tier's bucket. */
  volatile @Nullable Page next;

  private final byte offsets;
  private final byte[] bytes;
  private final int longestRecordBytes;

  /** It is in the array too, but reading it there would be one more cache miss in a row. */
  private final int batchBytes;

  private final long generation;
  private final int leaderEpoch;
  private final long fetchedAtMs;
  private final int replica;

  /** Whether it was read since the tier last looked. A hint, so races are harmless. */
  private boolean used;

  /** The offsets {@code [from, to)} of a partition, which lie in one span. */
  record Range(String topic, int partition, long from, long to, int shift) {}

  Page(
      Range range,
      Provenance provenance,
      byte[] bytes,
      @Nullable SymbolTable symbols,
      int longestRecordBytes) {
    topic = range.topic;
    partition = range.partition;
    from = range.from;
    offsets = (byte) (range.to - range.from);
    shift = (byte) range.shift;
    generation = provenance.generation();
    leaderEpoch = provenance.leaderEpoch();
    fetchedAtMs = provenance.fetchedAtMs();
    replica = provenance.replica();
    this.bytes = bytes;
    this.symbols = symbols;
    this.longestRecordBytes = longestRecordBytes;
    batchBytes = BatchHeader.sizeInBytes(bytes, 0);
  }

  /** Where the array says at which position the record of the nth offset starts. */
  static int indexEntry(int n) {
    return BatchHeader.SIZE + Integer.BYTES * n;
  }

  /** A copy of the record at an offset that this page covers, or null if there is none. */
  public @Nullable ConsumerRecord<byte[], byte[]> record(TopicPartition owner, long offset) {
    if (!used) { // Writing every time would bounce the cache line between readers.
      used = true;
    }
    int entry = indexEntry((int) (offset - from));
    int start = Bytes.int32(bytes, entry);
    int end = Bytes.int32(bytes, entry + Integer.BYTES);
    if (start == end) {
      return null;
    }
    byte[] records = bytes;
    if (symbols != null) {
      records = symbols.decode(bytes, start, end, longestRecordBytes);
      start = 0;
    }
    RecordCursor cursor = new RecordCursor(owner);
    cursor.open(bytes, 0, records, start, records.length);
    cursor.readAt(start);
    return cursor.copy();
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

  boolean covers(String otherTopic, int otherPartition, long offset) {
    return offset >= from
        && offset - from < offsets
        && partition == otherPartition
        && topic.equals(otherTopic);
  }

  boolean isFrom(Provenance other) {
    return generation == other.generation()
        && leaderEpoch == other.leaderEpoch()
        && fetchedAtMs == other.fetchedAtMs();
  }

  int arrayBytes() {
    return bytes.length;
  }

  int heapBytes() {
    return OVERHEAD_BYTES + bytes.length;
  }

  boolean clearUsed() {
    boolean was = used;
    used = false;
    return was;
  }
}
