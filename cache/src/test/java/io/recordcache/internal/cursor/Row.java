package io.recordcache.internal.cursor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.recordcache.RecordReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.record.TimestampType;

/** Everything that a record says, in a form that compares by value. */
public record Row(
    long offset,
    long timestamp,
    TimestampType timestampType,
    Optional<Integer> leaderEpoch,
    int keySize,
    int valueSize,
    String key,
    String value,
    List<String> headers) {

  public static Row of(ConsumerRecord<byte[], byte[]> record) {
    return record == null
        ? null
        : new Row(
            record.offset(),
            record.timestamp(),
            record.timestampType(),
            record.leaderEpoch(),
            record.serializedKeySize(),
            record.serializedValueSize(),
            text(record.key()),
            text(record.value()),
            texts(record.headers()));
  }

  /** The reader's record, once its views are seen to agree with its copy. */
  public static Row of(RecordReader reader) {
    Row copy = of(reader.copy());
    Row viewed =
        new Row(
            reader.offset(),
            reader.timestamp(),
            copy.timestampType,
            copy.leaderEpoch,
            copy.keySize,
            copy.valueSize,
            text(reader.key()),
            text(reader.value()),
            texts(reader.headers()));
    if (!viewed.equals(copy)) {
      throw new AssertionError("The views show " + viewed + " but the copy is " + copy);
    }
    return copy;
  }

  /** Reads to the end and closes the reader. */
  static List<Row> all(RecordReader reader) {
    try (reader) {
      List<Row> rows = new ArrayList<>();
      while (reader.next()) {
        rows.add(of(reader));
      }
      return rows;
    }
  }

  static List<Long> offsets(RecordReader reader) {
    return all(reader).stream().map(Row::offset).toList();
  }

  static String text(ByteBuffer bytes) {
    return bytes == null ? null : ISO_8859_1.decode(bytes).toString();
  }

  private static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, ISO_8859_1);
  }

  static List<String> texts(Iterable<Header> headers) {
    List<String> texts = new ArrayList<>();
    for (Header header : headers) {
      texts.add(header.key() + (header.value() == null ? " is null" : "=" + text(header.value())));
    }
    return texts;
  }
}
