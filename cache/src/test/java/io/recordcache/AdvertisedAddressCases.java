package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.KafkaCluster;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A bootstrap server that answers, and names brokers where none can be reached. */
abstract class AdvertisedAddressCases {
  /** The host under which the cluster must advertise its second relay. */
  static final String UNKNOWN_HOST = "broker.invalid";

  private final KafkaCluster kafka;

  AdvertisedAddressCases(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  @AfterEach
  void resetRelay() {
    kafka.relay().reset();
  }

  @Test
  void aRefusedAddressIsNamedWithItsSettingAndWorksOnceItIsOpen() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 1);
    kafka.relay().refuse();
    Map<String, Object> config = Map.of("bootstrap.servers", kafka.relay().brokerAddresses());
    try (RecordCache cache = RecordCache.builder(config).build()) {
      assertThatThrownBy(() -> cache.get(partition, 0))
          .isInstanceOf(TimeoutException.class)
          .hasMessageContainingAll("advertised.listeners", kafka.relay().bootstrapServers())
          .hasMessageNotContaining("after 60")
          .hasRootCauseInstanceOf(ConnectException.class);

      kafka.relay().resume();
      assertThat(cache.get(partition, 0)).isPresent();
    }
  }

  /** In a JVM that resolves names from an empty file, so that no name server is asked. */
  @Test
  void anUnknownHostIsNamedWithItsSetting(@TempDir Path directory) throws Exception {
    Path hosts = Files.createFile(directory.resolve("hosts"));
    String output =
        ForkedJvm.run(
            List.of("-Djdk.net.hosts.file=" + hosts),
            FailingGet.class,
            kafka.topics().create(1),
            "bootstrap.servers=" + kafka.relay(1).brokerAddresses());

    assertThat(output.lines())
        .anySatisfy(
            line ->
                assertThat(line)
                    .startsWith(FailingGet.FAILED)
                    .contains(
                        "advertised.listeners", UNKNOWN_HOST, UnknownHostException.class.getName())
                    .doesNotContain("after 60"));
  }
}
