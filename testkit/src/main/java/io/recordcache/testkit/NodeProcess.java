package io.recordcache.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The forked JVM of one broker or controller, over all its restarts. Thread-safe. */
final class NodeProcess {
  private static final List<String> LIGHT_JVM =
      List.of(
          "-Xms128m",
          "-Xmx768m",
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:-UsePerfData",
          "-XX:+IgnoreUnrecognizedVMOptions",
          "-XX:+UnlockDiagnosticVMOptions",
          "-XX:-BytecodeVerificationRemote");
  private static final List<String> FULL_JVM =
      List.of("-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:-UsePerfData");

  private final Path clusterDirectory;
  private final Path directory;
  private final int port;
  private final boolean fullSpeed;
  private @Nullable Process process;

  /** The node counts as started once {@code port} accepts connections. */
  NodeProcess(Path clusterDirectory, int id, int port, boolean fullSpeed) {
    this.clusterDirectory = clusterDirectory;
    this.directory = clusterDirectory.resolve("node-" + id);
    this.port = port;
    this.fullSpeed = fullSpeed;
  }

  Path dataDirectory() {
    return directory.resolve("data");
  }

  /** Writes the settings and starts the node for the first time, without waiting for it. */
  void formatAndLaunch(Map<String, String> settings, List<String> formatArguments) {
    Properties properties = new Properties();
    settings.forEach(properties::setProperty);
    properties.setProperty("log.dirs", dataDirectory().toString());
    Path launcher = directory.resolve("launcher/io/recordcache/testkit");
    try {
      Files.createDirectories(launcher);
      for (String name : List.of("BrokerMain.class", "FolderRemoteStorage.class")) {
        Files.write(launcher.resolve(name), resource(name));
      }
      try (OutputStream out = Files.newOutputStream(settingsFile())) {
        properties.store(out, null);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot prepare " + directory, e);
    }
    List<String> arguments = new ArrayList<>(List.of("format", "-c", settingsFile().toString()));
    arguments.addAll(formatArguments);
    launch(arguments);
  }

  /** Starts the node again on its data unless it is running, without waiting for it. */
  synchronized void relaunch() {
    if (!isRunning()) {
      launch(List.of());
    }
  }

  private synchronized void launch(List<String> formatArguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(fullSpeed ? FULL_JVM : LIGHT_JVM);
    command.add("-Dorg.slf4j.simpleLogger.showDateTime=true");
    command.add(
        "-Dorg.slf4j.simpleLogger.defaultLogLevel="
            + System.getProperty("recordcache.broker.log", "warn"));
    // The codecs unpack native libraries there, and a killed JVM would leave them behind.
    command.add("-Djava.io.tmpdir=" + directory);
    try {
      String jars = brokerJars().strip();
      command.addAll(List.of("-cp", jars + File.pathSeparator + directory.resolve("launcher")));
      command.add(BrokerMain.class.getName());
      command.addAll(List.of(clusterDirectory.toString(), settingsFile().toString()));
      command.addAll(formatArguments);
      process =
          new ProcessBuilder(command)
              .directory(directory.toFile())
              .redirectErrorStream(true)
              .redirectOutput(ProcessBuilder.Redirect.appendTo(outputFile().toFile()))
              .start();
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot start Kafka in " + directory, e);
    }
  }

  void awaitListening() {
    try {
      Wait.until("Kafka listens on port " + port, () -> !isRunning() || isListening());
    } catch (IllegalStateException e) {
      throw new IllegalStateException("Kafka did not start:\n" + output(), e);
    }
    if (!isRunning()) {
      throw new IllegalStateException("Kafka exited while starting:\n" + output());
    }
  }

  synchronized boolean isRunning() {
    return process != null && process.isAlive();
  }

  synchronized ProcessHandle handle() {
    return Objects.requireNonNull(process, "Kafka was never started").toHandle();
  }

  /** Signals through the handle: {@link Process#destroy} also closes the watched stdin. */
  synchronized void end(boolean cleanly) {
    if (process == null) {
      return;
    }
    if (cleanly) {
      process.toHandle().destroy();
    } else {
      process.toHandle().destroyForcibly();
    }
    try {
      if (!process.waitFor(Wait.LIMIT.toSeconds(), TimeUnit.SECONDS)) {
        throw new IllegalStateException("Kafka did not stop:\n" + output());
      }
    } catch (InterruptedException e) {
      throw Wait.interrupted(e);
    }
  }

  String output() {
    try {
      return new String(Files.readAllBytes(outputFile()), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private boolean isListening() {
    try (Socket socket = new Socket()) {
      socket.connect(Ports.address(port), 1000);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private Path settingsFile() {
    return directory.resolve("server.properties");
  }

  private Path outputFile() {
    return directory.resolve("output.log");
  }

  /** {@code -Drecordcache.broker.classpath} names a file that lists another version's jars. */
  private static String brokerJars() throws IOException {
    String other = System.getProperty("recordcache.broker.classpath");
    return other == null
        ? new String(resource("broker.classpath"), UTF_8)
        : Files.readString(Path.of(other));
  }

  private static byte[] resource(String name) throws IOException {
    try (InputStream in = NodeProcess.class.getResourceAsStream(name)) {
      if (in == null) {
        throw new IOException("Resource " + name + " is missing: build the testkit with Maven");
      }
      return in.readAllBytes();
    }
  }
}
