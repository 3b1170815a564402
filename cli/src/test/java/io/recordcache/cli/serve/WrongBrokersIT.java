package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.cli.serve.FakeBroker.Manner;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.time.Duration;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The proxy in front of ports that are silent, stop, or are not what its options say. */
class WrongBrokersIT {
  private static final Duration LIMIT = Duration.ofMinutes(1);

  private static void bootstrapsEveryTime(ProxyProcess proxy) {
    for (int n = 0; n < 8; n++) {
      try (RawClient client = new RawClient(proxy.port())) {
        client.send(new MetadataRequestData(), 12);
        assertThat(client.receive(MetadataResponseData.class).brokers().find(0).port())
            .isEqualTo(proxy.port(0));
      }
    }
  }

  @Test
  void clientsBootstrapPastASilentServerAndAtAKnownBrokerOnceTheOtherHasStopped()
      throws IOException {
    try (FakeBroker silent = new FakeBroker(Manner.SILENT);
        FakeBroker seed = new FakeBroker(Manner.ANSWERS);
        FakeBroker known = new FakeBroker(Manner.ANSWERS)) {
      seed.advertised = known.address();
      try (ProxyProcess proxy =
          ProxyProcess.builder(silent.address() + "," + seed.address()).start()) {
        bootstrapsEveryTime(proxy);
        silent.stop();
        seed.stop();
        bootstrapsEveryTime(proxy);
        assertThat(proxy.get("/ready").status()).isEqualTo(200);
      }
    }
  }

  @Test
  void aHangUpIsTriedAgainAndABrokerThatAdvertisesTheProxyIsNotDialed() throws IOException {
    try (FakeBroker broker = new FakeBroker(Manner.HANGS_UP_AFTER_VERSIONS);
        ProxyProcess proxy = ProxyProcess.builder(broker.address().toString()).start()) {
      broker.advertised = new HostPort("localhost", proxy.port(0));
      broker.manner = Manner.ANSWERS;
      await().atMost(LIMIT).until(() -> proxy.output().contains("Broker 0 at"));
      try (RawClient client = new RawClient(proxy.port(0))) {
        assertThat(client.readUntilClosed()).isEmpty();
      }
      assertThat(proxy.output())
          .contains("advertised.listeners")
          .doesNotContain("--max-connections");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "HANGS_UP, ssl, hung up during the TLS handshake; security.protocol=ssl",
    "HTTP, ssl, does not speak TLS; security.protocol=ssl",
    "HTTP, plaintext, speaks HTTP; give -b"
  })
  void aWrongProtocolIsNamedWithItsSettingAndTheProxyIsHealthyButNotReady(
      Manner manner, String protocol, String cause) throws IOException {
    try (FakeBroker broker = new FakeBroker(manner);
        ProxyProcess proxy =
            ProxyProcess.builder(broker.address().toString())
                .arguments("-X", "security.protocol=" + protocol)
                .start()) {
      assertThat(proxy.output()).contains(cause).doesNotContain("Exception");
      assertThat(proxy.get("/ready").status()).isEqualTo(503);
      assertThat(proxy.get("/ready").text()).contains(cause);
      assertThat(proxy.get("/health").status()).isEqualTo(200);
    }
  }
}
