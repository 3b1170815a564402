package io.recordcache.testkit;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * All that a {@link ConsumerRecord} says, as a value to compare and print.
 *
 * <p>Bytes are held as text, without loss: printable ASCII stands for itself, and a backslash or
 * any other byte is written {@code \xNN}. Null stays null.
 */
public record RecordSnapshot(
    String topic,
    int partition,
    long offset,
    long timestamp,
    TimestampType timestampType,
    Optional<Integer> leaderEpoch,
    @Nullable String key,
    @Nullable String value,
    List<Header> headers,
    int serializedKeySize,
    int serializedValueSize) {

  /** One header. Their order counts, and keys may repeat. */
  public record Header(String key, @Nullable String value) {}

  public static RecordSnapshot of(ConsumerRecord<byte[], byte[]> record) {
    return new RecordSnapshot(
        record.topic(),
        record.partition(),
        record.offset(),
        record.timestamp(),
        record.timestampType(),
        record.leaderEpoch(),
        text(record.key()),
        text(record.value()),
        Arrays.stream(record.headers().toArray())
            .map(header -> new Header(header.key(), text(header.value())))
            .toList(),
        record.serializedKeySize(),
        record.serializedValueSize());
  }

  public static List<RecordSnapshot> ofAll(Iterable<ConsumerRecord<byte[], byte[]>> records) {
    List<RecordSnapshot> snapshots = new ArrayList<>();
    records.forEach(record -> snapshots.add(of(record)));
    return snapshots;
  }

  private static @Nullable String text(byte @Nullable [] bytes) {
    if (bytes == null) {
      return null;
    }
    StringBuilder text = new StringBuilder(bytes.length);
    for (byte each : bytes) {
      if (each >= ' ' && each <= '~' && each != '\\') {
        text.append((char) each);
      } else {
        HexFormat.of().toHexDigits(text.append("\\x"), each);
      }
    }
    return text.toString();
  }
}
