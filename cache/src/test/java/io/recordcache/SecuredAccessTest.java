package io.recordcache;

import static io.recordcache.testkit.Security.ALICE;
import static io.recordcache.testkit.Security.ANONYMOUS;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Security;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** TLS, mutual TLS, PLAIN and SCRAM, each against a listener that requires it. */
class SecuredAccessTest {
  private static final KafkaCluster KAFKA = KafkaCluster.sharedSecured();
  private static final Security SECURITY = KAFKA.security();
  private static final TopicPartition LOG = KAFKA.topics().createPartition();

  /** Holds the whole log, so that a failed login has something to be kept from. */
  @TempDir static Path warmDirectory;

  private static List<RecordSnapshot> expected;

  @BeforeAll
  static void writeGrantAndWarm() {
    KAFKA.records().write(LOG, "value", 2000);
    expected = KAFKA.records().read(LOG, READ_COMMITTED);
    SECURITY.grant(ALICE, LOG.topic(), AclOperation.READ);
    SECURITY.grant(ANONYMOUS, LOG.topic(), AclOperation.READ);
    try (RecordCache cache = overWarmStorage(KAFKA.clientConfig())) {
      assertThat(cache.warm(LOG, 0, 2000).isComplete()).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource(Access.class)
  void readsColdAndWarm(Access access) {
    Map<String, Object> config = SECURITY.clientConfig(access, ALICE);
    config.put("fetch.max.wait.ms", 10);
    try (RecordCache cache = RecordCache.builder(config).build();
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(KAFKA.consumer(config))) {
      assertThat(Caches.drain(cache.read(LOG))).isEqualTo(expected);
      long downloaded = cache.stats().bytesFromBrokers();

      assertThat(cache.get(LOG, 42).map(RecordSnapshot::of)).contains(expected.get(42));
      assertThat(Polls.upTo(Polls.at(consumer, LOG, 0), 2000)).isEqualTo(expected);
      assertThat(cache.stats().bytesFromBrokers()).isEqualTo(downloaded).isPositive();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "SCRAM_SHA_512_OVER_TLS"})
  void aWrongPasswordIsRefused(Access access) {
    Map<String, Object> config = SECURITY.clientConfig(access, ALICE);
    config.put("sasl.jaas.config", Security.jaasConfig(access.mechanism(), ALICE, "wrong"));

    assertRefused(config, SaslAuthenticationException.class);
  }

  @Test
  void aMissingClientCertificateIsRefused() {
    Map<String, Object> config = SECURITY.clientConfig(Access.TLS, ANONYMOUS);
    config.put("bootstrap.servers", SECURITY.bootstrapServers(Access.MUTUAL_TLS));

    assertRefused(config, SslAuthenticationException.class);
  }

  @Test
  void aBrokerThatIsNotTrustedIsRefused() {
    Map<String, Object> config = SECURITY.clientConfig(Access.TLS, ANONYMOUS);
    config.keySet().removeIf(name -> name.startsWith("ssl.truststore."));

    assertRefused(config, SslAuthenticationException.class);
  }

  @Test
  void aClientThatDoesNotLogInGetsNothing() {
    Map<String, Object> config =
        Map.of(
            "bootstrap.servers",
            SECURITY.bootstrapServers(Access.PLAIN),
            "default.api.timeout.ms",
            300);
    try (RecordCache cache = overWarmStorage(config)) {
      assertThatThrownBy(() -> cache.get(LOG, 42)).isInstanceOf(TimeoutException.class);
    }
  }

  private static void assertRefused(Map<String, Object> config, Class<?> failure) {
    try (RecordCache cache = overWarmStorage(config);
        KafkaConsumer<byte[], byte[]> consumer = cache.attach(KAFKA.consumer(config))) {
      assertThatThrownBy(() -> cache.get(LOG, 42)).isInstanceOf(failure);
      assertThatThrownBy(() -> cache.read(LOG)).isInstanceOf(failure);
      assertThatThrownBy(() -> cache.fetch(FetchQuery.builder().add(LOG, 0).build()))
          .isInstanceOf(failure);
      assertThatThrownBy(() -> Polls.upTo(Polls.at(consumer, LOG, 0), 1)).isInstanceOf(failure);
      assertThat(cache.stats().hits()).isZero();
    }
  }

  private static RecordCache overWarmStorage(Map<String, Object> config) {
    return RecordCache.builder(config)
        .storage(RecordStorage.onDisk(warmDirectory, 64 << 20))
        .build();
  }
}
