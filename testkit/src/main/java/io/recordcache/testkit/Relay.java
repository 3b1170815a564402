package io.recordcache.testkit;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A TCP relay in front of a cluster's brokers, which counts what crosses it and can delay or break
 * it. A client bootstrapped here stays here, because the brokers advertise the relay's ports.
 *
 * <p>Bytes are counted just before they are passed on, so whatever a client has received is already
 * in {@link #traffic}. Changes apply to open connections too. Thread-safe.
 */
public final class Relay {
  private final List<RelayPort> ports;

  Relay(List<RelayPort> ports) {
    this.ports = ports;
  }

  public String bootstrapServers() {
    return ports.stream().map(RelayPort::address).collect(Collectors.joining(","));
  }

  /** A new, mutable map that holds only {@code bootstrap.servers}. */
  public Map<String, Object> clientConfig() {
    return new HashMap<>(Map.of("bootstrap.servers", bootstrapServers()));
  }

  /** The listeners that this relay leads to. They advertise the relay, even while it refuses. */
  public String brokerAddresses() {
    return ports.stream().map(RelayPort::brokerAddress).collect(Collectors.joining(","));
  }

  /** The part of this relay that is in front of one broker. */
  public Relay to(int brokerId) {
    List<RelayPort> part = ports.stream().filter(port -> port.brokerId() == brokerId).toList();
    if (part.isEmpty()) {
      throw new IllegalArgumentException("No broker " + brokerId + " behind this relay");
    }
    return new Relay(part);
  }

  /** What has crossed since the counters were last reset. */
  public Traffic traffic() {
    return ports.stream().map(port -> port.meter().read()).reduce(Traffic.NONE, Traffic::plus);
  }

  /** The number of client connections that are open now. */
  public int openConnections() {
    return ports.stream().mapToInt(RelayPort::openConnections).sum();
  }

  /** Zeroes the counters and changes nothing else. */
  public void resetCounters() {
    ports.forEach(port -> port.meter().reset());
  }

  /** Zeroes the counters, and ends any delay, limit, stall or refusal. */
  public void reset() {
    roundTrip(Duration.ZERO);
    bandwidth(0);
    resume();
    resetCounters();
  }

  /** Delays every byte by half of this in each direction, without limiting throughput. */
  public void roundTrip(Duration roundTrip) {
    if (roundTrip.isNegative()) {
      throw new IllegalArgumentException("Negative round trip: " + roundTrip);
    }
    ports.forEach(port -> port.delay(roundTrip.toNanos() / 2));
  }

  /**
   * Limits what each broker sends. Its connections share that evenly, as TCP's do. 0 is no limit.
   */
  public void bandwidth(long bitsPerSecond) {
    if (bitsPerSecond < 0) {
      throw new IllegalArgumentException("Negative bandwidth: " + bitsPerSecond);
    }
    ports.forEach(port -> port.bandwidth(bitsPerSecond));
  }

  /**
   * Whether connections opened from now on are parsed to count requests and record bytes. On unless
   * the cluster is at full speed, since it copies every Fetch response.
   */
  public void parseRequests(boolean enabled) {
    ports.forEach(port -> port.parse(enabled));
  }

  /** Holds back all bytes until {@link #resume}. Connections stay open, and new ones are taken. */
  public void stall() {
    ports.forEach(port -> port.stall(true, true));
  }

  /** Holds back all bytes of the connections that are open now, for good. New ones work. */
  public void silenceOpenConnections() {
    ports.forEach(RelayPort::silenceOpenConnections);
  }

  /** Lets requests reach the brokers, but holds back their responses until {@link #resume}. */
  public void stallResponses() {
    ports.forEach(port -> port.stall(false, true));
  }

  /** Drops all connections and refuses new ones until {@link #resume}, as a dead broker does. */
  public void refuse() {
    refuseNew();
    dropConnections();
  }

  /** Refuses new connections until {@link #resume}, as a broker at its limit does. */
  public void refuseNew() {
    ports.forEach(RelayPort::refuseNew);
  }

  /** Ends a stall or a refusal. */
  public void resume() {
    for (RelayPort port : ports) {
      port.stall(false, false);
      port.listen();
    }
  }

  /** Closes the open connections, losing whatever is held back. Clients may connect again. */
  public void dropConnections() {
    ports.forEach(RelayPort::dropConnections);
  }

  void add(RelayPort port) {
    ports.add(port);
    port.listen();
  }

  void close() {
    refuse();
  }
}
