package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.input.Spelling;
import io.recordcache.cli.internal.output.Encoding;
import io.recordcache.cli.internal.output.JsonFormat;
import io.recordcache.cli.internal.output.RecordFormat;
import io.recordcache.cli.internal.output.TemplateFormat;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** How many records to print, and how. */
final class OutputOptions {
  static final class EncodingName implements ITypeConverter<Encoding> {
    @Override
    public Encoding convert(String text) {
      try {
        return Encoding.valueOf(text.toUpperCase(Locale.ROOT));
      } catch (IllegalArgumentException e) {
        List<String> names = Stream.of(Encoding.values()).map(Encoding::toString).toList();
        throw new TypeConversionException(
            "'" + text + "' is not auto, base64 or hex" + Spelling.suggest(text, names));
      }
    }
  }

  @Option(
      names = {"-c", "--count"},
      paramLabel = "N",
      converter = NonNegative.class,
      description = "Stop after this many records in all.")
  long count = Long.MAX_VALUE;

  @Option(
      names = {"-f", "--format"},
      paramLabel = "FORMAT",
      description = {
        "%%t topic, %%p partition, %%o offset, %%T timestamp,",
        "%%k key, %%s value, %%K and %%S their sizes,",
        "%%h headers, \\n, \\t. Default: '%%s\\n'."
      })
  @Nullable String template;

  @Option(names = "-K", paramLabel = "TEXT", description = "Print the key first, then this.")
  @Nullable String keyDelimiter;

  @Option(
      names = "-D",
      paramLabel = "TEXT",
      description = "Print this after each record. Default: '\\n'.")
  String delimiter = "\\n";

  @Option(names = "-Z", description = "Print a null or empty key or value as NULL.")
  boolean spellNull;

  @Option(
      names = {"-J", "--json"},
      description = "One JSON object a line. Bytes that are not UTF-8 become Base64.")
  boolean json;

  @Option(
      names = "--payload-encoding",
      paramLabel = "auto|base64|hex",
      converter = EncodingName.class,
      description = "With base64 or hex, -J gives every value that form, text or not.")
  Encoding payloadEncoding = Encoding.AUTO;

  @Option(
      names = "--key-encoding",
      paramLabel = "auto|base64|hex",
      converter = EncodingName.class,
      description = "The same for keys, and -k then takes them in that form.")
  Encoding keyEncoding = Encoding.AUTO;

  @Option(
      names = "--value-deserializer",
      paramLabel = "CLASS",
      description = "Print values through this Kafka Deserializer, configured by -X and -F.")
  @Nullable String valueDeserializer;

  @Option(names = "--key-deserializer", paramLabel = "CLASS", description = "The same for keys.")
  @Nullable String keyDeserializer;

  @Option(
      names = "--key-serializer",
      paramLabel = "CLASS",
      description = "Turn the keys of -k into bytes with this Kafka Serializer.")
  @Nullable String keySerializer;

  @Option(names = "-u", description = "Write each record out at once.")
  boolean unbuffered;

  /** kcat's flag to stop at the end, which matters only to {@code recordcache -C}. */
  @Option(names = "-e", hidden = true)
  boolean[] stopAtEnd = {};

  /** kcat's flag to outlast an outage. It matters to a read that does not follow. */
  @Option(names = "-E", hidden = true)
  boolean[] keepTrying = {};

  /** They change nothing here, and are taken so that a kcat command line can be reused. */
  @Option(
      names = {"-C", "-q"},
      hidden = true)
  boolean[] kcatFlags = {};

  /** Reads the keys of {@code -k}. The caller closes it. */
  KeyParser keyParser(CacheOptions options, Console console) throws IOException {
    return keySerializer == null
        ? new KeyParser(keyEncoding)
        : new KeyParser(keySerializer, options.settingsForPlugins(console));
  }

  /** Checks these options before anything is opened. The caller closes it. */
  RecordPrinter printer(CacheOptions options, Console console) throws IOException {
    if (keySerializer != null && keyEncoding != Encoding.AUTO) {
      throw contradiction("--key-encoding", "--key-serializer");
    }
    if (valueDeserializer != null && payloadEncoding != Encoding.AUTO) {
      throw contradiction("--payload-encoding", "--value-deserializer");
    }
    RecordFormat buffered = format(console.outIsTerminal());
    RecordFormat flushing =
        (record, out) -> {
          buffered.write(record, out);
          out.flush();
        };
    return new RecordPrinter(
        unbuffered ? flushing : buffered,
        deserializer(keyDeserializer, true, options, console),
        deserializer(valueDeserializer, false, options, console),
        console);
  }

  @SuppressWarnings("unchecked") // Only a raw type has a class literal.
  private static @Nullable Deserializer<?> deserializer(
      @Nullable String className, boolean isKey, CacheOptions options, Console console)
      throws IOException {
    if (className == null) {
      return null;
    }
    Map<String, String> settings = options.settingsForPlugins(console);
    return Plugins.create(
        isKey ? "--key-deserializer" : "--value-deserializer",
        className,
        Deserializer.class,
        made -> made.configure(settings, isKey));
  }

  /** As in kcat, {@code -f} overrides {@code -K} and {@code -D}. */
  private RecordFormat format(boolean terminal) {
    if (json) {
      if (template != null) {
        throw contradiction("-f", "-J");
      }
      // Beside a deserializer, the key's encoding is only that of -k.
      return new JsonFormat(
          keyDeserializer == null ? keyEncoding : Encoding.AUTO,
          payloadEncoding,
          TemplateFormat.unescape("-D", delimiter),
          terminal);
    }
    if (payloadEncoding != Encoding.AUTO) {
      throw new CommandException("--payload-encoding needs -J");
    }
    TemplateFormat.Style style = new TemplateFormat.Style(spellNull, terminal);
    return template != null
        ? TemplateFormat.of(template, style)
        : TemplateFormat.delimited(keyDelimiter, delimiter, style);
  }

  private static CommandException contradiction(String one, String other) {
    return new CommandException(one + " and " + other + " contradict each other; give one");
  }
}
