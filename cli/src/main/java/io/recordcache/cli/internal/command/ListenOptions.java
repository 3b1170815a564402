package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.proxy.internal.brokers.AddressPlan;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.limits.Limits;
import io.recordcache.proxy.internal.server.ProxySettings;
import io.recordcache.proxy.internal.tls.BrokerTls;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** How {@code serve} faces its clients. */
final class ListenOptions {

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description =
          "The bootstrap address; broker N is at PORT + 1 + N. Default: ${DEFAULT-VALUE}.")
  String listen = "127.0.0.1:19092";

  @Option(
      names = "--first-broker-id",
      paramLabel = "ID",
      description = "The broker that is at PORT + 1. Default: 0.")
  int firstBrokerId;

  @Option(
      names = "--broker-ports",
      paramLabel = "ID=PORT",
      split = ",",
      description = "Brokers' ports by hand, with commas, for proxies that must agree.")
  List<String> brokerPorts = new ArrayList<>();

  @Option(
      names = "--advertise",
      paramLabel = "HOST[:PORT]",
      description = "--listen as clients know it. {broker} in HOST stands for a broker's id.")
  @Nullable String advertise;

  @Option(
      names = "--sni",
      description = "Serve every broker on the port of --listen, by its name in the TLS handshake.")
  boolean sni;

  @Mixin TlsOptions tls = new TlsOptions();
  @Mixin DiscoveryOptions discovery = new DiscoveryOptions();

  @Option(
      names = "--metrics",
      paramLabel = "HOST:PORT",
      description = "Answer /metrics, /health and /ready there.")
  @Nullable String metrics;

  @Option(
      names = "--max-connections",
      paramLabel = "N",
      description = "The most connections of clients. Default: 4000, or fewer in a small heap.")
  @Nullable Integer maxConnections;

  /** Looks at the settings as they were given: translating half a login would ask for the rest. */
  static void refuseLogin(Map<String, String> settings) {
    settings.forEach(
        (name, value) -> {
          boolean saslProtocol =
              name.equals("security.protocol") && value.toLowerCase(Locale.ROOT).contains("sasl");
          if (saslProtocol || name.startsWith("sasl.")) {
            throw new CommandException(
                "serve takes no SASL settings (%s): clients log in for themselves, through it."
                        .formatted(name)
                    + " For a SASL_SSL cluster give security.protocol=ssl");
          }
        });
  }

  /**
   * Checks the options, and reads the files that they name.
   *
   * @param config the Java client's settings
   * @param given the same before they were translated
   */
  ProxySettings settings(
      Map<String, Object> config, Map<String, String> given, Path directory, Console console) {
    String brokers = String.valueOf(config.get("bootstrap.servers"));
    int connections = maxConnections != null ? maxConnections : Limits.defaultMaxConnections();
    if (firstBrokerId < 0 || connections < 1) {
      throw new CommandException(
          "--first-broker-id must be 0 or more, --max-connections 1 or more");
    }
    HostPort bound = address("--listen", listen, 0);
    InetAddress host = resolve(bound);
    if (advertise == null && host.isAnyLocalAddress()) {
      throw new CommandException(
          "--listen " + bound + " is on all interfaces; say with --advertise how clients reach it");
    }
    HostPort known = advertise == null ? bound : address("--advertise", advertise, bound.port());
    if (known.host().replace(AddressPlan.BROKER_PLACEHOLDER, "").matches(".*[{}].*")) {
      throw new CommandException("--advertise knows no placeholder but {broker}");
    }
    AddressPlan plan = sni ? planForSni(bound, known) : plan(bound, known);
    BrokerTls brokerTls =
        tls.towardsBrokers(config, given, host.isLoopbackAddress() ? null : bound);
    List<HostPort> servers = Arrays.stream(brokers.split(",")).map(HostPort::ofBroker).toList();
    if (servers.stream().anyMatch(each -> each.port() == bound.port() && leadsTo(each, host))) {
      throw new CommandException(
          "--listen " + bound + " is also named as a broker, so the proxy would connect to itself");
    }
    return new ProxySettings(
        servers,
        plan,
        brokerTls,
        tls.towardsClients(),
        discovery.login(config, console),
        metrics == null ? null : address("--metrics", metrics, 0),
        connections,
        directory);
  }

  private AddressPlan planForSni(HostPort bound, HostPort known) {
    if (tls.certificate == null || !known.host().contains(AddressPlan.BROKER_PLACEHOLDER)) {
      throw new CommandException(
          "--sni tells brokers apart by their names in the TLS handshake, so it needs --tls-cert, and {broker} in --advertise");
    }
    if (known.host().replace(AddressPlan.BROKER_PLACEHOLDER, "").matches("[\\d.]*|.*:.*")) {
      throw new CommandException(
          "--sni needs host names in --advertise: clients send no IP address in a handshake");
    }
    if (!brokerPorts.isEmpty()) {
      throw new CommandException(
          "--sni serves every broker on one port, so --broker-ports has no use");
    }
    return new AddressPlan(bound, known, firstBrokerId, Map.of(), true);
  }

  private AddressPlan plan(HostPort bound, HostPort known) {
    Map<Integer, Integer> ports = new HashMap<>();
    for (String pair : brokerPorts) {
      Matcher parts = Pattern.compile("(\\d{1,10}) *= *(\\d{1,5})").matcher(pair.strip());
      if (!parts.matches() || Long.parseLong(parts.group(1)) > Integer.MAX_VALUE) {
        throw new CommandException("--broker-ports: '" + pair + "' is not ID=PORT");
      }
      int port = Integer.parseInt(parts.group(2));
      int advertised = port + known.port() - bound.port();
      if (Math.min(port, advertised) < 1 || Math.max(port, advertised) > HostPort.MAX_PORT) {
        throw new CommandException(
            "--broker-ports: %s would be port %d for clients; ports are from 1 to %d"
                .formatted(pair, advertised, HostPort.MAX_PORT));
      }
      if (port == bound.port()
          || ports.containsValue(port)
          || ports.put(Integer.valueOf(parts.group(1)), port) != null) {
        throw new CommandException(
            "--broker-ports: " + pair + " repeats a broker or a port, or takes that of --listen");
      }
    }
    AddressPlan plan = new AddressPlan(bound, known, firstBrokerId, ports, false);
    if (plan.maxOffset() == 0 && ports.isEmpty()) {
      throw new CommandException(
          "brokers get the ports above that of %s, and there is none above %d; choose a lower one"
              .formatted(
                  bound.port() == HostPort.MAX_PORT ? "--listen" : "--advertise",
                  HostPort.MAX_PORT));
    }
    return plan;
  }

  private static boolean leadsTo(HostPort broker, InetAddress listening) {
    try {
      InetAddress address = broker.resolve().getAddress();
      return address.equals(listening)
          || (listening.isAnyLocalAddress() && address.isLoopbackAddress());
    } catch (UnknownHostException notYet) {
      return false;
    }
  }

  private static HostPort address(String option, String text, int defaultPort) {
    try {
      return HostPort.parse(text, defaultPort);
    } catch (IllegalArgumentException e) {
      throw new CommandException(option + ": " + e.getMessage());
    }
  }

  private static InetAddress resolve(HostPort listen) {
    try {
      return listen.resolve().getAddress();
    } catch (UnknownHostException e) {
      throw new CommandException("--listen: " + listen.host() + " is not a known host");
    }
  }
}
