package io.recordcache.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.input.Spelling;
import io.recordcache.cli.internal.output.JsonFormat;
import io.recordcache.cli.internal.output.RecordFormat;
import io.recordcache.cli.internal.output.TemplateFormat;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How many records to print, and how. */
final class OutputOptions {
  private static final List<String> ENCODINGS = List.of("auto", "base64");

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
      paramLabel = "auto|base64",
      description = "With base64, -J gives every value that form, text or not.")
  String payloadEncoding = "auto";

  @Option(
      names = "--key-encoding",
      paramLabel = "auto|base64",
      description = "The same for keys, and -k then takes them in Base64.")
  String keyEncoding = "auto";

  @Option(names = "-u", description = "Write each record out at once.")
  boolean unbuffered;

  /** kcat's flag to stop at the end, which matters only to {@code recordcache -C}. */
  @Option(names = "-e", hidden = true)
  boolean[] stopAtEnd = {};

  /** They change nothing here, and are taken so that a kcat command line can be reused. */
  @Option(
      names = {"-C", "-q"},
      hidden = true)
  boolean[] kcatFlags = {};

  /** A key as the user wrote it. */
  byte[] keyBytes(String key) {
    if (!keysInBase64()) {
      return key.getBytes(UTF_8);
    }
    try {
      return Base64.getDecoder().decode(key.strip());
    } catch (IllegalArgumentException e) {
      throw new CommandException(
          ErrorLine.oneLine("the key '" + key + "' is not Base64, as --key-encoding says"));
    }
  }

  private boolean keysInBase64() {
    return isBase64("--key-encoding", keyEncoding);
  }

  RecordFormat format() {
    RecordFormat format = bufferedFormat();
    if (!unbuffered) {
      return format;
    }
    return (record, out) -> {
      format.write(record, out);
      out.flush();
    };
  }

  /** As in kcat, {@code -f} overrides {@code -K} and {@code -D}. */
  private RecordFormat bufferedFormat() {
    boolean keysInBase64 = keysInBase64();
    boolean valuesInBase64 = isBase64("--payload-encoding", payloadEncoding);
    if (json) {
      if (template != null) {
        throw new CommandException("-f and -J contradict each other; give one");
      }
      return new JsonFormat(keysInBase64, valuesInBase64, TemplateFormat.unescape("-D", delimiter));
    }
    if (valuesInBase64) {
      throw new CommandException("--payload-encoding needs -J");
    }
    return template != null
        ? TemplateFormat.of(template, spellNull)
        : TemplateFormat.delimited(keyDelimiter, delimiter, spellNull);
  }

  private static boolean isBase64(String option, String encoding) {
    if (ENCODINGS.stream().noneMatch(encoding::equalsIgnoreCase)) {
      throw new CommandException(
          "%s takes auto or base64, not '%s'%s"
              .formatted(option, encoding, Spelling.suggest(encoding, ENCODINGS)));
    }
    return encoding.equalsIgnoreCase("base64");
  }
}
