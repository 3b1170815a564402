package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.Logging;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.input.SettingNames;
import io.recordcache.cli.internal.input.SettingsFile;
import io.recordcache.internal.security.Translation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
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
      description =
          "A kcat file or a Java client.properties. Repeatable. Default, if no broker is named: $KCAT_CONFIG or ~/.config/kcat.conf.")
  List<Path> files = new ArrayList<>();

  @Option(
      names = "-X",
      paramLabel = "KEY=VALUE",
      description = "A librdkafka or Java client setting. Repeatable.")
  List<String> overrides = new ArrayList<>();

  @Option(
      names = {"-v", "--verbose"},
      description = "Log what the Kafka client and the cache do.")
  boolean verbose;

  /** kcat's limit on the wait for a broker. */
  @Option(names = "-m", converter = NonNegative.Int.class, hidden = true)
  @Nullable Integer timeoutSeconds;

  /** The settings as given. They are read once, since a file may be a pipe. */
  private @Nullable Map<String, String> given;

  private final Set<String> writtenForJava = new HashSet<>();

  /** Whether a serializer or deserializer has the settings too, and may know others. */
  private boolean sharedWithPlugins;

  /**
   * The Java client's settings.
   *
   * @param connects whether a broker is needed. If nothing names one, kcat's own file is read.
   */
  Map<String, Object> config(boolean connects, Console console) throws IOException {
    Map<String, String> settings = untranslated(connects, console);
    Map<String, Object> config = Translation.of(settings, writtenForJava, console::note);
    for (String key : settings.keySet()) {
      if (config.containsKey(key) && !SettingNames.isKnown(key)) {
        String suggestion = SettingNames.suggest(key);
        if (!sharedWithPlugins || !suggestion.isEmpty()) {
          console.note(key + " is not a known setting" + suggestion);
        }
      }
    }
    if (connects && !config.containsKey("bootstrap.servers")) {
      throw new CommandException("no broker is named; give -b, or -F with bootstrap.servers");
    }
    return config;
  }

  /** The same settings under the names that they were given, which may be librdkafka's. */
  Map<String, String> untranslated(boolean connects, Console console) throws IOException {
    Map<String, String> settings = new LinkedHashMap<>(given(connects, console));
    settings.keySet().removeIf(SettingNames::isIrrelevant);
    // librdkafka takes it in any case.
    settings.computeIfPresent("isolation.level", (key, level) -> level.toLowerCase(Locale.ROOT));
    settings.putIfAbsent("client.id", "recordcache");
    return settings;
  }

  /** All settings as they were given, those about schemas and deserializing included. */
  Map<String, String> forPlugins(boolean connects, Console console) throws IOException {
    sharedWithPlugins = true;
    return new LinkedHashMap<>(given(connects, console));
  }

  private boolean namesBrokers() {
    return brokers != null
        || overrides.stream()
            .map(override -> SettingNames.canonical(override.split("=", 2)[0].strip()))
            .anyMatch("bootstrap.servers"::equals);
  }

  private static List<Path> kcatsFile(Console console) {
    String named = console.variable("KCAT_CONFIG");
    if (named != null && !named.isEmpty()) {
      if (!Files.exists(Path.of(named))) {
        throw new CommandException("$KCAT_CONFIG is " + named + ", which does not exist");
      }
      return List.of(Path.of(named));
    }
    Path usual = console.home().resolve(".config/kcat.conf");
    return Files.exists(usual) ? List.of(usual) : List.of();
  }

  private Map<String, String> given(boolean connects, Console console) throws IOException {
    if (given != null) {
      return given;
    }
    if (verbose) {
      Logging.enable();
    }
    Map<String, String> settings = new LinkedHashMap<>();
    for (Path file : connects && files.isEmpty() && !namesBrokers() ? kcatsFile(console) : files) {
      // As in kcat, these stand for no file at all.
      if (!file.toString().matches("-|none")) {
        SettingsFile.Contents contents = SettingsFile.read(file, console::note);
        contents.settings().keySet().forEach(key -> remove(settings, key));
        settings.putAll(contents.settings());
        writtenForJava.addAll(contents.suitsJava() ? contents.settings().keySet() : Set.of());
      }
    }
    for (String override : overrides) {
      int equals = override.indexOf('=');
      if (equals <= 0) {
        throw new CommandException("-X takes key=value, such as -X security.protocol=ssl");
      }
      String key = override.substring(0, equals).strip();
      override(settings, key, override.substring(equals + 1));
      writtenForJava.remove(key);
    }
    if (brokers != null) {
      override(settings, "bootstrap.servers", brokers);
    }
    if (timeoutSeconds != null) {
      long timeoutMs = Math.min(Integer.MAX_VALUE, 1000L * timeoutSeconds);
      settings.put("default.api.timeout.ms", Long.toString(timeoutMs));
    }
    given = settings;
    return settings;
  }

  private static void override(Map<String, String> settings, String key, String value) {
    remove(settings, key);
    settings.put(key, value);
  }

  /** Removes a setting under both its names. */
  private static void remove(Map<String, String> settings, String key) {
    String name = SettingNames.canonical(key);
    settings.keySet().removeIf(other -> SettingNames.canonical(other).equals(name));
  }
}
