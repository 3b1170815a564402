package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Security;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.net.ssl.SSLSocketFactory;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.utils.Utils;

/** What TLS and metrics cost the proxy, in front of a broker that knows clients by certificate. */
public final class SecuredProxy {
  private static final int CLIENTS = 1000;
  private static final int USERS = 4;
  private static final int SMALL_FETCH_BYTES = 20_000;

  private final KafkaCluster cluster;
  private final Security security;
  private final Certificates authority;
  private final Path identities;
  private final List<Certificates.Identity> users = new ArrayList<>();
  private final Table table = Table.comparison();

  private SecuredProxy(KafkaCluster cluster, Path identities) throws IOException {
    this.cluster = cluster;
    this.identities = identities;
    security = cluster.security();
    authority = security.certificates();
    Dataset.LZ4.write(cluster);
    security.grant("*", Dataset.LZ4.topic(), AclOperation.READ);
    for (int n = 0; n < USERS; n++) {
      Certificates.Identity user = authority.identity("user" + n);
      Files.copy(user.certificate(), identities.resolve(n + ".crt"));
      Files.copy(user.key(), identities.resolve(n + ".key"));
      users.add(user);
    }
  }

  public static Table measure() throws Exception {
    try (KafkaCluster cluster = KafkaCluster.builder().secured().fullSpeed().start();
        ScratchDirectory identities = new ScratchDirectory()) {
      SecuredProxy benchmark = new SecuredProxy(cluster, identities.path());
      benchmark.tls();
      benchmark.mutualTls();
      benchmark.metrics();
      return benchmark.table;
    }
  }

  private ProxyProcess.Builder proxy(Access access) {
    return ProxyProcess.builder(security.bootstrapServers(access))
        .jvmOptions("-Xmx512m", "-XX:+ExitOnOutOfMemoryError")
        .arguments("-X", "security.protocol=ssl", "-X", "ssl.ca.location=" + authority.authority());
  }

  /** It has the same key as the broker, so that both pay the same for a handshake. */
  private ProxyProcess.Builder proxyWithTls(Access access) {
    Certificates.Identity server = authority.identity("broker", "EC");
    return proxy(access).arguments("--tls-cert", server.certificate(), "--tls-key", server.key());
  }

  private void tls() throws Exception {
    try (ProxyProcess proxy = proxyWithTls(Access.TLS).start()) {
      cpu("Proxy CPU, hits over TLS", proxy, security.bootstrapServers(Access.TLS));
    }
  }

  private void mutualTls() throws Exception {
    String broker = security.bootstrapServers(Access.MUTUAL_TLS);
    try (ProxyProcess proxy =
        proxyWithTls(Access.MUTUAL_TLS)
            .arguments("--tls-client-ca", authority.authority(), "--identities", identities)
            .start()) {
      List<Samples> nanos =
          Samples.inTurns(6, 9, List.of(() -> kcat(proxy.bootstrapServers()), () -> kcat(broker)));
      // Only now that a client has been told of the broker has the proxy a port for it.
      cpu("With mutual TLS", proxy, broker);
      table.compare("Warm kcat, mutual TLS", nanos.get(0).time(), "direct", nanos.get(1).time());
      table.compare(
          "1,000 connect and fetch, 512 MB",
          connectAll(Testbed.leader(proxy)),
          "direct",
          connectAll(broker));
      if (proxy.metric("recordcache_proxy_incidents_total") > 0) {
        throw new IllegalStateException("The proxy had incidents: " + proxy.output());
      }
    }
  }

  private void cpu(String work, ProxyProcess proxy, String broker) throws Exception {
    try (RawFetcher direct = connect(sockets(0), broker);
        RawFetcher proxied = connect(sockets(0), Testbed.leader(proxy))) {
      Testbed.warmUp(direct);
      Testbed.warmUp(proxied);
      CpuCost.PerGigabyte cpu = CpuCost.measure(cluster, direct, proxy, proxied);
      table.compare(work, cpu.proxy(), "broker", cpu.broker());
    }
  }

  private SSLSocketFactory sockets(int user) throws Exception {
    return Security.sockets(security.clientConfig(Access.MUTUAL_TLS, "user" + user));
  }

  private static RawFetcher connect(SSLSocketFactory sockets, String leader) throws IOException {
    return new RawFetcher(sockets.createSocket(Utils.getHost(leader), Utils.getPort(leader)));
  }

  private double kcat(String servers) throws IOException, InterruptedException {
    return WarmReplays.kcat(
        servers,
        "-Xsecurity.protocol=ssl",
        "-Xssl.ca.location=" + authority.authority(),
        "-Xssl.certificate.location=" + users.get(0).certificate(),
        "-Xssl.key.location=" + users.get(0).key());
  }

  /** The time until each client has had records. None resumes a session, or leaves before that. */
  private Cost connectAll(String leader) throws Exception {
    int count = Scale.of(CLIENTS);
    CountDownLatch go = new CountDownLatch(1);
    ExecutorService threads = Executors.newFixedThreadPool(count);
    List<Future<RawFetcher>> clients = new ArrayList<>();
    try {
      for (int n = 0; n < count; n++) {
        SSLSocketFactory sockets = sockets(n % USERS);
        clients.add(
            threads.submit(
                () -> {
                  go.await();
                  RawFetcher fetcher = connect(sockets, leader);
                  if (fetcher.fetch(30_000) == 0) {
                    throw new IllegalStateException("A client got no records");
                  }
                  return fetcher;
                }));
      }
      long start = System.nanoTime();
      go.countDown();
      for (Future<RawFetcher> client : clients) {
        client.get();
      }
      Cost time = Cost.time((double) (System.nanoTime() - start));
      for (Future<RawFetcher> client : clients) {
        client.get().close();
      }
      return time;
    } finally {
      threads.shutdownNow();
    }
  }

  /** Small fetches, which show a cost for each fetch best. Every replay includes a scrape. */
  private void metrics() throws Exception {
    try (ProxyProcess watched = proxy(Access.TLS).start();
        ProxyProcess unwatched = proxy(Access.TLS).withoutMetrics().start();
        RawFetcher with = new RawFetcher(Testbed.leader(watched));
        RawFetcher without = new RawFetcher(Testbed.leader(unwatched))) {
      List<Samples> nanos =
          Samples.inTurns(
              6,
              15,
              List.of(
                  () -> replay(with, () -> watched.get("/metrics")),
                  () -> replay(without, () -> {})));
      table.compare(
          "Replay in 20 kB fetches, metrics", nanos.get(0).time(), "none", nanos.get(1).time());
    }
  }

  private static double replay(RawFetcher fetcher, Runnable scrape) throws IOException {
    fetcher.limit(SMALL_FETCH_BYTES);
    long start = System.nanoTime();
    CompletableFuture<?> scraped = CompletableFuture.runAsync(scrape);
    fetcher.replay();
    scraped.join();
    return (double) (System.nanoTime() - start);
  }
}
