package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Security;
import java.net.ConnectException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.metrics.KafkaMetric;
import org.apache.kafka.common.metrics.MetricsReporter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What a caller is told when the cache's own connections fail, and what works afterwards. */
class ConnectionFailuresTest extends OnSharedBroker {
  /** Throws on the I/O thread, where Kafka's client tells it of each new connection's metrics. */
  public static final class BreakingReporter implements MetricsReporter {
    static final AtomicInteger FAILURES_LEFT = new AtomicInteger();

    @Override
    public void metricChange(KafkaMetric metric) {
      if (metric.metricName().tags().containsKey("node-id")
          && FAILURES_LEFT.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
        throw new StackOverflowError("in a reporter");
      }
    }

    @Override
    public void init(List<KafkaMetric> metrics) {}

    @Override
    public void metricRemoval(KafkaMetric metric) {}

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
  }

  @Test
  void connectionsThatGoSilentCostOneRequestTimeoutBetweenThem() {
    SampleLog log = SampleLog.small();
    try (RecordCache cache =
        Caches.on(relay, Map.of("request.timeout.ms", 3000, "default.api.timeout.ms", 5900))
            .build()) {
      eventually()
          .ignoreException(TimeoutException.class)
          .untilAsserted(
              () -> {
                cache.offsets(log.partition);
                cache.partitions(log.partition.topic());
                log.assertGets(cache, 0);
              });

      relay.silenceOpenConnections();

      // Two request timeouts in a row would be more than the call has.
      log.assertGets(cache, 100);
      assertThat(cache.offsets(log.partition).to()).isEqualTo(log.end());
    }
  }

  @Test
  void aBrokenNetworkClientFailsItsCallsWithTheCauseAndIsReplaced() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 3);
    Map<String, Object> settings = Map.of("metric.reporters", BreakingReporter.class.getName());
    try (RecordCache cache = Caches.on(relay, settings).build()) {
      for (Call call : Call.values()) {
        BreakingReporter.FAILURES_LEFT.set(1);
        assertThatThrownBy(() -> call.on(cache, partition), "%s", call)
            .isExactlyInstanceOf(KafkaException.class)
            .hasRootCauseInstanceOf(StackOverflowError.class);
      }

      new Doors(kafka, partition, READ_COMMITTED).check(cache);
    }
    eventually().until(() -> relay.openConnections() == 0);
  }

  @ParameterizedTest(name = "{0} to {1}")
  @CsvSource({
    "PLAINTEXT, PLAIN, requires a SASL login, SASL_PLAINTEXT",
    "SSL, PLAIN_OVER_TLS, requires a SASL login, SASL_SSL",
    "SASL_PLAINTEXT, PLAIN_OVER_TLS, expects TLS, SASL_SSL",
    "SASL_SSL, PLAIN, does not use TLS, SASL_PLAINTEXT"
  })
  void aWrongSecurityProtocolIsNamed(String protocol, Access listener, String cause, String cure) {
    Map<String, Object> config =
        KafkaCluster.sharedSecured().security().clientConfig(listener, Security.ADMIN);
    config.put("security.protocol", protocol);
    config.put("default.api.timeout.ms", 500);
    try (RecordCache cache = RecordCache.builder(config).build()) {
      // On a busy machine the first calls may run out before any connection has failed.
      eventually()
          .untilAsserted(
              () ->
                  assertThatThrownBy(() -> cache.partitions("any"))
                      .isInstanceOf(TimeoutException.class)
                      .hasMessageContainingAll(cause, "security.protocol is " + protocol, cure));
    }
  }

  @Test
  void plaintextToATlsPortIsNamedInASmallHeap() throws Exception {
    String address = KafkaCluster.sharedSecured().security().bootstrapServers(Access.TLS);

    assertThat(
            ForkedJvm.run(
                List.of("-Xmx64m"), FailingGet.class, "any", "bootstrap.servers=" + address))
        .contains(FailingGet.FAILED, "expects TLS", "security.protocol");
  }

  @Test
  void aRefusedBootstrapServerKeepsItsCause() {
    relay.refuse();
    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 300)).build()) {
      eventually()
          .untilAsserted(
              () ->
                  assertThatThrownBy(() -> cache.partitions("any"))
                      .isInstanceOf(TimeoutException.class)
                      .hasMessageContaining("bootstrap.servers")
                      .hasRootCauseInstanceOf(ConnectException.class));
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "GET_ASYNC")
  void aFailedBlockingCallShowsItsCallerAndKeepsItsType(Call call) {
    KafkaCluster secured = KafkaCluster.sharedSecured();
    TopicPartition forbidden = secured.topics().createPartition();
    try (RecordCache cache =
        RecordCache.builder(secured.security().clientConfig(Access.PLAIN, Security.CAROL))
            .build()) {
      assertThatThrownBy(() -> call.on(cache, forbidden))
          .isInstanceOfSatisfying(
              TopicAuthorizationException.class,
              denied -> {
                assertThat(denied.unauthorizedTopics()).containsExactly(forbidden.topic());
                assertThat(denied.getStackTrace())
                    .extracting(StackTraceElement::getClassName)
                    .contains(getClass().getName());
              });
    }
  }

  @Test
  void aTimeoutShowsItsCaller() {
    relay.stall();
    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 100)).build()) {
      Throwable timeout = catchThrowable(() -> cache.partitions("any"));

      assertThat(timeout).isExactlyInstanceOf(TimeoutException.class);
      assertThat(timeout.getStackTrace())
          .extracting(StackTraceElement::getClassName)
          .contains(getClass().getName());
      relay.resume();
    }
  }
}
