package io.recordcache.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import io.recordcache.cli.internal.console.TerminalText;
import io.recordcache.internal.cursor.HeaderNames;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.Arrays;
import java.util.HexFormat;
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

  private final Encoding keys;
  private final Encoding values;
  private final byte[] delimiter;
  private final boolean terminal;

  /**
   * Keys or values may always be encoded, so that those of a binary topic have one form.
   *
   * @param terminal whether to escape all that a terminal would obey, and not only what JSON must
   */
  public JsonFormat(Encoding keys, Encoding values, byte[] delimiter, boolean terminal) {
    this.keys = keys;
    this.values = values;
    this.delimiter = delimiter;
    this.terminal = terminal;
  }

  /** A generator that neither flushes nor closes the stream. */
  public static JsonGenerator generator(OutputStream out) throws IOException {
    return JSON.createGenerator(out);
  }

  @Override
  public void write(Printable record, OutputStream out) throws IOException {
    if (terminal) {
      ByteArrayOutputStream json = new ByteArrayOutputStream();
      writeObject(record, json);
      out.write(TerminalText.escapeJson(json.toString(UTF_8)).getBytes(UTF_8));
    } else {
      writeObject(record, out);
    }
    out.write(delimiter);
  }

  private void writeObject(Printable printable, OutputStream out) throws IOException {
    ConsumerRecord<byte[], byte[]> record = printable.stored();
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
      writeField(json, "key", printable.key(), keys);
      writeField(json, "payload", printable.value(), values);
      json.writeEndObject();
    }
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
      writeBytes(json, headers[i].value(), text ? Encoding.AUTO : Encoding.BASE64);
    }
    json.writeEndArray();
    if (!textNames) {
      json.writeStringField("header_names_encoding", "base64");
    }
    if (!text) {
      json.writeStringField("headers_encoding", "base64");
    }
  }

  private void writeField(JsonGenerator json, String name, byte @Nullable [] bytes, Encoding asked)
      throws IOException {
    Encoding used = asked == Encoding.AUTO && !isText(bytes) ? Encoding.BASE64 : asked;
    json.writeFieldName(name);
    writeBytes(json, bytes, used);
    if (used != Encoding.AUTO) {
      json.writeStringField(name + "_encoding", used.toString());
    }
  }

  private static void writeBytes(JsonGenerator json, byte @Nullable [] bytes, Encoding encoding)
      throws IOException {
    if (bytes == null) {
      json.writeNull();
    } else if (encoding == Encoding.AUTO) {
      json.writeUTF8String(bytes, 0, bytes.length);
    } else if (encoding == Encoding.HEX) {
      json.writeString(HexFormat.of().formatHex(bytes));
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
