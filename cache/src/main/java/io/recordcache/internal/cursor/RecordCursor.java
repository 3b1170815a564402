package io.recordcache.internal.cursor;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * Walks the uncompressed records of one batch, and holds where the current one's fields lie.
 *
 * <pre>
 * length, attributes (int8), timestamp delta, offset delta, key, value, header count, headers
 * </pre>
 *
 * <p>Numbers are zigzag varints. A key, a value and both halves of a header are a length, negative
 * for null, and that many bytes. A record is checked whole when it is read, and one that fails is
 * not passed: reading again fails again.
 */
public final class RecordCursor {
  private static final byte[] EMPTY = {};
  private static final int MAX_VARINT_BYTES = 5;
  private static final int MAX_VARLONG_BYTES = 10;

  /** The attributes and four short varints: all that comes before a usual record's key. */
  private static final int USUAL_PREFIX_BYTES = 9;

  private final TopicPartition partition;

  // The batch.
  private byte[] array = EMPTY;
  private int next;
  private int end;
  private int remaining;
  private boolean legacy;
  private long baseOffset;
  private long baseTimestamp;
  private boolean logAppendTime;
  private boolean timestamped;
  private int leaderEpoch;

  // The record.
  private int at;
  private long offset;
  private long timestamp;
  private int keyStart;
  private int keySize;
  private int valueStart;
  private int valueSize;
  private int headersStart;
  private int headerCount;

  public RecordCursor(TopicPartition partition) {
    this.partition = partition;
  }

  /** Starts on the magic 2 batch at {@code raw[batch]}, whose records are in the given range. */
  public void open(byte[] raw, int batch, byte[] records, int start, int end) {
    baseOffset = BatchHeader.baseOffset(raw, batch);
    int count = BatchHeader.recordCount(raw, batch);
    if (count < 0) {
      throw invalid("it declares " + count + " records");
    }
    legacy = false;
    timestamped = true;
    logAppendTime = BatchHeader.isLogAppendTime(raw, batch);
    baseTimestamp =
        logAppendTime
            ? BatchHeader.maxTimestamp(raw, batch)
            : BatchHeader.baseTimestamp(raw, batch);
    leaderEpoch = BatchHeader.leaderEpoch(raw, batch);
    extend(records, end);
    next = start;
    remaining = count;
  }

  /**
   * Starts on {@code count} checked legacy messages: the one at {@code raw[batch]} or those that it
   * wraps, whose offsets count from {@code base}.
   */
  void openLegacy(byte[] raw, int batch, byte[] messages, int start, int count, long base) {
    legacy = true;
    baseOffset = base;
    timestamped = BatchHeader.magic(raw, batch) != 0;
    logAppendTime = LegacyMessage.isLogAppendTime(raw, batch);
    baseTimestamp = LegacyMessage.timestamp(raw, batch);
    leaderEpoch = -1;
    headerCount = 0;
    array = messages;
    next = start;
    remaining = count;
  }

  /** Follows records that are still being decompressed, perhaps into a larger array. */
  void extend(byte[] records, int newEnd) {
    if (array != records) { // Usually the same, and storing a reference costs a GC barrier.
      array = records;
    }
    end = newEnd;
  }

  /** Leaves the batch's remaining records unread. */
  void stop() {
    remaining = 0;
  }

  /** Lets go of the batch. */
  void clear() {
    stop();
    array = EMPTY;
  }

  boolean hasNext() {
    return remaining > 0;
  }

  /** Whether the next record has been decompressed whole, and is not the batch's last. */
  boolean hasWholeInnerRecord() {
    if (remaining <= 1 || end - next < MAX_VARINT_BYTES) {
      return false;
    }
    at = next;
    return varint(end) <= end - at;
  }

  /** Where the record that {@link #readNext} will read starts. */
  public int nextPosition() {
    return next;
  }

  void readNext() {
    int after = readAt(next);
    if (remaining == 1 && after != end && !legacy) {
      throw invalid("bytes are left over after its last record");
    }
    next = after;
    remaining--;
  }

  /** Reads the record at a position, and returns where it ends. */
  public int readAt(int position) {
    if (legacy) {
      return readLegacy(position);
    }
    int after = readUsual(position);
    return after >= 0 ? after : readAny(position);
  }

  /**
   * Reads a sound record whose varints all take one or two bytes, as nearly all do, or else returns
   * -1. A longer varint comes out negative here. They are spelled out because widths must stay
   * branches, which the processor predicts; computed, they make each load wait for the last.
   */
  private int readUsual(int position) {
    byte[] bytes = array;
    int p = position;
    if (end - p < USUAL_PREFIX_BYTES) {
      return -1;
    }
    int length = bytes[p++];
    if (length < 0) {
      length = (length & 0x7F) | (bytes[p++] << 7);
    }
    int limit = p + (length >> 1);
    p++;
    int time = bytes[p++];
    if (time < 0) {
      time = (time & 0x7F) | (bytes[p++] << 7);
    }
    int delta = bytes[p++];
    if (delta < 0) {
      delta = (delta & 0x7F) | (bytes[p++] << 7);
    }
    int key = bytes[p++];
    if (key < 0) {
      key = (key & 0x7F) | (bytes[p++] << 7);
    }
    keyStart = p;
    p += key >> 1; // Null is 1, so it takes no bytes.
    if ((length | time | delta | key | (end - limit) | (limit - p - 2)) < 0 || (length & 1) != 0) {
      return -1;
    }
    timestamp = logAppendTime ? baseTimestamp : baseTimestamp + zigzag(time);
    offset = baseOffset + zigzag(delta);
    keySize = zigzag(key);
    return keySize < -1 ? -1 : readUsualValue(bytes, p, limit);
  }

  /** The rest of {@link #readUsual}, which in one piece is too long for the JIT to inline. */
  private int readUsualValue(byte[] bytes, int position, int limit) {
    int p = position;
    int value = bytes[p++];
    if (value < 0) {
      value = (value & 0x7F) | (bytes[p++] << 7);
    }
    valueStart = p;
    p += value >> 1;
    valueSize = zigzag(value);
    if ((value | (valueSize + 1) | (limit - p - 1)) < 0) {
      return -1;
    }
    if (p + 1 == limit && bytes[p] == 0) {
      headerCount = 0;
    } else {
      at = p;
      skipHeaders(limit);
    }
    return limit;
  }

  private static int zigzag(int raw) {
    return (raw >>> 1) ^ -(raw & 1);
  }

  private int readAny(int position) {
    at = position;
    int length = varint(end);
    if (length <= 0 || length > end - at) {
      throw badLength(length, end);
    }
    int limit = at + length;
    at++;
    long timestampDelta = varlong(limit);
    timestamp = logAppendTime ? baseTimestamp : baseTimestamp + timestampDelta;
    offset = baseOffset + varint(limit);
    keySize = skipField(limit);
    keyStart = at - keySize;
    valueSize = skipField(limit);
    valueStart = at - valueSize;
    skipHeaders(limit);
    return limit;
  }

  private void skipHeaders(int limit) {
    headerCount = varint(limit);
    if (headerCount < 0) {
      throw invalid("a record declares " + headerCount + " headers");
    }
    headersStart = at;
    for (int i = 0; i < headerCount; i++) {
      if (skipField(limit) < 0) {
        throw invalid("a header has no key");
      }
      skipField(limit);
    }
    if (at != limit) {
      throw invalid("a record is longer than its fields");
    }
  }

  private int readLegacy(int position) {
    offset = baseOffset + LegacyMessage.offset(array, position);
    timestamp =
        logAppendTime && BatchHeader.magic(array, position) != 0
            ? baseTimestamp
            : LegacyMessage.timestamp(array, position);
    keyStart = LegacyMessage.keyStart(array, position);
    keySize = LegacyMessage.sizeOfField(array, keyStart);
    valueStart = LegacyMessage.valueStart(array, position);
    valueSize = LegacyMessage.sizeOfField(array, valueStart);
    return position + BatchHeader.sizeInBytes(array, position);
  }

  /** Passes a length and its bytes. Returns the length, or -1 for null. */
  private int skipField(int limit) {
    int size = varint(limit);
    if (size < 0) {
      return -1;
    }
    if (size > limit - at) {
      throw badLength(size, limit);
    }
    at += size;
    return size;
  }

  private int varint(int limit) {
    return zigzag((int) unsignedVarint(limit, MAX_VARINT_BYTES));
  }

  private long varlong(int limit) {
    long raw = unsignedVarint(limit, MAX_VARLONG_BYTES);
    return (raw >>> 1) ^ -(raw & 1);
  }

  private long unsignedVarint(int limit, int maxBytes) {
    long raw = 0;
    for (int i = 0; i < maxBytes; i++) {
      if (at >= limit) {
        throw invalid("a record is cut off");
      }
      byte part = array[at++];
      raw |= (part & 0x7FL) << (7 * i);
      if (part >= 0) {
        return raw;
      }
    }
    throw invalid("a varint is longer than " + maxBytes + " bytes");
  }

  private InvalidRecordException badLength(int length, int limit) {
    return invalid("a record declares " + length + " bytes where " + (limit - at) + " are left");
  }

  private InvalidRecordException invalid(String reason) {
    return BatchErrors.invalid(partition, baseOffset, reason);
  }

  public TopicPartition partition() {
    return partition;
  }

  public byte[] array() {
    return array;
  }

  public long offset() {
    return offset;
  }

  long timestamp() {
    return timestamp;
  }

  /** Meaningful only if there is a key; likewise {@link #valueStart}. */
  int keyStart() {
    return keyStart;
  }

  int keySize() {
    return keySize;
  }

  int valueStart() {
    return valueStart;
  }

  int valueSize() {
    return valueSize;
  }

  boolean hasHeaders() {
    return headerCount > 0;
  }

  RecordHeaders copyHeaders() {
    RecordHeaders headers = new RecordHeaders();
    at = headersStart;
    for (int i = 0; i < headerCount; i++) {
      int size = skipField(end);
      String key = new String(array, at - size, size, UTF_8);
      size = skipField(end);
      headers.add(key, copyOf(at - size, size));
    }
    return headers;
  }

  private List<byte[]> copyHeaderNames() {
    List<byte[]> names = new ArrayList<>();
    at = headersStart;
    for (int i = 0; i < headerCount; i++) {
      int size = skipField(end);
      names.add(Arrays.copyOfRange(array, at - size, at));
      skipField(end);
    }
    return names;
  }

  ConsumerRecord<byte[], byte[]> copy() {
    return copyAs(offset);
  }

  /** A copy with another offset, for a record that is not under its own batch's header. */
  public ConsumerRecord<byte[], byte[]> copyAs(long recordOffset) {
    ConsumerRecord<byte[], byte[]> record =
        new ConsumerRecord<>(
            partition.topic(),
            partition.partition(),
            recordOffset,
            timestamp,
            timestampType(),
            keySize,
            valueSize,
            copyOf(keyStart, keySize),
            copyOf(valueStart, valueSize),
            copyHeaders(),
            leaderEpoch());
    return headerCount > 0 && HeaderNames.mayHaveLostBytes(record.headers())
        ? new HeaderNames.WithNames(record, copyHeaderNames())
        : record;
  }

  Optional<Integer> leaderEpoch() {
    return leaderEpoch == -1 ? Optional.empty() : Optional.of(leaderEpoch);
  }

  TimestampType timestampType() {
    if (!timestamped) {
      return TimestampType.NO_TIMESTAMP_TYPE;
    }
    return logAppendTime ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME;
  }

  private byte @Nullable [] copyOf(int start, int size) {
    return size < 0 ? null : Arrays.copyOfRange(array, start, start + size);
  }
}
