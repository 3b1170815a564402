package io.recordcache.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.TerminalText;
import io.recordcache.internal.cursor.HeaderNames;
import java.io.ByteArrayOutputStream;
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

/** The format strings of {@code kcat -f}. A pipe gets a record byte for byte. */
public record TemplateFormat(List<RecordFormat> parts) implements RecordFormat {
  private static final Pattern TOKEN =
      Pattern.compile("%.?|\\\\x\\p{XDigit}{1,2}|\\\\.|[^%\\\\]+|\\\\", Pattern.DOTALL);
  private static final Pattern ESCAPE_OR_TEXT =
      Pattern.compile("\\\\x\\p{XDigit}{1,2}|\\\\.|[^\\\\]+|\\\\", Pattern.DOTALL);
  private static final byte[] NULL = "NULL".getBytes(UTF_8);

  /**
   * How a record's own bytes are written. The text of the format is the user's, and always passes.
   *
   * @param spellNull whether a key or value with no bytes is written as NULL, as by kcat's -Z
   * @param terminal whether what a terminal would obey is spelled out
   */
  public record Style(boolean spellNull, boolean terminal) {
    private void write(byte[] bytes, OutputStream out) throws IOException {
      out.write(terminal ? TerminalText.escape(bytes) : bytes);
    }
  }

  /** The format of {@code -f}. */
  public static TemplateFormat of(String template, Style style) {
    List<RecordFormat> parts = new ArrayList<>();
    for (Matcher token = TOKEN.matcher(template); token.find(); ) {
      String text = token.group();
      parts.add(text.startsWith("%") ? field(text, style) : fixed(literal("-f", text)));
    }
    return new TemplateFormat(parts);
  }

  /** The format of {@code -K} and {@code -D}: the key if it has a delimiter, and the value. */
  public static TemplateFormat delimited(
      @Nullable String keyDelimiter, String delimiter, Style style) {
    List<RecordFormat> parts = new ArrayList<>();
    if (keyDelimiter != null) {
      parts.add(field("%k", style));
      parts.add(fixed(unescape("-K", keyDelimiter)));
    }
    parts.add(field("%s", style));
    parts.add(fixed(unescape("-D", delimiter)));
    return new TemplateFormat(parts);
  }

  /** The bytes of an option's text, which has a format's escapes and no fields. */
  public static byte[] unescape(String option, String text) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (Matcher token = ESCAPE_OR_TEXT.matcher(text); token.find(); ) {
      bytes.writeBytes(literal(option, token.group()));
    }
    return bytes.toByteArray();
  }

  private static RecordFormat fixed(byte[] bytes) {
    return (record, out) -> out.write(bytes);
  }

  @Override
  public void write(Printable record, OutputStream out) throws IOException {
    for (RecordFormat part : parts) {
      part.write(record, out);
    }
  }

  private static RecordFormat field(String token, Style style) {
    return switch (token) {
      case "%t" -> text(ConsumerRecord::topic);
      case "%p" -> text(ConsumerRecord::partition);
      case "%o" -> text(ConsumerRecord::offset);
      case "%T" -> text(ConsumerRecord::timestamp);
      case "%k" -> (record, out) -> writeBytes(record.key(), style, out);
      case "%s" -> (record, out) -> writeBytes(record.value(), style, out);
      case "%K" -> text(record -> length(record.key()));
      case "%S" -> text(record -> length(record.value()));
      // It frames the value that follows, so it is the size of what is printed.
      case "%R" ->
          (record, out) ->
              style.write(
                  ByteBuffer.allocate(Integer.BYTES).putInt(length(record.value())).array(), out);
      case "%h" -> (record, out) -> writeHeaders(record.stored(), style, out);
      case "%%" -> text(record -> "%");
      default ->
          throw new CommandException(
              "-f has '" + token + "'; the fields are %t %p %o %T %k %s %K %S %R %h, and %% is %");
    };
  }

  private static byte[] literal(String option, String token) {
    if (token.startsWith("\\x")) {
      if (token.length() == 2) {
        throw new CommandException(option + " has '\\x' without hexadecimal digits");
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
    return (record, out) -> out.write(field.apply(record.stored()).toString().getBytes(UTF_8));
  }

  private static void writeBytes(byte @Nullable [] bytes, Style style, OutputStream out)
      throws IOException {
    if (bytes != null && bytes.length > 0) {
      style.write(bytes, out);
    } else if (style.spellNull()) {
      out.write(NULL);
    }
  }

  private static int length(byte @Nullable [] bytes) {
    return bytes == null ? -1 : bytes.length;
  }

  private static void writeHeaders(
      ConsumerRecord<byte[], byte[]> record, Style style, OutputStream out) throws IOException {
    Header[] headers = record.headers().toArray();
    List<byte[]> names = HeaderNames.of(record);
    for (int i = 0; i < headers.length; i++) {
      if (i > 0) {
        out.write(',');
      }
      style.write(names.get(i), out);
      out.write('=');
      style.write(headers[i].value() == null ? NULL : headers[i].value(), out);
    }
  }
}
