package io.recordcache.proxy.internal.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.recordcache.RecordCache;
import io.recordcache.internal.serve.ProxiedFetches;
import io.recordcache.micrometer.RecordCacheMetrics;
import io.recordcache.proxy.internal.connection.ServerContext;
import io.recordcache.proxy.internal.connection.TrafficCounts;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.Limits;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.kafka.common.protocol.ApiKeys;

/** Answers {@code /metrics} for Prometheus, and the probes {@code /health} and {@code /ready}. */
final class Monitoring implements AutoCloseable {
  private static final String PREFIX = "recordcache.proxy.";
  private static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";
  private static final int THREADS = 4;
  private static final Duration[] FETCH_BUCKETS =
      LongStream.of(
              100,
              300,
              1000,
              3000,
              10_000,
              30_000,
              100_000,
              300_000,
              1_000_000,
              3_000_000,
              10_000_000)
          .mapToObj(micros -> Duration.ofNanos(1000 * micros))
          .toArray(Duration[]::new);

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final ExecutorService threads =
      Executors.newFixedThreadPool(THREADS, new DefaultThreadFactory("recordcache-http", true));
  private final Supplier<List<String>> problems;
  private final Supplier<List<String>> readiness;
  private final HttpServer server;
  private final CertificateMetrics expiries;

  /**
   * Starts listening.
   *
   * @param problems why the proxy is not healthy; empty if it is
   * @param readiness why it is not ready for clients; empty if it is
   */
  Monitoring(
      InetSocketAddress address,
      RecordCache cache,
      ServerContext shared,
      Supplier<Map<String, List<X509Certificate>>> certificates,
      Supplier<List<String>> problems,
      Supplier<List<String>> readiness)
      throws IOException {
    this.readiness = readiness;
    this.problems = problems;
    expiries = new CertificateMetrics(PREFIX, registry, certificates);
    // The JDK's server has no other way to bound its connections and their time.
    System.getProperties().putIfAbsent("sun.net.httpserver.maxReqTime", "10");
    System.getProperties().putIfAbsent("sun.net.httpserver.maxRspTime", "10");
    System.getProperties().putIfAbsent("jdk.httpserver.maxConnections", "64");
    server = HttpServer.create(address, 0);
    new RecordCacheMetrics(cache, "proxy").bindTo(registry);
    new JvmMemoryMetrics().bindTo(registry);
    new ProcessorMetrics().bindTo(registry);
    bind(shared);
    server.createContext("/", this::answer);
    server.setExecutor(threads);
    server.start();
  }

  private void bind(ServerContext shared) {
    String version = Monitoring.class.getPackage().getImplementationVersion();
    Gauge.builder(PREFIX + "info", () -> 1)
        .description("The version that is running")
        .tag("version", Objects.requireNonNullElse(version, "unknown"))
        .register(registry);
    Limits limits = shared.limits();
    gauge("connections", "Open connections of clients", limits::openConnections);
    gauge("buffered.bytes", "Heap that frames hold or reserve", limits.buffers()::usedBytes);
    gauge(
        "accounted.bytes",
        "All heap that the cache counts, sessions included",
        shared.cache().account()::totalBytes);
    gauge("buffered.limit.bytes", "The limit of that heap", limits.buffers()::limitBytes);
    gauge(
        "waiting.connections",
        "Connections that wait for room for a large batch",
        limits.largeResponses()::waitingConnections);
    gauge("session.partitions", "Partitions in fetch sessions", shared.cache()::sessionPartitions);
    gauge("problems", "Reasons for which /health fails", () -> problems.get().size());
    gauge("ready", "1 while /ready succeeds", () -> readiness.get().isEmpty() ? 1 : 0);
    TrafficCounts traffic = shared.traffic();
    counter("received.bytes", "Bytes of clients' requests", Tags.empty(), traffic::receivedBytes);
    counter("sent.bytes", "Bytes of responses to clients", Tags.empty(), traffic::sentBytes);
    counter(
        "relayed.bytes",
        "Bytes of records that were fetched past the cache",
        Tags.empty(),
        shared.cache()::relayedBytes);
    Map<ProxiedFetches.Answer, Timer> timers =
        Map.of(
            ProxiedFetches.Answer.HIT,
            fetchTimer("hit"),
            ProxiedFetches.Answer.MISS,
            fetchTimer("miss"));
    traffic.timeFetches(
        (answer, nanos) -> {
          Timer timer = timers.get(answer);
          if (timer != null) {
            timer.record(nanos, TimeUnit.NANOSECONDS);
          }
        });
    for (ApiKeys api : ApiKeys.clientApis()) {
      counter(
          "requests", "Clients' requests", Tags.of("api", api.name), traffic.requests(api)::sum);
    }
    for (Incident incident : Incident.values()) {
      counter(
          "incidents",
          "Connections that were closed, and ports that could not be had",
          Tags.of("kind", incident.name().toLowerCase(Locale.ROOT)),
          () -> limits.incidents().count(incident));
    }
  }

  private Timer fetchTimer(String result) {
    return Timer.builder(PREFIX + "fetch")
        .description("The time until a fetch's response is ready, unless it waits at the log's end")
        .tag("result", result)
        .serviceLevelObjectives(FETCH_BUCKETS)
        .register(registry);
  }

  private void gauge(String name, String description, Supplier<Number> value) {
    Gauge.builder(PREFIX + name, value).description(description).register(registry);
  }

  private void counter(String name, String description, Tags tags, LongSupplier value) {
    // A meter holds its subject weakly, and its function strongly.
    FunctionCounter.builder(PREFIX + name, this, unused -> (double) value.getAsLong())
        .description(description)
        .tags(tags)
        .register(registry);
  }

  private void answer(HttpExchange exchange) throws IOException {
    try (exchange) {
      switch (exchange.getRequestURI().getPath()) {
        case "/metrics" -> {
          expiries.update();
          send(exchange, 200, registry.scrape());
        }
        case "/health" -> sendVerdict(exchange, problems.get());
        case "/ready" -> sendVerdict(exchange, readiness.get());
        default -> send(exchange, 404, "There are /metrics, /health and /ready\n");
      }
    }
  }

  private static void sendVerdict(HttpExchange exchange, List<String> problems) throws IOException {
    if (problems.isEmpty()) {
      send(exchange, 200, "ok\n");
    } else {
      send(exchange, 503, String.join("\n", problems) + "\n");
    }
  }

  private static void send(HttpExchange exchange, int status, String text) throws IOException {
    byte[] body = text.getBytes(UTF_8);
    boolean headOnly = exchange.getRequestMethod().equals("HEAD");
    exchange.getResponseHeaders().set("Content-Type", PROMETHEUS_TEXT);
    exchange.sendResponseHeaders(status, headOnly ? -1 : body.length);
    if (!headOnly) {
      exchange.getResponseBody().write(body);
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
    registry.close();
  }
}
