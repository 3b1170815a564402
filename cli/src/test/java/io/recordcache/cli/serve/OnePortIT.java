package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.Broker;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Security;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** All brokers behind the bootstrap port, told apart by the name in the TLS handshake. */
@Tag("slow")
class OnePortIT extends SecuredBrokers {
  private static final String[] NAMES = IDS.stream().map(OnePortIT::name).toArray(String[]::new);
  private static final Certificates.Identity SERVER = AUTHORITY.issue("CN=proxy", 9, NAMES);

  @TempDir Path files;

  @AfterEach
  void startStoppedBrokers() {
    CLUSTER.startAll();
  }

  private static String name(int brokerId) {
    return "b" + brokerId + ".cache.test";
  }

  private static ProxyProcess proxy(Access access) {
    return overTls(access, AUTHORITY.authority())
        .arguments("--tls-cert", SERVER.certificate(), "--tls-key", SERVER.key())
        .arguments("--sni", "--advertise", "b{broker}.cache.test")
        .start();
  }

  private Path hostsFile() throws IOException {
    return Files.writeString(files.resolve("hosts"), "127.0.0.1 " + String.join(" ", NAMES) + "\n");
  }

  private static RawClient loggedIn(ProxyProcess proxy, String serverName) throws IOException {
    SSLSocket socket = (SSLSocket) Security.sockets(showing(null, proxy)).createSocket();
    SSLParameters parameters = socket.getSSLParameters();
    parameters.setServerNames(List.of(new SNIHostName(serverName)));
    socket.setSSLParameters(parameters);
    RawClient client = new RawClient(socket, proxy.port());
    client.send(new SaslHandshakeRequestData().setMechanism("PLAIN"), 1);
    client.receive(SaslHandshakeResponseData.class);
    byte[] token = ("\0admin\0" + SECURITY.password(Security.ADMIN)).getBytes(UTF_8);
    client.send(new SaslAuthenticateRequestData().setAuthBytes(token), 2);
    assertThat(client.receive(SaslAuthenticateResponseData.class).errorCode()).isZero();
    return client;
  }

  private static void bootstraps(RawClient client, ProxyProcess proxy) {
    client.send(new MetadataRequestData(), 12);
    assertThat(client.receive(MetadataResponseData.class).brokers())
        .isNotEmpty()
        .allMatch(each -> each.host().equals(name(each.nodeId())) && each.port() == proxy.port());
  }

  @Test
  void aNameChoosesOnlyAmongTheBrokersThatTheClusterHasNamed() throws Exception {
    List<TopicPartition> partitions = topicFor();
    try (ProxyProcess proxy = proxy(Access.PLAIN_OVER_TLS)) {
      // It may have reached another broker, so it has to reconnect once this one is known.
      try (RawClient early = loggedIn(proxy, name(1))) {
        bootstraps(early, proxy);
        assertThat(early.readUntilClosed()).isEmpty();
      }
      for (String other : List.of("cache.test", name(2), "localhost")) {
        try (RawClient client = loggedIn(proxy, other)) {
          bootstraps(client, proxy);
          bootstraps(client, proxy);
        }
      }
      for (TopicPartition partition : partitions) {
        try (RawClient client = loggedIn(proxy, name(IDS.get(partition.partition())))) {
          // Before version 11, only a partition's leader answers.
          assertThat(FetchResponse.recordsSize(client.fetchOne(fetch(partition), 10))).isPositive();
        }
      }
    }
  }

  @Test
  void kcatReadsEveryBrokerOverOnePort() throws Exception {
    List<String> kcat = OtherClient.KCAT.program();
    List<String> withHosts =
        List.of("env", "LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_HOSTS=" + hostsFile());
    assumeTrue(
        Program.output(files, Program.with(withHosts, "cat", "/proc/self/maps"))
            .toString()
            .contains("libnss_wrapper"),
        "libnss-wrapper is not installed");
    String topic = topicFor(Security.ANONYMOUS).get(0).topic();
    try (ProxyProcess proxy = proxy(Access.TLS)) {
      List<String> command =
          Program.with(
              Program.with(withHosts, kcat.toArray()),
              "-C",
              "-b",
              proxy.bootstrapServers(),
              "-t",
              topic,
              "-Xfetch.wait.max.ms=10",
              "-Xsecurity.protocol=ssl",
              "-Xssl.ca.location=" + AUTHORITY.authority());
      assertThat(Program.output(files, command)).hasSize(30);
    }
  }

  /** What needs a stopped broker happens in one test, for its cost. */
  @Test
  void transactionsAndGroupsOutliveAnAddedBrokerAndARollingRestartAndReadinessFollowsTheCluster()
      throws Exception {
    List<TopicPartition> partitions = topicFor();
    String topic = partitions.get(0).topic();
    createInternalTopics(topic);
    Broker added = CLUSTER.broker(IDS.get(2));
    added.stop();
    try (ProxyProcess proxy = proxy(Access.PLAIN_OVER_TLS)) {
      Process client = startClient(proxy, topic);
      try (BufferedReader answers = client.inputReader()) {
        flows(client, answers);
        assertThat(proxy.output()).doesNotContain("Broker " + added.id());
        added.start();
        for (int id : IDS.subList(0, 2)) {
          awaitInSync(topic);
          CLUSTER.broker(id).restart();
          flows(client, answers);
        }
        assertThat(proxy.output()).contains("is served as " + name(added.id()));
        client.getOutputStream().close();
        assertThat(client.waitFor(2, TimeUnit.MINUTES)).isTrue();
        assertThat(client.exitValue()).as(Files.readString(files.resolve("err"))).isZero();
      } finally {
        client.destroyForcibly();
      }

      awaitReadiness(proxy, 200);
      CLUSTER.killAll();
      awaitReadiness(proxy, 503);
      assertThat(proxy.get("/ready").text()).contains("The cluster does not answer");
      assertThat(proxy.get("/health").status()).isEqualTo(200);
      CLUSTER.startAll();
      awaitReadiness(proxy, 200);
      awaitInSync(topic);
    }
  }

  /** They have a replica on every broker, and so cannot be made while one is stopped. */
  private static void createInternalTopics(String name) {
    try (var producer = CLUSTER.producer(Map.of("transactional.id", name));
        var consumer = CLUSTER.consumer(Map.of("group.id", name))) {
      producer.initTransactions();
      consumer.committed(Set.of(new TopicPartition(name, 0)));
    }
  }

  private static void awaitInSync(String topic) {
    List.of(topic, "__consumer_offsets", "__transaction_state")
        .forEach(CLUSTER.leaders()::awaitInSync);
  }

  private Process startClient(ProxyProcess proxy, String topic) throws IOException {
    Properties settings = new Properties();
    settings.putAll(SECURITY.clientConfig(Access.PLAIN_OVER_TLS, Security.ADMIN));
    settings.putAll(proxy.clientConfig());
    Path file = files.resolve("client.properties");
    try (Writer writer = Files.newBufferedWriter(file)) {
      settings.store(writer, null);
    }
    List<String> command =
        Program.java(
            "-Djdk.net.hosts.file=" + hostsFile(),
            "-cp",
            System.getProperty("java.class.path"),
            TransactingClient.class.getName(),
            topic,
            file.toString());
    return new ProcessBuilder(command).redirectError(files.resolve("err").toFile()).start();
  }

  private void flows(Process client, BufferedReader answers) throws IOException {
    client.getOutputStream().write('\n');
    client.getOutputStream().flush();
    await().atMost(Reading.LIMIT).until(() -> answers.ready() || !client.isAlive());
    assertThat(answers.readLine()).as(Files.readString(files.resolve("err"))).isEqualTo("flows");
  }
}
