package io.recordcache.internal.cursor;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.internal.cursor.KafkaReference.Entry;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;

/** Makes raw batches, and alters them in the ways that brokers, other clients and faults do. */
public final class Logs {
  public static final TopicPartition PARTITION = new TopicPartition("orders", 3);
  public static final int HEADER = 61;

  private Logs() {}

  /** A magic 2 batch with a record of about 100 bytes at each offset of {@code [from, to)}. */
  public static byte[] batch(Codec codec, long from, long to) {
    return batch(codec, from, LongStream.range(from, to).mapToObj(Logs::entry).toList());
  }

  public static byte[] batch(Codec codec, long baseOffset, List<Entry> entries) {
    return KafkaReference.encode(2, codec, TimestampType.CREATE_TIME, 5, baseOffset, entries);
  }

  public static Entry entry(long offset) {
    String value = "{\"id\":%d,\"hash\":%d,\"pad\":\"%s\"}";
    return new Entry(
        offset,
        1000 + offset,
        ("key-" + offset).getBytes(UTF_8),
        value.formatted(offset, new Random(offset).nextLong(), "x".repeat(50)).getBytes(UTF_8));
  }

  /** Consecutive batches from offset 0. */
  public static byte[] log(Codec codec, int batches, int recordsEach) {
    return concat(
        LongStream.range(0, batches)
            .mapToObj(i -> batch(codec, i * recordsEach, (i + 1) * recordsEach))
            .toArray(byte[][]::new));
  }

  public static byte[] concat(byte[]... parts) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    Arrays.stream(parts).forEach(all::writeBytes);
    return all.toByteArray();
  }

  public static List<byte[]> split(byte[] log) {
    List<byte[]> batches = new ArrayList<>();
    for (int at = 0; at < log.length; ) {
      int end = at + 12 + ByteBuffer.wrap(log).getInt(at + 8);
      batches.add(Arrays.copyOfRange(log, at, end));
      at = end;
    }
    return batches;
  }

  public static byte[] payload(byte[] batch) {
    return Arrays.copyOfRange(batch, HEADER, batch.length);
  }

  /** The batch's header over other bytes, which it says are in this codec. */
  public static byte[] withPayload(byte[] batch, Codec codec, byte[] payload) {
    byte[] changed = concat(Arrays.copyOf(batch, HEADER), payload);
    changed[22] = (byte) ((changed[22] & ~7) | codec.id);
    return sealed(changed);
  }

  /** A batch that fails if anything tries to decompress it. */
  public static byte[] poisoned(long from, long to) {
    return withPayload(batch(Codec.NONE, from, to), Codec.ZSTD, new byte[1000]);
  }

  public static byte[] spanning(byte[] batch, int lastOffsetDelta) {
    return sealed(ByteBuffer.wrap(batch.clone()).putInt(23, lastOffsetDelta).array());
  }

  public static byte[] withCount(byte[] batch, int count) {
    return sealed(ByteBuffer.wrap(batch.clone()).putInt(57, count).array());
  }

  /** What compaction leaves of a batch when it removes every record. */
  public static byte[] emptied(byte[] batch) {
    return withCount(withPayload(batch, Codec.NONE, new byte[0]), 0);
  }

  public static byte[] asControl(byte[] batch) {
    byte[] changed = batch.clone();
    changed[22] |= 0x30;
    return sealed(changed);
  }

  public static byte[] marker(long offset, boolean commit) {
    byte[] key = {0, 0, 0, (byte) (commit ? 1 : 0)};
    return asControl(batch(Codec.NONE, offset, List.of(new Entry(offset, 0, key, new byte[6]))));
  }

  /** Sets the length and the CRC of a batch of any magic to match its bytes. */
  public static byte[] sealed(byte[] batch) {
    ByteBuffer buffer = ByteBuffer.wrap(batch).putInt(8, batch.length - 12);
    if (batch[16] == 2) {
      CRC32C crc = new CRC32C();
      crc.update(batch, 21, batch.length - 21);
      buffer.putInt(17, (int) crc.getValue());
    } else {
      CRC32 crc = new CRC32();
      crc.update(batch, 16, batch.length - 16);
      buffer.putInt(12, (int) crc.getValue());
    }
    return batch;
  }

  /** A log as a broker could hold it: any magic and codec, with gaps, markers and empty batches. */
  public static byte[] random(Random random, int maxBatches) {
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    long next = random.nextBoolean() ? random.nextInt(3) : random.nextLong(1L << 50);
    for (int i = random.nextInt(maxBatches) + 1; i > 0; i--) {
      int magic = Math.min(2, random.nextInt(5));
      boolean gaps = random.nextInt(3) == 0;
      long base = next;
      List<Entry> entries = new ArrayList<>();
      for (int n = 1 + random.nextInt(random.nextBoolean() ? 4 : 40); n > 0; n--) {
        next += gaps ? random.nextInt(3) : 0;
        entries.add(randomEntry(random, next++, magic));
      }
      byte[] batch =
          KafkaReference.encode(
              magic,
              Codec.withId(random.nextInt(magic == 2 ? 5 : 4)),
              magic > 0 && random.nextInt(4) == 0
                  ? TimestampType.LOG_APPEND_TIME
                  : TimestampType.CREATE_TIME,
              magic == 2 ? random.nextInt(300) - 1 : -1,
              base,
              entries);
      if (magic == 2) {
        next += gaps ? random.nextInt(3) : 0;
        batch = spanning(batch, (int) (next - 1 - base));
        int kind = random.nextInt(12);
        batch = kind == 0 ? emptied(batch) : kind == 1 ? asControl(batch) : batch;
      }
      log.writeBytes(batch);
      next += gaps ? random.nextInt(5) : 0;
    }
    return log.toByteArray();
  }

  public static Entry randomEntry(Random random, long offset, int magic) {
    Header[] headers = new Header[magic == 2 && random.nextBoolean() ? random.nextInt(4) : 0];
    for (int i = 0; i < headers.length; i++) {
      String key = List.of("", "x", "trace-id", "größe").get(random.nextInt(4));
      headers[i] = new RecordHeader(key, randomBytes(random, 20));
    }
    long timestamp = random.nextInt(4) == 0 ? random.nextLong(Long.MAX_VALUE) : random.nextInt(200);
    int maxValueBytes = random.nextInt(200) == 0 ? 150_000 : 300;
    return new Entry(
        offset, timestamp, randomBytes(random, 20), randomBytes(random, maxValueBytes), headers);
  }

  private static byte[] randomBytes(Random random, int maxBytes) {
    int kind = random.nextInt(8);
    if (kind == 0) {
      return null;
    }
    byte[] bytes = new byte[kind == 1 ? 0 : random.nextInt(maxBytes)];
    random.nextBytes(bytes);
    for (int i = 7; kind > 4 && i < bytes.length; i++) {
      bytes[i] = bytes[i - 7];
    }
    return bytes;
  }
}
