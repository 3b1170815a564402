package io.recordcache.proxy.internal.brokers;

/**
 * Gives each broker a port that follows from its id alone, so that it is the same after a restart
 * and on every proxy of a fleet.
 *
 * @param listen the bootstrap address
 * @param advertise the same as clients know it; {@code {broker}} in its host is a broker's id
 */
public record AddressPlan(HostPort listen, HostPort advertise, int firstBrokerId) {
  public static final String BROKER_PLACEHOLDER = "{broker}";

  /**
   * The port to listen on for a broker.
   *
   * @throws IllegalArgumentException if its id leads to none
   */
  int listenPort(int brokerId) {
    long distance = distance(brokerId);
    if (distance < 1) {
      throw new IllegalArgumentException("its id is below --first-broker-id " + firstBrokerId);
    }
    long highest = Math.max(listen.port(), advertise.port()) + distance;
    if (highest > HostPort.MAX_PORT) {
      throw new IllegalArgumentException(
          "it would be " + highest + "; set --first-broker-id to the cluster's lowest id");
    }
    return listen.port() + (int) distance;
  }

  HostPort advertised(int brokerId) {
    return new HostPort(
        advertise.host().replace(BROKER_PLACEHOLDER, Integer.toString(brokerId)),
        advertise.port() + (int) distance(brokerId));
  }

  private long distance(int brokerId) {
    return 1L + brokerId - firstBrokerId;
  }
}
