package io.recordcache.internal.security;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.jspecify.annotations.Nullable;

/** Turns a mechanism, a user name and a password into a JAAS configuration. */
final class SaslSettings {
  private static final String MECHANISM = "sasl.mechanism";
  private static final String USERNAME = "sasl.username";
  private static final String PASSWORD = "sasl.password";
  private static final String JAAS = "sasl.jaas.config";
  private static final String DEFAULT_MECHANISM = "GSSAPI";
  private static final Map<String, String> LOGIN_MODULES =
      Map.of(
          "PLAIN", "org.apache.kafka.common.security.plain.PlainLoginModule",
          "SCRAM-SHA-256", "org.apache.kafka.common.security.scram.ScramLoginModule",
          "SCRAM-SHA-512", "org.apache.kafka.common.security.scram.ScramLoginModule");

  private SaslSettings() {}

  static void translate(PendingSettings settings, SecurityProtocol protocol) {
    String mechanism = mechanism(settings);
    String unsecuredTokens = settings.take("enable.sasl.oauthbearer.unsecure.jwt");
    if (unsecuredTokens != null && !unsecuredTokens.equalsIgnoreCase("false")) {
      throw new ConfigException(
          "enable.sasl.oauthbearer.unsecure.jwt cannot be honoured by the Java client; use "
              + JAAS);
    }
    if (protocol != SecurityProtocol.SASL_SSL && protocol != SecurityProtocol.SASL_PLAINTEXT) {
      refuseUnused(settings, mechanism, protocol);
      mechanism = null;
    }

    String username = settings.takeExact(USERNAME);
    String password = settings.takeExact(PASSWORD);
    String loginModule = mechanism == null ? null : LOGIN_MODULES.get(mechanism);
    if (username == null && password == null) {
      if (loginModule != null && !hasOwnLogin(settings)) {
        throw new ConfigException(
            MECHANISM + " " + mechanism + " needs " + USERNAME + " and " + PASSWORD);
      }
      return;
    }
    settings.refuseBeside(username != null ? USERNAME : PASSWORD, JAAS);
    if (username == null) {
      throw new ConfigException(PASSWORD + " is set, but " + USERNAME + " is not");
    }
    if (password == null) {
      throw new ConfigException(USERNAME + " is set, but " + PASSWORD + " is not");
    }
    if (loginModule == null) {
      throw new ConfigException(
          "sasl.username needs sasl.mechanism PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, but it is "
              + (mechanism == null ? "not set" : "'" + mechanism + "'"));
    }
    settings.put(
        JAAS,
        loginModule
            + " required username="
            + quote(username)
            + " password="
            + quote(password)
            + ";");
  }

  private static @Nullable String mechanism(PendingSettings settings) {
    String name = settings.take(MECHANISM);
    String alias = settings.take("sasl.mechanisms");
    if (name != null && alias != null && !name.equalsIgnoreCase(alias)) {
      throw new ConfigException(
          "sasl.mechanism is " + name + ", but sasl.mechanisms is " + alias + "; set only one");
    }
    String given = name != null ? name : alias;
    if (given == null) {
      return null;
    }
    if (given.contains(",")) {
      throw new ConfigException("sasl.mechanism must name one mechanism, not '" + given + "'");
    }
    String mechanism = given.toUpperCase(Locale.ROOT);
    settings.put(MECHANISM, mechanism);
    return mechanism;
  }

  private static void refuseUnused(
      PendingSettings settings, @Nullable String mechanism, SecurityProtocol protocol) {
    for (String key : List.of(USERNAME, PASSWORD, JAAS, MECHANISM)) {
      boolean isDefault = key.equals(MECHANISM) && DEFAULT_MECHANISM.equals(mechanism);
      if (settings.has(key) && !isDefault) {
        settings.refuseUnused(
            key,
            "is set, but security.protocol "
                + protocol.name
                + " does not log in; use sasl_ssl or sasl_plaintext");
      }
    }
  }

  private static boolean hasOwnLogin(PendingSettings settings) {
    return settings.has(JAAS)
        || settings.has("sasl.login.class")
        || System.getProperty("java.security.auth.login.config") != null;
  }

  /** Kafka reads JAAS with {@link java.io.StreamTokenizer}, whose strings end at a line break. */
  private static String quote(String text) {
    return '"'
        + text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n").replace("\r", "\\r")
        + '"';
  }
}
