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
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.network.ConnectionMode;
import org.apache.kafka.common.security.ssl.SslFactory;
import org.jspecify.annotations.Nullable;

/** A running proxy over a cache, which stays its caller's to close afterwards. Thread-safe. */
public final class ProxyServer implements AutoCloseable {
  /** Well within the 30 s that container platforms allow, with time left to close the storage. */
  private static final Duration DRAIN_LIMIT = Duration.ofSeconds(10);

  private static final int HELPER_THREADS = 4;

  private final ProxySettings settings;
  private final EventLoopGroup loops;

  /** For what blocks: host names and the brokers' file. A connection queues one task at most. */
  private final ExecutorService helpers =
      Executors.newFixedThreadPool(
          HELPER_THREADS, new DefaultThreadFactory("recordcache-helper", true));

  private final BrokerFile file;
  private final BrokerDirectory directory;
  private final ServerContext shared;
  private final Discovery discovery;
  private final LoopHeartbeats heartbeats;
  private final Ports ports;
  private final Clients clients;

  private volatile @Nullable Monitoring monitoring;
  private volatile boolean stopping;

  private ProxyServer(ProxySettings settings, FetchService service) throws IOException {
    this.settings = settings;
    InetAddress host = settings.addresses().listen().resolve().getAddress();
    SslFactory factory = tls(ConnectionMode.CLIENT, settings.brokerTls());
    Function<HostPort, SSLEngine> brokerTls =
        factory == null ? null : broker -> factory.createSslEngine(broker.host(), broker.port());
    SslFactory clientTls = tls(ConnectionMode.SERVER, settings.clientTls());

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
    clients = new Clients(shared, dialer, clientTls, brokerTls);
    EventLoop loop = loops.next();
    BrokerProbe probe = new BrokerProbe(loop, dialer, shared);
    discovery =
        new Discovery(
            loop,
            (broker, forBrokers) -> probe.ask(broker, brokerTls, forBrokers),
            settings.bootstrapServers(),
            directory);
  }

  /**
   * Listens, and asks the cluster for its brokers. A cluster that does not answer is no error.
   *
   * @throws IOException if a port cannot be had, naming the option that chose it
   */
  public static ProxyServer start(ProxySettings settings, RecordCache cache, FetchService service)
      throws IOException {
    ProxyServer server = new ProxyServer(settings, service);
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
    try {
      ports.open(listen.port(), client -> clients.admit(client, discovery.bootstrapOrder()));
    } catch (IOException e) {
      throw new IOException("cannot listen on --listen " + listen, e);
    }
    directory.restore(file.read());
    HostPort metrics = settings.metrics();
    if (metrics != null) {
      try {
        monitoring =
            new Monitoring(metrics.resolve(), cache, shared, this::problems, this::readiness);
      } catch (IOException e) {
        throw new IOException("cannot listen on --metrics " + metrics, e);
      }
    }
    discovery.start().join();
    if (!directory.problems().isEmpty()) {
      throw new IOException(directory.problems().get(0));
    }
  }

  /** The bootstrap address. */
  public HostPort address() {
    return settings.addresses().listen();
  }

  private static @Nullable SslFactory tls(
      ConnectionMode mode, @Nullable Map<String, Object> config) {
    if (config == null) {
      return null;
    }
    SslFactory factory = new SslFactory(mode);
    Map<String, Object> all = new HashMap<>(config);
    all.putAll(new ConfigDef().withClientSslSupport().parse(config));
    factory.configure(all);
    return factory;
  }

  private Runnable openBrokerPort(int number, int brokerId) throws IOException {
    Channel port = ports.open(number, client -> clients.admit(client, brokersFor(brokerId)));
    return () -> {
      var unused = port.close();
    };
  }

  /** Where a client goes that asks for a broker. If that is not known, the client bootstraps. */
  private List<HostPort> brokersFor(int brokerId) {
    HostPort address = directory.address(brokerId);
    return address != null ? List.of(address) : discovery.bootstrapOrder();
  }

  private void brokerChanged(int brokerId) {
    helpers.execute(() -> file.write(directory::known));
  }

  /** Why the process should be restarted, or is about to end. */
  private List<String> problems() {
    if (stopping) {
      return List.of("stopping");
    }
    List<String> problems = new ArrayList<>(directory.problems());
    Optional.ofNullable(heartbeats.problem()).ifPresent(problems::add);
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
    helpers.shutdown();
    Monitoring running = monitoring;
    if (running != null) {
      running.close();
    }
  }
}
