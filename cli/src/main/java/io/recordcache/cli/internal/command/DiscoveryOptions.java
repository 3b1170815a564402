package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.proxy.internal.tls.BrokerTls;
import io.recordcache.proxy.internal.tls.Reloading;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The login with which {@code serve} asks a cluster for its brokers. */
final class DiscoveryOptions {
  private static final String NAME = "--discovery-config";

  @Option(
      names = NAME,
      paramLabel = "FILE",
      description = "Settings as for -F, with a login that is used only to ask for the brokers.")
  @Nullable Path file;

  /**
   * An admin client's settings, or null if no file is named.
   *
   * @param cluster the settings of {@code serve} itself
   */
  @Nullable Reloading<Map<String, Object>> login(Map<String, Object> cluster, Console console) {
    if (file == null) {
      return null;
    }
    Map<String, String> given = new HashMap<>();
    Map<String, Object> first = read(cluster, console, given::putAll);
    List<Path> files = new ArrayList<>(BrokerTls.files(given));
    files.add(file);
    return new Reloading<>(NAME, files, () -> read(cluster, console, unused -> {})).set(first);
  }

  private Map<String, Object> read(
      Map<String, Object> cluster, Console console, Consumer<Map<String, String>> given) {
    ConnectionOptions options = new ConnectionOptions();
    options.files.add(Objects.requireNonNull(file));
    // Another listener would name the brokers by addresses that clients' logins do not suit.
    options.brokers = String.valueOf(cluster.get("bootstrap.servers"));
    Map<String, Object> config;
    try {
      given.accept(options.untranslated(true, console));
      config = new HashMap<>(options.config(true, console));
    } catch (IOException | RuntimeException e) {
      throw new CommandException(NAME + ": " + ErrorLine.describe(e));
    }
    if (config.keySet().stream().noneMatch(DiscoveryOptions::isTrust)) {
      cluster.forEach(
          (name, value) -> {
            if (isTrust(name) || name.equals("ssl.endpoint.identification.algorithm")) {
              config.putIfAbsent(name, value);
            }
          });
    }
    return config;
  }

  private static boolean isTrust(String setting) {
    return setting.startsWith("ssl.truststore.");
  }
}
