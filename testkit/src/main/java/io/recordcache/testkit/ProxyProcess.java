package io.recordcache.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code recordcache serve} as a process on loopback. It keeps its ports and its directory over
 * restarts. It runs the jar that {@code -Drecordcache.jar} names, or where there is none, this
 * JVM's class path.
 */
public final class ProxyProcess implements AutoCloseable {
  /** The bootstrap port, those of brokers 0 to 6, and the one for metrics. */
  private static final int PORTS = 9;

  /** The note with which it starts to serve, in either format of the log. */
  private static final Pattern SERVING =
      Pattern.compile("recordcache: serving|\"message\":\"serving");

  private final Map<String, String> environment;
  private final List<String> command = new ArrayList<>();
  private final String host;
  private final int port;
  private final Path home;
  private final Thread shutdownHook = new Thread(this::destroy, "testkit-proxy-shutdown");
  private volatile @Nullable Process process;

  private ProxyProcess(Builder options) {
    host = options.host;
    environment = Map.copyOf(options.environment);
    port = options.port != 0 ? options.port : Ports.reserveRange(PORTS);
    try {
      home = Files.createTempDirectory("recordcache-proxy-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(options.jvmOptions);
    String jar = System.getProperty("recordcache.jar", "");
    command.addAll(
        Files.isRegularFile(Path.of(jar))
            ? List.of("-jar", jar)
            : List.of("-cp", System.getProperty("java.class.path"), "io.recordcache.cli.Main"));
    command.addAll(List.of("serve", "-b", options.brokers, "--dir", directory().toString()));
    command.addAll(List.of("--listen", bootstrapServers()));
    if (options.metrics) {
      command.addAll(List.of("--metrics", metricsAddress()));
    }
    command.addAll(options.arguments);
    Runtime.getRuntime().addShutdownHook(shutdownHook);
  }

  /** Describes a proxy in front of these brokers: a relay's, to count what it downloads. */
  public static Builder builder(String bootstrapServers) {
    return new Builder(bootstrapServers);
  }

  public String bootstrapServers() {
    return host + ":" + port;
  }

  /** The bootstrap port. */
  public int port() {
    return port;
  }

  /** The port that leads to a broker, unless {@code --first-broker-id} was given. */
  public int port(int brokerId) {
    return port + 1 + brokerId;
  }

  /** A new, mutable map that holds only {@code bootstrap.servers}. */
  public Map<String, Object> clientConfig() {
    return new HashMap<>(Map.of("bootstrap.servers", bootstrapServers()));
  }

  /** The cache's directory. */
  public Path directory() {
    return home.resolve("cache");
  }

  /** What it has printed since it was last started. */
  public String output() {
    try {
      return Files.readString(home.resolve("output"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The process, for its id and its CPU time. */
  public ProcessHandle handle() {
    return running().toHandle();
  }

  /**
   * Starts it, also after {@link #kill} or {@link #terminate}, and waits until it serves.
   *
   * @throws IllegalStateException with the exit status and the output, if it ends instead
   */
  public void start() {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().removeIf(name -> name.matches(".*JAVA.*_OPTIONS"));
    builder.environment().putAll(environment);
    try {
      process = builder.redirectOutput(home.resolve("output").toFile()).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Wait.until("the proxy serves", () -> !running().isAlive() || SERVING.matcher(output()).find());
    if (!running().isAlive()) {
      throw new IllegalStateException("Exit status " + running().exitValue() + ": " + output());
    }
  }

  /** As {@code kill -9}. */
  public void kill() {
    Wait.result(running().destroyForcibly().onExit());
  }

  /** Sends SIGTERM, and completes with the exit status. */
  public CompletableFuture<Integer> terminate() {
    running().destroy();
    return running().onExit().thenApply(Process::exitValue);
  }

  /** The answer to an HTTP GET on the port of {@code --metrics}. */
  public Page get(String path) {
    try {
      HttpURLConnection http =
          (HttpURLConnection)
              URI.create("http://" + metricsAddress() + path)
                  .toURL()
                  .openConnection(Proxy.NO_PROXY);
      int status = http.getResponseCode();
      try (InputStream body = status < 400 ? http.getInputStream() : http.getErrorStream()) {
        return new Page(status, new String(body.readAllBytes(), UTF_8));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** An HTTP status and body. */
  public record Page(int status, String text) {}

  /** The sum of the series in {@code /metrics} whose line starts so. There must be one. */
  public long metric(String start) {
    return get("/metrics")
        .text()
        .lines()
        .filter(line -> line.startsWith(start))
        .map(line -> (long) Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
        .reduce(Long::sum)
        .orElseThrow(() -> new IllegalArgumentException("No metric " + start));
  }

  /** Kills it and deletes its directory. */
  @Override
  public void close() {
    destroy();
    Runtime.getRuntime().removeShutdownHook(shutdownHook);
  }

  private void destroy() {
    if (process != null) {
      kill();
    }
    BrokerMain.delete(home.toFile());
  }

  /** The value of {@code --metrics}. */
  public String metricsAddress() {
    return host + ":" + (port + PORTS - 1);
  }

  private Process running() {
    return Objects.requireNonNull(process, "The proxy was never started");
  }

  /** The options of a proxy. */
  public static final class Builder {
    private final String brokers;
    private boolean metrics = true;
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> arguments = new ArrayList<>();
    private List<String> jvmOptions =
        List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m");
    private String host = Ports.HOST;
    private int port;

    private Builder(String brokers) {
      this.brokers = brokers;
    }

    /** More arguments of {@code serve}. */
    public Builder arguments(Object... more) {
      Arrays.stream(more).map(Object::toString).forEach(arguments::add);
      return this;
    }

    /** A variable in its environment. */
    public Builder variable(String name, Object value) {
      environment.put(name, value.toString());
      return this;
    }

    /** Leaves {@code --metrics} out. */
    public Builder withoutMetrics() {
      metrics = false;
      return this;
    }

    /** In place of a small heap and a quick start. With none, the JVM has its defaults. */
    public Builder jvmOptions(String... options) {
      jvmOptions = List.of(options);
      return this;
    }

    /** Another loopback address than 127.0.0.1. */
    public Builder host(String loopback) {
      host = loopback;
      return this;
    }

    /** The same ports as another proxy, which is on another address. */
    public Builder portsOf(ProxyProcess other) {
      port = other.port;
      return this;
    }

    /** One that has its ports and is not started yet. */
    public ProxyProcess build() {
      return new ProxyProcess(this);
    }

    /** One that serves. */
    public ProxyProcess start() {
      ProxyProcess proxy = build();
      try {
        proxy.start();
        return proxy;
      } catch (RuntimeException e) {
        proxy.close();
        throw e;
      }
    }
  }
}
