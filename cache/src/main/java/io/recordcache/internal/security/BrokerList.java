package io.recordcache.internal.security;

import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.auth.SecurityProtocol;

/** Brokers as librdkafka lists them: {@code [protocol://]host[:port]}, by commas or spaces. */
final class BrokerList {
  private static final String KEY = "bootstrap.servers";
  private static final String ALIAS = "metadata.broker.list";
  private static final String DEFAULT_PORT = "9092";
  private static final Pattern SEPARATOR = Pattern.compile("[,\\s]+");
  private static final Pattern BROKER =
      Pattern.compile(
          "(?:(?<scheme>[\\w-]+)://)?(?<host>\\[[\\w:.%]+]|[\\w.%-]+|[\\p{XDigit}:]+(?=:\\d+$))"
              + "(?::(?<port>\\d{1,5}))?");

  private BrokerList() {}

  static void translate(PendingSettings settings, SecurityProtocol protocol) {
    String value = settings.take(KEY);
    String alias = settings.take(ALIAS);
    List<String> brokers = value == null ? List.of() : parse(KEY, value, protocol);
    if (alias != null) {
      List<String> others = parse(ALIAS, alias, protocol);
      if (value != null && !Set.copyOf(brokers).equals(Set.copyOf(others))) {
        throw new ConfigException(KEY + " and " + ALIAS + " name different brokers; set only one");
      }
      brokers = others;
    }
    if (!brokers.isEmpty()) {
      settings.put(KEY, String.join(",", brokers));
    }
  }

  private static List<String> parse(String key, String value, SecurityProtocol protocol) {
    if (value.contains("@")) {
      // Quoting it would quote a password.
      throw new ConfigException(key + " takes no credentials; use sasl.username and sasl.password");
    }
    return SEPARATOR
        .splitAsStream(value)
        .filter(broker -> !broker.isEmpty())
        .map(broker -> address(key, broker, protocol))
        .distinct()
        .toList();
  }

  private static String address(String key, String broker, SecurityProtocol protocol) {
    Matcher parts = BROKER.matcher(broker);
    if (!parts.matches()) {
      throw new ConfigException(key + ": '" + broker + "' is not host:port");
    }
    // The Java client skips the prefix, so SSL://host would silently connect in the clear.
    String scheme = parts.group("scheme");
    if (scheme != null
        && SecurityProtocol.names().stream().anyMatch(scheme::equalsIgnoreCase)
        && !scheme.equalsIgnoreCase(protocol.name)) {
      throw new ConfigException(
          key + " has '" + broker + "', but security.protocol is " + protocol.name);
    }
    String port = parts.group("port");
    return parts.group("host") + ":" + (port == null ? DEFAULT_PORT : port);
  }
}
