package io.recordcache.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** The format strings of {@code kcat -f}. Keys, values and headers pass byte for byte. */
public final class TemplateFormat implements RecordFormat {
  private static final Pattern TOKEN =
      Pattern.compile("%.?|\\\\x\\p{XDigit}{1,2}|\\\\.|[^%\\\\]+|\\\\", Pattern.DOTALL);
  private static final byte[] NULL = "NULL".getBytes(UTF_8);

  private final List<RecordFormat> parts = new ArrayList<>();

  public TemplateFormat(String template) {
    for (Matcher token = TOKEN.matcher(template); token.find(); ) {
      String text = token.group();
      if (text.startsWith("%")) {
        parts.add(field(text));
      } else {
        byte[] bytes = literal(text);
        parts.add((record, out) -> out.write(bytes));
      }
    }
  }

  @Override
  public void write(ConsumerRecord<byte[], byte[]> record, OutputStream out) throws IOException {
    for (RecordFormat part : parts) {
      part.write(record, out);
    }
  }

  private static RecordFormat field(String token) {
    return switch (token) {
      case "%t" -> text(ConsumerRecord::topic);
      case "%p" -> text(ConsumerRecord::partition);
      case "%o" -> text(ConsumerRecord::offset);
      case "%T" -> text(ConsumerRecord::timestamp);
      case "%k" -> (record, out) -> writeBytes(record.key(), out);
      case "%s" -> (record, out) -> writeBytes(record.value(), out);
      case "%K" -> text(record -> length(record.key()));
      case "%S" -> text(record -> length(record.value()));
      case "%R" ->
          (record, out) ->
              out.write(ByteBuffer.allocate(Integer.BYTES).putInt(length(record.value())).array());
      case "%h" -> TemplateFormat::writeHeaders;
      case "%%" -> text(record -> "%");
      default ->
          throw new CommandException(
              "-f has '" + token + "'; the fields are %t %p %o %T %k %s %K %S %R %h, and %% is %");
    };
  }

  private static byte[] literal(String token) {
    if (token.startsWith("\\x")) {
      if (token.length() == 2) {
        throw new CommandException("-f has '\\x' without hexadecimal digits");
      }
      return new byte[] {(byte) Integer.parseInt(token.substring(2), 16)};
    }
    String text =
        switch (token) {
          case "\\n" -> "\n";
          case "\\t" -> "\t";
          case "\\r" -> "\r";
          default -> token.length() > 1 && token.startsWith("\\") ? token.substring(1) : token;
        };
    return text.getBytes(UTF_8);
  }

  private static RecordFormat text(Function<ConsumerRecord<byte[], byte[]>, Object> field) {
    return (record, out) -> out.write(field.apply(record).toString().getBytes(UTF_8));
  }

  private static void writeBytes(byte @Nullable [] bytes, OutputStream out) throws IOException {
    if (bytes != null) {
      out.write(bytes);
    }
  }

  private static int length(byte @Nullable [] bytes) {
    return bytes == null ? -1 : bytes.length;
  }

  private static void writeHeaders(ConsumerRecord<byte[], byte[]> record, OutputStream out)
      throws IOException {
    String separator = "";
    for (Header header : record.headers()) {
      out.write((separator + header.key() + "=").getBytes(UTF_8));
      out.write(header.value() == null ? NULL : header.value());
      separator = ",";
    }
  }
}
