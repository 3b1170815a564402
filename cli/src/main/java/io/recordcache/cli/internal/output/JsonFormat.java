package io.recordcache.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import io.recordcache.internal.cursor.HeaderNames;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * The envelope of {@code kcat -J}, one object a line, made lossless: bytes that are not UTF-8 are
 * Base64, and a field such as {@code "payload_encoding":"base64"} says so. Not thread-safe.
 */
public final class JsonFormat implements RecordFormat {
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .disable(StreamWriteFeature.AUTO_CLOSE_CONTENT)
          .disable(StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
          .build();

  private final CharsetDecoder decoder = UTF_8.newDecoder();
  private final CharBuffer scratch = CharBuffer.allocate(4096);

  private final boolean keysInBase64;
  private final boolean valuesInBase64;
  private final byte[] delimiter;

  /** Keys or values may be Base64 always, so that those of a binary topic have one form. */
  public JsonFormat(boolean keysInBase64, boolean valuesInBase64, byte[] delimiter) {
    this.keysInBase64 = keysInBase64;
    this.valuesInBase64 = valuesInBase64;
    this.delimiter = delimiter;
  }

  /** A generator that neither flushes nor closes the stream. */
  public static JsonGenerator generator(OutputStream out) throws IOException {
    return JSON.createGenerator(out);
  }

  @Override
  public void write(ConsumerRecord<byte[], byte[]> record, OutputStream out) throws IOException {
    try (JsonGenerator json = generator(out)) {
      json.writeStartObject();
      json.writeStringField("topic", record.topic());
      json.writeNumberField("partition", record.partition());
      json.writeNumberField("offset", record.offset());
      json.writeStringField(
          "tstype",
          switch (record.timestampType()) {
            case CREATE_TIME -> "create";
            case LOG_APPEND_TIME -> "logappend";
            case NO_TIMESTAMP_TYPE -> "unknown";
          });
      json.writeNumberField("ts", record.timestamp());
      writeHeaders(json, record);
      writeField(json, "key", record.key(), keysInBase64);
      writeField(json, "payload", record.value(), valuesInBase64);
      json.writeEndObject();
    }
    out.write(delimiter);
  }

  /** Names and values alternate in one array, as in kcat, so order and repeated names survive. */
  private void writeHeaders(JsonGenerator json, ConsumerRecord<byte[], byte[]> record)
      throws IOException {
    Header[] headers = record.headers().toArray();
    if (headers.length == 0) {
      return;
    }
    boolean text = Arrays.stream(headers).allMatch(header -> isText(header.value()));
    List<byte[]> names = HeaderNames.of(record);
    boolean textNames = names.stream().allMatch(this::isText);
    json.writeArrayFieldStart("headers");
    for (int i = 0; i < headers.length; i++) {
      if (textNames) {
        json.writeString(headers[i].key());
      } else {
        json.writeBinary(names.get(i));
      }
      writeBytes(json, headers[i].value(), text);
    }
    json.writeEndArray();
    if (!textNames) {
      json.writeStringField("header_names_encoding", "base64");
    }
    if (!text) {
      json.writeStringField("headers_encoding", "base64");
    }
  }

  private void writeField(JsonGenerator json, String name, byte @Nullable [] bytes, boolean base64)
      throws IOException {
    boolean text = !base64 && isText(bytes);
    json.writeFieldName(name);
    writeBytes(json, bytes, text);
    if (!text) {
      json.writeStringField(name + "_encoding", "base64");
    }
  }

  private static void writeBytes(JsonGenerator json, byte @Nullable [] bytes, boolean text)
      throws IOException {
    if (bytes == null) {
      json.writeNull();
    } else if (text) {
      json.writeUTF8String(bytes, 0, bytes.length);
    } else {
      json.writeBinary(bytes);
    }
  }

  private boolean isText(byte @Nullable [] bytes) {
    if (bytes == null) {
      return true;
    }
    ByteBuffer in = ByteBuffer.wrap(bytes);
    decoder.reset();
    CoderResult result;
    do {
      result = decoder.decode(in, scratch.clear(), true);
    } while (result.isOverflow());
    return !result.isError();
  }
}
