package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Security;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.requests.FetchResponse;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Mutual TLS on both sides, where each client reaches the brokers as itself. */
@Tag("slow")
class IdentitiesIT extends SecuredBrokers {
  /** What the clients show. The proxy holds other keys for the same subjects. */
  private static final Certificates.Identity ALICE = AUTHORITY.issue("CN=alice", 9);

  private static final Certificates.Identity BOB = AUTHORITY.issue("CN=bob", 9);
  private static final String EXPIRY = "recordcache_proxy_certificate_expiry_seconds";

  @TempDir static Path files;

  private static MountedSecret server;
  private static MountedSecret alicesPair;
  private static ProxyProcess proxy;
  private static List<TopicPartition> partitions;
  private static Map<TopicPartition, List<RecordSnapshot>> expected;

  @BeforeAll
  static void aliceHasCachedATopic() throws IOException {
    server = new MountedSecret(files.resolve("server"), AUTHORITY.issue("CN=proxy", 9));
    alicesPair =
        new MountedSecret(files.resolve("identities/team/first"), AUTHORITY.issue("CN=alice", 9));
    new MountedSecret(files.resolve("identities/alice"), BOB);
    proxy =
        overTls(Access.MUTUAL_TLS, AUTHORITY.authority())
            .arguments("--tls-cert", server.certificate, "--tls-key", server.key)
            .arguments("--tls-client-ca", AUTHORITY.authority())
            .arguments("--identities", files.resolve("identities"), "--max-staleness", "1h")
            .start();
    partitions = topicFor("alice", "carol");
    expected = Reading.all(CLUSTER, Map.of(), partitions);
    assertThat(Reading.all(CLUSTER, showing(ALICE, proxy), partitions)).isEqualTo(expected);
  }

  @AfterAll
  static void stop() {
    try (ProxyProcess ended = proxy) {
      assertThat(ended.output()).doesNotContain("a fault in the proxy", "\tat ", "PRIVATE KEY");
    }
  }

  private static RawClient connect(SSLSocketFactory sockets) throws IOException {
    return new RawClient(sockets.createSocket(), proxy.port(IDS.get(0)));
  }

  private static RawClient connect(Certificates.Identity identity) throws IOException {
    return connect(Security.sockets(showing(identity, proxy)));
  }

  private static void isServed(RawClient client) {
    assertThat(FetchResponse.recordsSize(client.fetchOne(fetch(partitions.get(0)), 12)))
        .isPositive();
  }

  private static void isClosed(RawClient client) {
    assertThatThrownBy(() -> client.ask(fetch(partitions.get(0)), 12))
        .isInstanceOf(UncheckedIOException.class)
        .cause()
        .isNotInstanceOf(SocketTimeoutException.class);
  }

  @Test
  void aLeaseThatOneClientHoldsIsOfNoUseToAnother() throws IOException {
    SECURITY.grant("bob", partitions.get(0).topic(), AclOperation.DESCRIBE);
    try (RawClient alice = connect(ALICE);
        RawClient bob = connect(BOB)) {
      for (int n = 0; n < 3; n++) {
        isServed(alice);
        FetchResponseData.PartitionData answer = bob.fetchOne(fetch(partitions.get(0)), 12);
        assertThat(answer.errorCode()).isEqualTo(Errors.TOPIC_AUTHORIZATION_FAILED.code());
        assertThat(FetchResponse.recordsSize(answer)).isZero();
      }
    }
    assertThat(proxy.metric("recordcache_hits_total")).isPositive();
    assertThatThrownBy(() -> Reading.all(CLUSTER, showing(BOB, proxy), partitions))
        .isInstanceOf(TopicAuthorizationException.class);
  }

  private static List<String> kcat(Certificates.Identity who, Object... arguments)
      throws Exception {
    List<String> connected =
        Program.with(
            OtherClient.KCAT.program(),
            "-b",
            proxy.bootstrapServers(),
            "-Xsecurity.protocol=ssl",
            "-Xssl.ca.location=" + AUTHORITY.authority(),
            "-Xssl.certificate.location=" + who.certificate(),
            "-Xssl.key.location=" + who.key());
    return Program.with(connected, arguments);
  }

  @Test
  void kcatIsAllowedAndRefusedAsItself() throws Exception {
    Object[] read = {"-C", "-t", partitions.get(0).topic(), "-Xfetch.wait.max.ms=10"};
    assertThat(Program.output(files, kcat(ALICE, read))).hasSize(30);
    assertThatThrownBy(() -> Program.output(files, kcat(BOB, read)))
        .hasMessageContaining("Topic authorization failed");
    assertThat(files.resolve("out")).isEmptyFile();
  }

  @Test
  void aQuotaThrottlesItsOwnUserAlone() throws Exception {
    ClientQuotaEntity bob = new ClientQuotaEntity(Map.of(ClientQuotaEntity.USER, "bob"));
    var rate = new ClientQuotaAlteration.Op("producer_byte_rate", 10_000.0);
    CLUSTER
        .admin()
        .alterClientQuotas(List.of(new ClientQuotaAlteration(bob, List.of(rate))))
        .all()
        .get();
    TopicPartition partition = topicFor("alice", "bob").get(0);
    for (Certificates.Identity who : List.of(BOB, ALICE)) {
      try (var producer = CLUSTER.producer(showing(who, proxy))) {
        producer.send(Records.of(partition, null, "x".repeat(120_000))).get();
        boolean throttled =
            producer.metrics().entrySet().stream()
                .anyMatch(
                    each ->
                        each.getKey().name().equals("produce-throttle-time-max")
                            && (double) each.getValue().metricValue() > 0);
        assertThat(throttled).isEqualTo(who.equals(BOB));
      }
    }

    Path value = Files.writeString(files.resolve("value"), "x".repeat(120_000));
    for (Certificates.Identity who : List.of(BOB, ALICE)) {
      Program.output(files, kcat(who, "-vv", "-P", "-t", partition.topic(), "-p", 0, value));
      assertThat(Files.readString(files.resolve("err")).contains("throttled request"))
          .isEqualTo(who.equals(BOB));
    }
  }

  @Test
  void withoutAValidCertificateAndAPairForItsSubjectAClientGetsNothing() throws IOException {
    List<Certificates.Identity> strangers =
        Arrays.asList(
            null,
            AUTHORITY.issue("CN=alice", -1),
            new Certificates(files.resolve("another authority")).issue("CN=alice", 9),
            AUTHORITY.issue("CN=alice,O=elsewhere", 9),
            AUTHORITY.issue("CN=Alice", 9),
            AUTHORITY.issue("CN=team/first/user", 9));
    for (Certificates.Identity stranger : strangers) {
      try (RawClient client = connect(stranger)) {
        isClosed(client);
      }
    }
    awaitOutput(proxy, "--identities has no pair for the subject CN=team/first/user");
  }

  @Test
  void anIdentityCanBeAddedAndItsRemovalEndsItsConnectionsAlone() throws IOException {
    Certificates.Identity carol = AUTHORITY.issue("CN=carol", 9);
    MountedSecret pair = new MountedSecret(files.resolve("identities/carol"), carol);
    await().atMost(Reading.LIMIT).until(() -> proxy.get("/metrics").text().contains("CN=carol"));
    SSLSocketFactory sockets = Security.sockets(showing(carol, proxy));
    try (RawClient open = connect(sockets);
        RawClient alice = connect(ALICE)) {
      isServed(open);
      isServed(alice);
      pair.remove();
      awaitOutput(proxy, "CN=carol has left --identities");
      isClosed(open);
      isServed(alice);
    }
    try (RawClient resumed = connect(sockets)) {
      isClosed(resumed);
    }
  }

  @Test
  void certificatesAreReplacedUnderLoadAndABadOneLeavesTheOldInUse() throws Exception {
    Certificates.Identity renewed = AUTHORITY.issue("CN=renewed", 20);
    Certificates.Identity renewedPair = AUTHORITY.issue("CN=alice", 20);
    try (Reading reading = new Reading(CLUSTER, showing(ALICE, proxy));
        RawClient open = connect(ALICE)) {
      isServed(open);
      reading.consumer.assign(partitions);
      Consumer<String> replayUntilLogged =
          text ->
              reading.until(
                  () -> {
                    reading.records.clear();
                    partitions.forEach(partition -> reading.consumer.seek(partition, 0));
                    assertThat(reading.toEnd(partitions)).isEqualTo(expected);
                    return proxy.output().contains(text);
                  });
      server.replace(renewed.certificate(), ALICE.key());
      alicesPair.replace(renewedPair.certificate(), ALICE.key());
      replayUntilLogged.accept("Keeping the earlier --tls-cert");
      replayUntilLogged.accept("Keeping the earlier identity");
      assertThat(serverSubject()).isEqualTo("CN=proxy");

      server.replace(renewed.certificate(), renewed.key());
      alicesPair.replace(renewedPair.certificate(), renewedPair.key());
      replayUntilLogged.accept("Read --tls-cert and --tls-key again");
      replayUntilLogged.accept("Read identity");
      await().atMost(Reading.LIMIT).until(() -> serverSubject().equals("CN=renewed"));
      isServed(open);
    }
    for (String tags : List.of("{subject=\"CN=renewed\",use=\"server\"", "{subject=\"CN=alice\"")) {
      assertThat(Duration.ofSeconds(proxy.metric(EXPIRY + tags)))
          .isBetween(Duration.ofDays(19), Duration.ofDays(21));
    }
    assertThat(proxy.get("/metrics").text())
        .doesNotContain("CN=proxy")
        .contains("recordcache_proxy_info{version=");
  }

  private static String serverSubject() throws IOException {
    try (RawClient client = connect(ALICE)) {
      isServed(client);
      return ((SSLSocket) client.socket).getSession().getPeerPrincipal().getName();
    }
  }

  @Test
  void anyIdsKeepTheirPortsOverARestartAndTheProxyIsReadyWithoutAClient() throws Exception {
    Map<Integer, Integer> ports = ports();
    assertThat(ports).containsOnlyKeys(IDS).containsEntry(1, proxy.port(1));
    assertThat(ports.values()).doesNotHaveDuplicates().allMatch(port -> port < proxy.port() + 300);
    proxy.kill();
    proxy.start();
    awaitReadiness(proxy, 200);
    ports.values().forEach(port -> assertThat(proxy.output()).contains("as 127.0.0.1:" + port));
    assertThat(ports()).isEqualTo(ports);
  }

  private static Map<Integer, Integer> ports() throws IOException {
    try (RawClient client = connect(ALICE)) {
      client.send(new MetadataRequestData(), 12);
      return client.receive(MetadataResponseData.class).brokers().stream()
          .collect(Collectors.toMap(each -> each.nodeId(), each -> each.port()));
    }
  }

  @Test
  void authoritiesAreReadAgainOnBothSides() throws IOException {
    Path wrong = new Certificates(files.resolve("wrong authority")).authority();
    Path forBrokers = Files.copy(wrong, files.resolve("brokers.pem"));
    Path forClients = Files.copy(AUTHORITY.authority(), files.resolve("clients.pem"));
    try (ProxyProcess lending =
        overTls(Access.MUTUAL_TLS, forBrokers)
            .arguments("-X", "ssl.certificate.location=" + ALICE.certificate())
            .arguments("-X", "ssl.key.location=" + ALICE.key(), "--share-identity")
            .arguments("--tls-cert", ALICE.certificate(), "--tls-key", ALICE.key())
            .arguments("--tls-client-ca", forClients)
            .start()) {
      assertThat(lending.get("/ready").status()).isEqualTo(503);
      Files.write(forBrokers, Files.readAllBytes(AUTHORITY.authority()));
      awaitReadiness(lending, 200);
      SSLSocketFactory bob = Security.sockets(showing(BOB, lending));
      try (RawClient client = new RawClient(bob.createSocket(), lending.port(1))) {
        isServed(client);
      }
      Files.write(forClients, Files.readAllBytes(wrong));
      await()
          .atMost(Reading.LIMIT)
          .untilAsserted(
              () -> {
                try (RawClient resumed = new RawClient(bob.createSocket(), lending.port(1))) {
                  isClosed(resumed);
                }
              });
    }
  }
}
