package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.output.JsonFormat;
import io.recordcache.cli.internal.output.RecordFormat;
import io.recordcache.cli.internal.output.TemplateFormat;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How many records to print, and how. */
final class OutputOptions {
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

  @Option(
      names = {"-J", "--json"},
      description = "One JSON object a line. Bytes that are not UTF-8 become Base64.")
  boolean json;

  /** They change nothing here, and are taken so that a kcat command line can be reused. */
  @Option(
      names = {"-C", "-e", "-q"},
      hidden = true)
  boolean[] kcatFlags = {};

  RecordFormat format() {
    if (json && template != null) {
      throw new CommandException("-f and -J contradict each other; give one");
    }
    return json ? new JsonFormat() : new TemplateFormat(template == null ? "%s\\n" : template);
  }
}
