package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Security;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.sasl.SaslClient;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramSaslClient;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Logins, permissions and TLS, in front of a broker that enforces them. */
@Tag("slow")
class SecuredIT {
  private static final Duration MAX_STALENESS = Duration.ofMillis(500);

  private static KafkaCluster cluster;
  private static Security security;
  private static Relay relay;
  private static ProxyProcess proxy;

  private TopicPartition partition;
  private List<TopicPartition> partitions;
  private Map<TopicPartition, List<RecordSnapshot>> expected;
  private FetchRequestData fetch;

  @BeforeAll
  static void start() {
    cluster =
        KafkaCluster.builder()
            .secured()
            .setting("listener.name.relay0.scram-sha-256.connections.max.reauth.ms", 1500)
            .start();
    security = cluster.security();
    relay = cluster.relay();
    // The proxy's probes of its bootstrap server stay out of the relay's counts.
    proxy =
        ProxyProcess.builder(relay.brokerAddresses())
            .arguments("--max-staleness", MAX_STALENESS.toMillis() + "ms", "--verbose")
            .start();
    // A first client shows the proxy the broker.
    try (Admin admin = Admin.create(login(Access.PLAIN, Security.BOB))) {
      admin.describeCluster().nodes().toCompletionStage().toCompletableFuture().join();
    }
  }

  @AfterAll
  static void stop() {
    try (KafkaCluster stopped = cluster;
        ProxyProcess ended = proxy) {
      for (String user : List.of(Security.ALICE, Security.BOB, Security.CAROL)) {
        assertThat(ended.output()).doesNotContain(stopped.security().password(user));
      }
      assertThat(ended.output()).doesNotContain("a fault in the proxy");
    }
  }

  @BeforeEach
  void aliceHasCachedATopic() {
    partition = cluster.topics().createPartition();
    partitions = List.of(partition);
    cluster.records().write(partition, "secret", 50);
    expected = Reading.all(cluster, Map.of(), partitions);
    fetch = RawClient.fetch(partition, cluster.topics().describe(partition.topic()).topicId(), 0);
    security.grant(Security.ALICE, partition.topic(), AclOperation.READ);
    assertThat(Reading.all(cluster, login(Access.PLAIN, Security.ALICE), partitions))
        .isEqualTo(expected);
    relay.reset();
  }

  private static Map<String, Object> login(Access access, String user) {
    Map<String, Object> config = security.clientConfig(access, user);
    config.putAll(proxy.clientConfig());
    return config;
  }

  private static void handshake(RawClient client, String mechanism, int version) {
    client.send(new SaslHandshakeRequestData().setMechanism(mechanism), version);
    assertThat(client.receive(SaslHandshakeResponseData.class).errorCode()).isZero();
  }

  private static short authenticate(RawClient client, String token) {
    client.send(new SaslAuthenticateRequestData().setAuthBytes(token.getBytes(UTF_8)), 2);
    return client.receive(SaslAuthenticateResponseData.class).errorCode();
  }

  private static RawClient loggedIn(String user) {
    RawClient client = new RawClient(proxy.port(0));
    handshake(client, "PLAIN", 1);
    assertThat(authenticate(client, "\0" + user + "\0" + security.password(user))).isZero();
    return client;
  }

  private static SaslClient scram(String mechanism, String user) throws Exception {
    return new ScramSaslClient(
        ScramMechanism.forMechanismName(mechanism),
        callbacks -> {
          for (Object callback : callbacks) {
            if (callback instanceof NameCallback name) {
              name.setName(user);
            } else if (callback instanceof PasswordCallback password) {
              password.setPassword(security.password(user).toCharArray());
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "SCRAM_SHA_512"})
  void aLoginPassesThroughAndIsServedWhatAnotherCached(Access access) {
    security.grant(Security.BOB, partition.topic(), AclOperation.READ, AclOperation.WRITE);

    assertThat(Reading.all(cluster, login(access, Security.BOB), partitions)).isEqualTo(expected);
    assertThat(relay.traffic().recordBytes()).isZero();
    var pastTheLimitBeforeALogin = Records.of(partition, null, "x".repeat(900_000));
    assertThat(
            cluster.records().write(login(access, Security.BOB), List.of(pastTheLimitBeforeALogin)))
        .containsExactly(50L);

    Map<String, Object> wrong = login(access, Security.BOB);
    wrong.put("sasl.jaas.config", Security.jaasConfig(access.mechanism(), Security.BOB, "wrong"));
    assertThatThrownBy(() -> Reading.all(cluster, wrong, partitions))
        .isInstanceOf(SaslAuthenticationException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {"PLAIN", "SCRAM-SHA-512"})
  void anOldHandshakeIsFollowedByBareTokens(String mechanism) throws Exception {
    try (RawClient client = new RawClient(proxy.port(0))) {
      handshake(client, mechanism, 0);
      if (mechanism.equals("PLAIN")) {
        String token = "\0alice\0" + security.password(Security.ALICE);
        client.write(RawClient.sized(token.getBytes(UTF_8)));
        assertThat(client.readFrame()).isEmpty();
      } else {
        SaslClient scram = scram(mechanism, Security.ALICE);
        for (byte[] token = scram.evaluateChallenge(new byte[0]);
            !scram.isComplete();
            token = scram.evaluateChallenge(client.readFrame())) {
          client.write(RawClient.sized(token));
        }
      }
      long hits = proxy.metric("recordcache_hits_total");

      assertThat(FetchResponse.recordsSize(client.fetchOne(fetch, 4))).isPositive();
      assertThat(proxy.metric("recordcache_hits_total")).isEqualTo(hits + 1);
    }
  }

  @Test
  void aClientLogsInAgainOnTheSameConnectionWhetherBusyOrIdle() {
    try (Reading reading = new Reading(cluster, login(Access.SCRAM_SHA_256, Security.ALICE))) {
      ToDoubleFunction<String> metric =
          name ->
              reading.consumer.metrics().entrySet().stream()
                  .filter(each -> each.getKey().name().equals(name))
                  .mapToDouble(each -> (double) each.getValue().metricValue())
                  .sum();
      reading.consumer.assign(partitions);
      reading.toEnd(partitions);
      reading.until(
          () -> {
            reading.records.clear();
            reading.consumer.seek(partition, 0);
            assertThat(reading.toEnd(partitions)).isEqualTo(expected);
            return metric.applyAsDouble("successful-reauthentication-total") >= 1;
          });
      reading.consumer.pause(partitions);
      reading.poll();
      // Past the session's end, when any request of the proxy's would cost the connection.
      await().pollDelay(Duration.ofMillis(300)).until(() -> true);
      relay.resetCounters();
      await().during(Duration.ofMillis(1600)).until(() -> relay.traffic().requests() == 0);
      reading.consumer.resume(partitions);
      reading.records.clear();
      reading.consumer.seek(partition, 0);

      assertThat(reading.toEnd(partitions)).isEqualTo(expected);
      assertThat(metric.applyAsDouble("successful-reauthentication-total")).isGreaterThan(1);
      assertThat(metric.applyAsDouble("failed-reauthentication-total")).isZero();
      assertThat(relay.traffic().connections()).isZero();
    }
  }

  /**
   * The wait takes the proxy several polls, of which the later ones would come after the session's
   * end.
   */
  @Test
  void aLongWaitAtTheEndOutlastsNoSession() {
    Map<String, Object> config = login(Access.SCRAM_SHA_256, Security.ALICE);
    config.put("fetch.max.wait.ms", 1200);
    try (Reading reading = new Reading(cluster, config)) {
      reading.consumer.assign(partitions);
      reading.toEnd(partitions);
      relay.resetCounters();
      reading.until(
          () ->
              relay.traffic().connections() > 0
                  || relay.traffic().requests(ApiKeys.SASL_HANDSHAKE) >= 3);
      assertThat(relay.traffic().connections()).isZero();
    }
  }

  @Test
  void aClientWithoutReadGetsWhatTheBrokerGivesItByNameAndById() {
    security.grant(Security.BOB, partition.topic(), AclOperation.DESCRIBE);
    for (String user : List.of(Security.BOB, Security.CAROL)) {
      try (RawClient client = loggedIn(user)) {
        for (int version : List.of(4, 12, 13, 18, 4, 18)) {
          FetchResponseData.PartitionData answer = client.fetchOne(fetch, version);

          assertThat(answer.errorCode()).isEqualTo(Errors.TOPIC_AUTHORIZATION_FAILED.code());
          assertThat(answer.highWatermark()).isEqualTo(-1);
          assertThat(FetchResponse.recordsSize(answer)).isZero();
        }
        client.send(new MetadataRequestData().setTopics(null), 12);
        assertThat(
                client.receive(MetadataResponseData.class).topics().find(partition.topic()) != null)
            .isEqualTo(user.equals(Security.BOB));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"none", "handshake", "half of SCRAM", "wrong"})
  void aClientThatHasNotFinishedItsLoginGetsNothing(String progress) throws Exception {
    try (RawClient client = new RawClient(proxy.port(0))) {
      switch (progress) {
        case "handshake" -> handshake(client, "PLAIN", 1);
        case "half of SCRAM" -> {
          handshake(client, "SCRAM-SHA-512", 1);
          byte[] first = scram("SCRAM-SHA-512", Security.ALICE).evaluateChallenge(new byte[0]);
          assertThat(authenticate(client, new String(first, UTF_8))).isZero();
        }
        case "wrong" -> {
          handshake(client, "PLAIN", 1);
          assertThat(authenticate(client, "\0alice\0wrong")).isNotZero();
        }
        default -> {}
      }
      client.send(fetch, 13);

      assertThat(new String(client.readUntilClosed(), UTF_8)).doesNotContain("secret");
    }
  }

  @Test
  void aClientThatBreaksOffASecondLoginGetsNothingMore() throws Exception {
    try (RawClient client = new RawClient(proxy.port(0))) {
      handshake(client, "SCRAM-SHA-256", 1);
      SaslClient scram = scram("SCRAM-SHA-256", Security.ALICE);
      for (byte[] token = scram.evaluateChallenge(new byte[0]); !scram.isComplete(); ) {
        client.send(new SaslAuthenticateRequestData().setAuthBytes(token), 2);
        token =
            scram.evaluateChallenge(client.receive(SaslAuthenticateResponseData.class).authBytes());
      }
      assertThat(FetchResponse.recordsSize(client.fetchOne(fetch, 13))).isPositive();

      handshake(client, "SCRAM-SHA-256", 1);
      client.send(fetch, 13);

      assertThat(new String(client.readUntilClosed(), UTF_8)).doesNotContain("secret");
    }
  }

  @Test
  void aFrameMustBeSmallBeforeALogin() {
    try (RawClient client = new RawClient(proxy.port(0))) {
      client.write(ByteBuffer.allocate(4).putInt(600_000).array());

      assertThat(client.readUntilClosed()).isEmpty();
      await().until(() -> proxy.output().contains("the limit before a login is 524288"));
    }
  }

  @Test
  void aRevokedClientIsRefusedWithinMaxStaleness() {
    try (RawClient client = loggedIn(Security.ALICE)) {
      assertThat(FetchResponse.recordsSize(client.fetchOne(fetch, 13))).isPositive();

      security.revoke(Security.ALICE, partition.topic(), AclOperation.READ);
      long revokedAt = System.nanoTime();

      await()
          .pollInterval(Duration.ofMillis(10))
          .until(
              () -> {
                Duration asked = Duration.ofNanos(System.nanoTime() - revokedAt);
                short error = client.fetchOne(fetch, 13).errorCode();
                if (error == 0) {
                  assertThat(asked).isLessThan(MAX_STALENESS);
                }
                return error == Errors.TOPIC_AUTHORIZATION_FAILED.code();
              });
    }
  }

  @Test
  void aRestartedProxyListensForTheBrokersThatItKnew() {
    proxy.kill();
    proxy.start();

    try (RawClient client = loggedIn(Security.ALICE)) {
      assertThat(FetchResponse.recordsSize(client.fetchOne(fetch, 13))).isPositive();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void tlsWorksOnBothSides(boolean nativeCodeLoads) {
    String processor = nativeCodeLoads ? System.getProperty("os.arch") : "unheard-of";
    Certificates.Identity identity = security.certificates().identity("proxy", "EC");
    try (ProxyProcess secured =
        overTls(Access.PLAIN_OVER_TLS)
            .jvmOptions("-XX:TieredStopAtLevel=1", "-Xmx256m", "-Dos.arch=" + processor)
            .arguments("--tls-cert", identity.certificate(), "--tls-key", identity.key())
            .start()) {
      cluster.records().write(Map.of(), List.of(Records.of(partition, null, "x".repeat(900_000))));
      expected = Reading.all(cluster, Map.of(), partitions);
      for (Access access : List.of(Access.PLAIN_OVER_TLS, Access.SCRAM_SHA_256_OVER_TLS)) {
        Map<String, Object> config = security.clientConfig(access, Security.ALICE);
        config.putAll(secured.clientConfig());

        assertThat(Reading.all(cluster, config, partitions).equals(expected)).isTrue();
      }
      assertThat(secured.metric("recordcache_served_bytes_total")).isGreaterThan(900_000);

      try (RawClient plaintext = new RawClient(secured.port())) {
        plaintext.write(RawClient.sized("\0alice\0password".getBytes(UTF_8)));
        plaintext.readUntilClosed();
      }
      await().until(() -> secured.output().contains("does not speak TLS"));
      assertThat(secured.output())
          .doesNotContain("password", HexFormat.of().formatHex("password".getBytes(UTF_8)))
          .doesNotContain("\tat ");
    }
  }

  @Test
  void aSharedCertificateLendsItsIdentity() {
    Certificates.Identity alice = security.certificates().identity(Security.ALICE, "EC");
    try (ProxyProcess lending =
        overTls(Access.MUTUAL_TLS)
            .arguments("-X", "ssl.certificate.location=" + alice.certificate())
            .arguments("-X", "ssl.key.location=" + alice.key(), "--share-identity")
            .start()) {
      Map<String, Object> anyone = lending.clientConfig();
      anyone.put("security.protocol", "PLAINTEXT");

      assertThat(Reading.all(cluster, anyone, partitions)).isEqualTo(expected);
    }
  }

  @Test
  void aBrokerWhoseCertificateIsNotTrustedIsNotServed() {
    try (ProxyProcess doubting =
            ProxyProcess.builder(security.bootstrapServers(Access.TLS))
                .arguments("-X", "security.protocol=ssl")
                .start();
        RawClient client = new RawClient(doubting.port())) {
      assertThat(client.readUntilClosed()).isEmpty();
      assertThat(doubting.output()).contains("certification path").doesNotContain("\tat ");
    }
  }

  private static ProxyProcess.Builder overTls(Access access) {
    return ProxyProcess.builder(security.bootstrapServers(access))
        .arguments("-X", "security.protocol=ssl")
        .arguments("-X", "ssl.ca.location=" + security.certificates().authority());
  }
}
