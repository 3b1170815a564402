package io.recordcache.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.ConnectException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The relay as a link, with this test at both of its ends. */
class RelayTest {
  private final int relayPort = Ports.reserve();
  private final Relay relay = new Relay(new ArrayList<>());
  private ServerSocket server;
  private Socket client;
  private Socket broker;

  @BeforeEach
  void connect() throws IOException {
    server = new ServerSocket();
    server.bind(Ports.address(0));
    relay.add(new RelayPort(0, relayPort, server.getLocalPort()));
    relay.parseRequests(false);
    openConnection();
  }

  @AfterEach
  void close() throws IOException {
    relay.close();
    client.close();
    broker.close();
    server.close();
  }

  @Test
  void aRoundTripTakesAtLeastTheDelay() throws IOException {
    relay.roundTrip(Duration.ofMillis(100));
    long start = System.nanoTime();

    client.getOutputStream().write(1);
    broker.getOutputStream().write(broker.getInputStream().read() + 1);

    assertThat(client.getInputStream().read()).isEqualTo(2);
    assertThat(Duration.ofNanos(System.nanoTime() - start))
        .isGreaterThanOrEqualTo(Duration.ofMillis(100));
  }

  @Test
  void aDelayedLinkHoldsAnyAmountInFlightAndKeepsItsOrderWhenTheDelayEnds() throws IOException {
    byte[] data = new byte[32 << 20];
    new Random(1).nextBytes(data);
    relay.roundTrip(Duration.ofMillis(400));

    // Far more than socket buffers hold, and nobody is reading yet.
    broker.getOutputStream().write(data, 0, data.length - 100);
    relay.roundTrip(Duration.ZERO);
    broker.getOutputStream().write(data, data.length - 100, 100);
    broker.close();

    assertThat(Arrays.mismatch(client.getInputStream().readAllBytes(), data)).isEqualTo(-1);
    assertThat(relay.traffic()).isEqualTo(new Traffic(1, 0, data.length, 0, Map.of()));
  }

  @Test
  void connectionsShareTheBandwidth() throws IOException {
    relay.bandwidth(1_000_000);
    try (Socket firstClient = client;
        Socket firstBroker = broker) {
      openConnection();
      long start = System.nanoTime();

      firstBroker.getOutputStream().write(new byte[12_500]);
      broker.getOutputStream().write(new byte[12_500]);

      assertThat(firstClient.getInputStream().readNBytes(12_500)).hasSize(12_500);
      assertThat(client.getInputStream().readNBytes(12_500)).hasSize(12_500);
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .isGreaterThanOrEqualTo(Duration.ofMillis(200));
    }
  }

  @Test
  void stalledResponsesArriveOnlyAfterResume() throws IOException {
    relay.stallResponses();
    broker.getOutputStream().write(7);
    client.getOutputStream().write(1);

    assertThat(broker.getInputStream().read()).isEqualTo(1);
    await().during(Duration.ofMillis(100)).until(() -> client.getInputStream().available() == 0);
    relay.resume();
    assertThat(client.getInputStream().read()).isEqualTo(7);
  }

  @Test
  void refusingDropsConnectionsAndTakesNoNewOnesUntilResume() throws IOException {
    relay.refuse();

    assertThat(client.getInputStream().read()).isEqualTo(-1);
    assertThat(relay.openConnections()).isZero();
    try (Socket refused = new Socket()) {
      assertThatThrownBy(() -> refused.connect(Ports.address(relayPort)))
          .isInstanceOf(ConnectException.class);
    }

    relay.resume();
    client.close();
    broker.close();
    openConnection();
    client.getOutputStream().write(3);
    assertThat(broker.getInputStream().read()).isEqualTo(3);
  }

  private void openConnection() throws IOException {
    client = new Socket();
    client.connect(Ports.address(relayPort));
    client.setSoTimeout(60_000);
    broker = server.accept();
    broker.setSoTimeout(60_000);
  }
}
