package io.recordcache.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.output.Printable;
import io.recordcache.cli.internal.output.RecordFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/** Prints records, through deserializers if there are any. It closes those. */
final class RecordPrinter implements AutoCloseable {
  private final RecordFormat format;
  private final @Nullable Deserializer<?> keys;
  private final @Nullable Deserializer<?> values;
  private final Console console;
  private boolean allPrinted = true;

  RecordPrinter(
      RecordFormat format,
      @Nullable Deserializer<?> keys,
      @Nullable Deserializer<?> values,
      Console console) {
    this.format = format;
    this.keys = keys;
    this.values = values;
    this.console = console;
  }

  /** A record that a deserializer rejects is reported instead. */
  void print(ConsumerRecord<byte[], byte[]> record) throws IOException {
    String part = "key";
    Printable printable;
    try {
      byte[] key = deserialize(keys, record, record.key());
      part = "value";
      printable = new Printable(record, key, deserialize(values, record, record.value()));
    } catch (Exception e) {
      // A deserializer in Kotlin or Scala throws checked exceptions too.
      allPrinted = false;
      console.flush();
      console.note(
          "%s-%s at offset %s: the %s cannot be deserialized: %s"
              .formatted(
                  record.topic(),
                  record.partition(),
                  record.offset(),
                  part,
                  ErrorLine.describe(e)));
      return;
    }
    format.write(printable, console.out());
  }

  boolean allPrinted() {
    return allPrinted;
  }

  /** As in a consumer, a null key or value is not shown to the deserializer. */
  private static byte @Nullable [] deserialize(
      @Nullable Deserializer<?> deserializer,
      ConsumerRecord<byte[], byte[]> record,
      byte @Nullable [] bytes) {
    if (deserializer == null || bytes == null) {
      return bytes;
    }
    // Some deserializers remove the headers that they use, so each gets a copy.
    Headers headers =
        new ProducerRecord<>(record.topic(), null, null, null, bytes, record.headers()).headers();
    Object result = deserializer.deserialize(record.topic(), headers, ByteBuffer.wrap(bytes));
    if (result instanceof ByteBuffer buffer) {
      byte[] remaining = new byte[buffer.remaining()];
      buffer.get(remaining);
      return remaining;
    }
    return result == null || result instanceof byte[]
        ? (byte[]) result
        : result.toString().getBytes(UTF_8);
  }

  @Override
  public void close() {
    try (keys) {
      if (values != null) {
        values.close();
      }
    }
  }
}
