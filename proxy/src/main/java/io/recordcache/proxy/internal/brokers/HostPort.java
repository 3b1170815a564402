package io.recordcache.proxy.internal.brokers;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.utils.Utils;

/** An address as it was written, unresolved. An IPv6 host has no brackets here. */
public record HostPort(String host, int port) {
  public static final int MAX_PORT = 65_535;

  private static final Pattern FORM =
      Pattern.compile("(?:\\[([\\w:.%{}]+)]|([\\w.{}-]+))(?::(\\d{1,5}))?");

  /**
   * Reads a broker's address as Kafka's clients do.
   *
   * @throws IllegalArgumentException if it is none
   */
  public static HostPort ofBroker(String text) {
    String host = Utils.getHost(text);
    Integer port = Utils.getPort(text);
    if (host == null || port == null || port < 1 || port > MAX_PORT) {
      throw malformed(text);
    }
    return new HostPort(host, port);
  }

  /**
   * Reads an address of the proxy's, whose host may hold a placeholder.
   *
   * @param defaultPort 0 if the port must be given
   * @throws IllegalArgumentException if it is none
   */
  public static HostPort parse(String text, int defaultPort) {
    Matcher form = FORM.matcher(text);
    if (form.matches()) {
      int port = form.group(3) == null ? defaultPort : Integer.parseInt(form.group(3));
      if (port >= 1 && port <= MAX_PORT) {
        return new HostPort(form.group(1) != null ? form.group(1) : form.group(2), port);
      }
    }
    throw malformed(text);
  }

  private static IllegalArgumentException malformed(String text) {
    return new IllegalArgumentException(
        "'" + text + "' is not HOST:PORT with a port from 1 to " + MAX_PORT);
  }

  /** Looks the host up, which may block. */
  @SuppressWarnings("AddressSelection") // A server listens on one address.
  public InetSocketAddress resolve() throws UnknownHostException {
    return new InetSocketAddress(InetAddress.getByName(host), port);
  }

  @Override
  public String toString() {
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }
}
