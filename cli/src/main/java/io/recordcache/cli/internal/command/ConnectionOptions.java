package io.recordcache.cli.internal.command;

import io.recordcache.SecurityOptions;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.Logging;
import io.recordcache.cli.internal.input.SettingNames;
import io.recordcache.cli.internal.input.SettingsFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How to reach the brokers. {@code -b} overrides {@code -X}, which overrides {@code -F}. */
final class ConnectionOptions {
  @Option(
      names = {"-b", "--brokers"},
      paramLabel = "HOST:PORT",
      description = "Bootstrap brokers, with commas.")
  @Nullable String brokers;

  @Option(
      names = {"-F", "--config"},
      paramLabel = "FILE",
      description = "A kcat file or a Java client.properties.")
  @Nullable Path file;

  @Option(
      names = "-X",
      paramLabel = "KEY=VALUE",
      description = "A librdkafka or Java client setting. Repeatable.")
  List<String> overrides = new ArrayList<>();

  @Option(
      names = {"-v", "--verbose"},
      description = "Log what the Kafka client and the cache do.")
  boolean verbose;

  /** The Java client's settings. */
  Map<String, Object> config(Console console) throws IOException {
    if (verbose) {
      Logging.enable();
    }
    Map<String, String> settings =
        file == null ? new LinkedHashMap<>() : SettingsFile.read(file, console::note);
    for (String override : overrides) {
      int equals = override.indexOf('=');
      if (equals <= 0) {
        throw new CommandException("-X takes key=value, such as -X security.protocol=ssl");
      }
      override(settings, override.substring(0, equals).strip(), override.substring(equals + 1));
    }
    if (brokers != null) {
      override(settings, "bootstrap.servers", brokers);
    }
    settings.keySet().removeIf(SettingNames::isIrrelevant);
    // librdkafka takes it in any case.
    settings.computeIfPresent("isolation.level", (key, level) -> level.toLowerCase(Locale.ROOT));
    settings.putIfAbsent("client.id", "recordcache");

    Map<String, Object> config = SecurityOptions.translate(settings);
    for (String key : settings.keySet()) {
      if (!SettingNames.isKnown(key)) {
        console.note(key + " is not a known setting");
      }
    }
    return config;
  }

  private static void override(Map<String, String> settings, String key, String value) {
    String name = SettingNames.canonical(key);
    settings.keySet().removeIf(other -> SettingNames.canonical(other).equals(name));
    settings.put(key, value);
  }
}
