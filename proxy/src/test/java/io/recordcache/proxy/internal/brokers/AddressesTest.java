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
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressesTest {
  private static final HostPort KAFKA = new HostPort("kafka", 9092);

  private final List<Integer> opened = new ArrayList<>();
  private boolean portsAreTaken;

  private final List<Integer> closed = new ArrayList<>();
  private Runnable whileOpening = () -> {};

  private BrokerDirectory directory(String advertise, int firstBrokerId) {
    return directory(advertise, firstBrokerId, Map.of());
  }

  private BrokerDirectory directory(
      String advertise, int firstBrokerId, Map<Integer, Integer> byHand) {
    return new BrokerDirectory(
        new AddressPlan(
            new HostPort("::", 19092),
            HostPort.parse(advertise, 19092),
            firstBrokerId,
            byHand,
            false),
        (port, id) -> {
          whileOpening.run();
          if (portsAreTaken) {
            throw new BindException("Address already in use");
          }
          opened.add(port);
          return () -> closed.add(port);
        },
        new IncidentLog(),
        id -> {});
  }

  @Test
  void aBrokersAddressFollowsFromItsIdAndSurvivesItsMove() {
    BrokerDirectory directory = directory("kafka-{broker}.cache:9000", 1001);

    assertThat(directory.learn(1003, KAFKA)).hasToString("kafka-1003.cache:9003");
    assertThat(directory.learn(1003, new HostPort("moved", 1)))
        .hasToString("kafka-1003.cache:9003");

    assertThat(opened).containsExactly(19095);
    assertThat(directory.address(1003)).isEqualTo(new HostPort("moved", 1));
  }

  @Test
  void aBrokerIsNotPublishedBeforeItsPortIsOpen() {
    BrokerDirectory directory = directory("proxy", 0);
    whileOpening = () -> assertThat(directory.known()).isEmpty();
    directory.learn(1, KAFKA);
    assertThat(directory.known()).containsOnlyKeys(1);
  }

  @Test
  void anyIdGetsAPortAndKeepsItOverARestart() {
    // The port that follows from 100 has been given away by then.
    List<Integer> ids = List.of(Integer.MAX_VALUE, 100_001, 1, 100);
    BrokerDirectory first = directory("proxy", 0);
    assertThat(ids)
        .map(id -> first.learn(id, KAFKA).port())
        .containsExactly(19239, 19193, 19094, 19192);
    BrokerDirectory second = directory("proxy", 0);
    second.restore(new TreeMap<>(first.known()));
    assertThat(ids)
        .map(id -> second.learn(id, KAFKA).port())
        .containsExactly(19239, 19193, 19094, 19192);
  }

  @Test
  void aPortGivenByHandIsKeptForItsBroker() {
    BrokerDirectory directory = directory("proxy:9092", 0, Map.of(7, 19093));
    assertThat(directory.learn(0, KAFKA)).hasToString("proxy:9192");
    assertThat(directory.learn(7, KAFKA)).hasToString("proxy:9093");
    assertThat(opened).containsExactly(19192, 19093);
  }

  @Test
  void idsThatKeepChangingDisplaceThoseThatAreNamedNoMore() {
    BrokerDirectory directory = directory("proxy", 0);
    for (int n = 0; n < BrokerDirectory.MAX_BROKERS + 50; n++) {
      assertThat(directory.learn(1, KAFKA)).hasToString("proxy:19094");
      assertThat(directory.learn(1_000_000 + n, KAFKA)).isNotNull();
    }
    assertThat(directory.known()).hasSize(BrokerDirectory.MAX_BROKERS).doesNotContainKey(1_000_000);
    assertThat(closed).hasSize(51).doesNotContain(19094);
  }

  @Test
  void whenNoPortIsLeftTheOptionThatLeavesNoneIsNamed() {
    BrokerDirectory directory = directory("proxy:65534", 0);
    assertThat(directory.learn(0, KAFKA)).hasToString("proxy:65535");
    assertThat(directory.learn(1, KAFKA)).isNull();
    assertThat(directory.problems()).singleElement().asString().contains("Broker 1", "--advertise");
    directory.keepProblemsOf(live -> live != 1);
    assertThat(directory.problems()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "b7.cache, 7",
    "B2147483647.CACHE, 2147483647",
    "b2147483648.cache,",
    "b07.cache,",
    "b-1.cache,",
    "b7.cache.other,",
    "x7.cache,",
    "b,",
    "cache,"
  })
  void onlyABrokersOwnNameStandsForIt(String name, Integer id) {
    AddressPlan plan =
        new AddressPlan(KAFKA, new HostPort("b{broker}.cache", 9092), 0, Map.of(), true);
    assertThat(plan.brokerNamed(name)).isEqualTo(id);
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
    Map<Integer, KnownBroker> brokers =
        Map.of(1, new KnownBroker(KAFKA, 0), 2, new KnownBroker(new HostPort("::1", 9093), 100));
    BrokerFile file = new BrokerFile(folder, List.of(KAFKA));
    assertThat(file.read()).isEmpty();

    file.write(brokers);

    assertThat(file.read()).isEqualTo(brokers);
    assertThat(new BrokerFile(folder, List.of(new HostPort("other", 9092))).read()).isEmpty();
    Files.writeString(folder.resolve("recordcache.brokers"), "3=kaf", StandardOpenOption.APPEND);
    assertThat(file.read()).isEmpty();
  }
}
