package io.recordcache.proxy.internal.brokers;

import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where brokers' ports lie, each as an offset from the bootstrap port. An offset that follows from
 * a broker's id is the same after a restart and on every proxy of a fleet.
 *
 * @param listen the bootstrap address
 * @param advertise the same as clients know it; {@code {broker}} in its host is a broker's id
 * @param portsByHand ports to listen on, by broker id, in place of those that follow from the ids
 * @param sni whether all brokers share the bootstrap port, and are told apart by their host names
 */
public record AddressPlan(
    HostPort listen,
    HostPort advertise,
    int firstBrokerId,
    Map<Integer, Integer> portsByHand,
    boolean sni) {
  public static final String BROKER_PLACEHOLDER = "{broker}";

  /** The search for a free port starts past those of the brokers with small ids. */
  private static final int FIRST_FREE_OFFSET = 100;

  private static final int USUAL_FREE_OFFSETS = 100;

  /** The largest offset that leads to a port both where the proxy listens and for clients. */
  public int maxOffset() {
    return HostPort.MAX_PORT - Math.max(listen.port(), advertise.port());
  }

  /** The offset that was given for a broker, or null. */
  @Nullable Integer offsetByHand(int brokerId) {
    Integer port = portsByHand.get(brokerId);
    return port == null ? null : port - listen.port();
  }

  /** The offset that follows from a broker's id, or null if none does. */
  @Nullable Integer offsetFromId(int brokerId) {
    long offset = 1L + brokerId - firstBrokerId;
    return offset >= 1 && offset <= maxOffset() ? (int) offset : null;
  }

  /**
   * So many offsets to try for a broker that has neither. The first depends on its id, so that
   * proxies mostly agree whatever the order in which they learn of the brokers.
   */
  IntStream freeOffsets(int brokerId, int count) {
    int first = Math.max(1, Math.min(FIRST_FREE_OFFSET, maxOffset() - count + 1));
    int available = Math.min(count, maxOffset() - first + 1);
    return IntStream.range(0, available)
        .map(n -> first + (brokerId % USUAL_FREE_OFFSETS + n) % available);
  }

  HostPort advertised(int brokerId, int offset) {
    return new HostPort(host(brokerId), advertise.port() + offset);
  }

  /** The broker id that a name in a TLS handshake stands for, or null if it stands for none. */
  public @Nullable Integer brokerNamed(String serverName) {
    int start = advertise.host().indexOf(BROKER_PLACEHOLDER);
    int longest = Math.min(serverName.length(), start + 10);
    for (int end = start + 1; start >= 0 && end <= longest; end++) {
      String digits = serverName.substring(start, end);
      if (!digits.matches("[0-9]+") || Long.parseLong(digits) > Integer.MAX_VALUE) {
        return null;
      }
      if (host(Integer.parseInt(digits)).equalsIgnoreCase(serverName)) {
        return Integer.valueOf(digits);
      }
    }
    return null;
  }

  private String host(int brokerId) {
    return advertise.host().replace(BROKER_PLACEHOLDER, Integer.toString(brokerId));
  }
}
