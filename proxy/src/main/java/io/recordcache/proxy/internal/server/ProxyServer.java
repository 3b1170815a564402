package io.recordcache.proxy.internal.server;

import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.recordcache.RecordCache;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.brokers.AddressRewriter;
import io.recordcache.proxy.internal.brokers.BrokerDirectory;
import io.recordcache.proxy.internal.brokers.BrokerFile;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.Dialer;
import io.recordcache.proxy.internal.connection.ServerContext;
import io.recordcache.proxy.internal.connection.TrafficCounts;
import io.recordcache.proxy.internal.limits.Limits;
import io.recordcache.proxy.internal.tls.BrokerTls;
import io.recordcache.proxy.internal.tls.ClientTls;
import io.recordcache.proxy.internal.tls.Identity;
import io.recordcache.proxy.internal.tls.Reloading;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running proxy over a cache, which stays its caller's to close afterwards. Thread-safe. */
public final class ProxyServer implements AutoCloseable {
  /** Well within the 30 s that container platforms allow, with time left to close the storage. */
  private static final Duration DRAIN_LIMIT = Duration.ofSeconds(10);

  private static final int HELPER_THREADS = 4;
  private static final long FILE_CHECK_SECONDS = 1;
  private static final Logger LOG = LoggerFactory.getLogger(ProxyServer.class);

  private final ProxySettings settings;
  private final BooleanSupplier diskIsHung;
  private final EventLoopGroup loops;

  /**
   * For what blocks before a dial: host names and TLS contexts. A connection queues one task at
   * most.
   */
  private final ExecutorService helpers =
      Executors.newFixedThreadPool(
          HELPER_THREADS, new DefaultThreadFactory("recordcache-helper", true));

  /** One thread looks for changed certificates, and one waits for the discovery login. */
  private final ScheduledExecutorService periodic =
      Executors.newScheduledThreadPool(2, new DefaultThreadFactory("recordcache-periodic", true));

  private final @Nullable DiscoveryLogin discoveryLogin;

  /**
   * Apart from the helpers, which a hung disk must not hold up. One waiting write serves for all.
   */
  private final ExecutorService fileWriter =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(1),
          new DefaultThreadFactory("recordcache-brokers", true),
          new ThreadPoolExecutor.DiscardPolicy());

  private final BrokerFile file;
  private final BrokerDirectory directory;
  private final ServerContext shared;
  private final Discovery discovery;
  private final LoopHeartbeats heartbeats;
  private final Ports ports;
  private final Clients clients;

  private volatile @Nullable Monitoring monitoring;
  private volatile boolean stopping;

  private ProxyServer(ProxySettings settings, FetchService service, BooleanSupplier diskIsHung)
      throws IOException {
    this.diskIsHung = diskIsHung;
    this.settings = settings;
    InetAddress host = settings.addresses().listen().resolve().getAddress();

    Limits limits = Limits.of(settings.maxConnections(), service.account());
    file = new BrokerFile(settings.directory(), settings.bootstrapServers());
    directory =
        new BrokerDirectory(
            settings.addresses(), this::openBrokerPort, limits.incidents(), this::brokerChanged);
    shared =
        new ServerContext(
            service,
            new AddressRewriter(directory),
            limits,
            new TrafficCounts(),
            new AtomicBoolean());

    loops =
        new MultiThreadIoEventLoopGroup(
            Runtime.getRuntime().availableProcessors(),
            new DefaultThreadFactory("recordcache-proxy", true),
            NioIoHandler.newFactory());
    ports = new Ports(loops, host);
    heartbeats = new LoopHeartbeats(loops, System::nanoTime);
    Dialer dialer = new Dialer(helpers, ports::isOwn);

    EventLoop loop = loops.next();
    BrokerProbe probe = new BrokerProbe(loop, dialer, shared);
    discovery =
        new Discovery(
            loop,
            (broker, forBrokers) -> probe(probe, broker, forBrokers),
            settings.bootstrapServers(),
            directory);
    Reloading<Map<String, Object>> login = settings.discoveryLogin();
    discoveryLogin = login == null ? null : new DiscoveryLogin(login, directory);
    clients = new Clients(settings, shared, dialer, directory, discovery::bootstrapOrder);
  }

  /**
   * Listens, and asks the cluster for its brokers. A cluster that does not answer is no error.
   *
   * @param diskIsHung asked for {@code /health}; it must not block
   * @throws IOException if a port cannot be had, naming the option that chose it
   */
  public static ProxyServer start(
      ProxySettings settings, RecordCache cache, FetchService service, BooleanSupplier diskIsHung)
      throws IOException {
    ProxyServer server = new ProxyServer(settings, service, diskIsHung);
    try {
      server.listen(cache);
      return server;
    } catch (IOException | RuntimeException e) {
      server.close();
      throw e;
    }
  }

  private void listen(RecordCache cache) throws IOException {
    HostPort listen = settings.addresses().listen();
    directory.restore(file.read());
    try {
      ports.open(listen.port(), client -> clients.admit(client, null));
    } catch (IOException e) {
      throw new IOException("cannot listen on --listen " + listen, e);
    }
    HostPort metrics = settings.metrics();
    if (metrics != null) {
      try {
        monitoring =
            new Monitoring(
                metrics.resolve(),
                cache,
                shared,
                settings::certificates,
                this::problems,
                this::readiness);
      } catch (IOException e) {
        throw new IOException("cannot listen on --metrics " + metrics, e);
      }
    }
    repeat(this::refreshCertificates, FILE_CHECK_SECONDS);
    CompletableFuture<?> firstRound = discovery.start();
    if (discoveryLogin != null) {
      discoveryLogin.learnBrokers();
      repeat(discoveryLogin::learnBrokers, Discovery.PERIOD_SECONDS);
    }
    firstRound.join();
    if (!directory.problems().isEmpty()) {
      throw new IOException(directory.problems().get(0));
    }
  }

  /** The bootstrap address. */
  public HostPort address() {
    return settings.addresses().listen();
  }

  private void repeat(Runnable task, long periodSeconds) {
    Runnable lasting =
        () -> {
          try {
            task.run();
          } catch (RuntimeException | OutOfMemoryError e) {
            LOG.warn("A periodic task has failed, and is tried again", e);
          }
        };
    var unused =
        periodic.scheduleWithFixedDelay(lasting, periodSeconds, periodSeconds, TimeUnit.SECONDS);
  }

  private void refreshCertificates() {
    Optional.ofNullable(settings.brokerTls()).ifPresent(BrokerTls::refresh);
    clients.closeRemovedIdentities();
    Optional.ofNullable(settings.clientTls()).ifPresent(ClientTls::refresh);
  }

  /** Under a client's identity, a probe asks for nothing but the broker's versions. */
  private CompletableFuture<BrokerProbe.Answer> probe(
      BrokerProbe probe, HostPort broker, boolean forBrokers) {
    BrokerTls tls = settings.brokerTls();
    Identity borrowed = tls == null ? null : tls.identityForProbe(discovery.failedRounds());
    boolean asks = forBrokers && borrowed == null && discoveryLogin == null;
    return probe.ask(broker, tls == null ? null : tls.engines(borrowed), asks);
  }

  private Runnable openBrokerPort(int number, int brokerId) throws IOException {
    Channel port = ports.open(number, client -> clients.admit(client, brokerId));
    return () -> {
      var unused = port.close();
    };
  }

  private void brokerChanged(int brokerId) {
    fileWriter.execute(() -> file.write(directory.known()));
    clients.brokerLearned(brokerId);
  }

  /** Why the process should be restarted, or is about to end. */
  private List<String> problems() {
    if (stopping) {
      return List.of("stopping");
    }
    List<String> problems = new ArrayList<>(directory.problems());
    Optional.ofNullable(heartbeats.problem()).ifPresent(problems::add);
    if (diskIsHung.getAsBoolean()) {
      problems.add("The disk of " + settings.directory() + " does not answer");
    }
    return problems;
  }

  /** Why clients should not be sent here. */
  private List<String> readiness() {
    List<String> problems = new ArrayList<>(problems());
    Optional.ofNullable(discovery.problem()).ifPresent(problems::add);
    return problems;
  }

  /** Stops listening, answers the requests that it has taken, and closes the connections. */
  @Override
  public void close() {
    stopping = true;
    ports.close();
    clients.drain(DRAIN_LIMIT);
    loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(2, TimeUnit.SECONDS);
    periodic.shutdownNow();
    if (discoveryLogin != null) {
      discoveryLogin.close();
    }
    helpers.shutdown();
    fileWriter.shutdown();
    Monitoring running = monitoring;
    if (running != null) {
      running.close();
    }
  }
}
