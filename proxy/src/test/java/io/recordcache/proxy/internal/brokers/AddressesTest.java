package io.recordcache.proxy.internal.brokers;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.proxy.internal.limits.IncidentLog;
import java.io.IOException;
import java.net.BindException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddressesTest {
  private static final HostPort KAFKA = new HostPort("kafka", 9092);

  private final List<Integer> opened = new ArrayList<>();
  private boolean portsAreTaken;

  private BrokerDirectory directory(String advertise, int firstBrokerId) {
    return new BrokerDirectory(
        new AddressPlan(new HostPort("::", 19092), HostPort.parse(advertise, 19092), firstBrokerId),
        (port, id) -> {
          if (portsAreTaken) {
            throw new BindException("Address already in use");
          }
          opened.add(port);
        },
        new IncidentLog(),
        () -> {});
  }

  @Test
  void aBrokersAddressFollowsFromItsIdAndSurvivesItsMove() {
    BrokerDirectory directory = directory("kafka-{broker}.cache:9000", 1001);

    assertThat(directory.learn(1003, KAFKA)).hasToString("kafka-1003.cache:9003");
    assertThat(directory.learn(1003, new HostPort("moved", 1)))
        .hasToString("kafka-1003.cache:9003");

    assertThat(opened).containsExactly(19095);
    assertThat(directory.addresses()).containsExactly(Map.entry(1003, new HostPort("moved", 1)));
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 50_000, Integer.MAX_VALUE})
  void anIdThatLeadsToNoPortNamesTheOption(int id) {
    BrokerDirectory directory = directory("proxy", 5);

    assertThat(directory.learn(id, KAFKA)).isNull();

    assertThat(directory.problems())
        .singleElement()
        .asString()
        .contains("Broker " + id, "--first-broker-id");
    directory.keepProblemsOf(live -> live != id);
    assertThat(directory.problems()).isEmpty();
  }

  @Test
  void aPortThatWasTakenIsTriedAgain() {
    BrokerDirectory directory = directory("[::1]", 0);
    portsAreTaken = true;
    assertThat(directory.learn(0, KAFKA)).isNull();
    assertThat(directory.problems()).singleElement().asString().contains("[::]:19093", "--listen");

    portsAreTaken = false;

    assertThat(directory.learn(0, KAFKA)).hasToString("[::1]:19093");
    assertThat(directory.problems()).isEmpty();
  }

  @Test
  void rememberedBrokersBelongToTheirBootstrapServers(@TempDir Path folder) throws IOException {
    Map<Integer, HostPort> brokers = Map.of(1, KAFKA, 2, new HostPort("::1", 9093));
    BrokerFile file = new BrokerFile(folder, List.of(KAFKA));
    assertThat(file.read()).isEmpty();

    file.write(brokers);

    assertThat(file.read()).isEqualTo(brokers);
    assertThat(new BrokerFile(folder, List.of(new HostPort("other", 9092))).read()).isEmpty();
    Files.writeString(folder.resolve("recordcache.brokers"), "3=kaf", StandardOpenOption.APPEND);
    assertThat(file.read()).isEmpty();
  }
}
