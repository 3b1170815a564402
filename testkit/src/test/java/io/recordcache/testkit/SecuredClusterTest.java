package io.recordcache.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("soak")
class SecuredClusterTest {
  private static final String AWKWARD_USER = "dave";
  private static KafkaCluster cluster;
  private static Security security;

  private final TopicPartition partition = cluster.topics().createPartition();

  @BeforeAll
  static void start() {
    cluster = KafkaCluster.builder().user(AWKWARD_USER, "a\\b \"c\"\nd;=").start();
    security = cluster.security();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @ParameterizedTest
  @EnumSource(Access.class)
  void everyWayInReadsOnlyWhileGranted(Access access) {
    String user = access == Access.TLS ? Security.ANONYMOUS : AWKWARD_USER;
    Map<String, Object> config = security.clientConfig(access, user);
    cluster.records().write(partition, "v", 1);

    security.grant(user, partition.topic(), AclOperation.READ, AclOperation.DESCRIBE);
    assertThat(readFirst(config)).isEqualTo("v-0");

    security.revoke(user, partition.topic(), AclOperation.READ);
    assertThatThrownBy(() -> readFirst(config)).isInstanceOf(TopicAuthorizationException.class);
  }

  @Test
  void relayCountsAnAuthenticatedClient() {
    cluster.records().write(partition, "v", 1);
    security.grant(Security.ALICE, partition.topic(), AclOperation.READ);

    assertThat(readFirst(security.clientConfig(cluster.relay(), Security.ALICE))).isEqualTo("v-0");
    assertThat(cluster.relay().traffic().recordBytes())
        .isEqualTo(cluster.broker(0).logBytes(partition).length);
  }

  @Test
  void wrongPasswordIsRejected() {
    Map<String, Object> config = security.clientConfig(Access.PLAIN, Security.BOB);
    config.put("sasl.jaas.config", Security.jaasConfig("PLAIN", Security.BOB, "wrong"));

    assertThatThrownBy(() -> readFirst(config)).isInstanceOf(SaslAuthenticationException.class);
  }

  @Test
  void mutualTlsRejectsAClientWithoutACertificate() {
    Map<String, Object> config = security.clientConfig(Access.TLS, Security.ANONYMOUS);
    config.put("bootstrap.servers", security.bootstrapServers(Access.MUTUAL_TLS));

    assertThatThrownBy(() -> readFirst(config)).isInstanceOf(SslAuthenticationException.class);
  }

  private String readFirst(Map<String, Object> config) {
    config.put("fetch.max.wait.ms", "10");
    try (var consumer = cluster.consumer(config)) {
      consumer.assign(List.of(partition));
      return RecordSnapshot.ofAll(consumer.poll(Wait.LIMIT)).get(0).value();
    }
  }
}
