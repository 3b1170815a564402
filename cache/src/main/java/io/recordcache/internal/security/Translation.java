package io.recordcache.internal.security;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.auth.SecurityProtocol;

/** Runs the translation's steps, then makes sure that no security setting is left unheeded. */
public final class Translation {
  /** Wide on purpose: it also catches {@code SSL.ca.location} and {@code sasl_password}. */
  private static final Pattern SECURITY_KEY =
      Pattern.compile(
          "(?i)\\s*((enable\\.)?(ssl|sasl|security)[._-].*|https\\.ca\\..*|plugin\\.library\\.paths)");

  /** What librdkafka can do and the Java client cannot, or only under other settings. */
  private static final Pattern LIBRDKAFKA_ONLY =
      Pattern.compile(
          "ssl\\.(crl\\.location|curves\\.list|sigalgs\\.list|providers|engine\\.(location|id)"
              + "|ca\\.certificate\\.stores)|sasl\\.kerberos\\.(principal|keytab)"
              + "|sasl\\.oauthbearer\\.(config|method|client\\.id|client\\.secret|extensions)"
              + "|https\\.ca\\.(location|pem)|plugin\\.library\\.paths");

  /** A class of the user's own may read settings that the client does not define. */
  private static final List<String> PLUGINS =
      List.of(
          "ssl.engine.factory.class",
          "sasl.login.class",
          "sasl.login.callback.handler.class",
          "sasl.client.callback.handler.class",
          "security.providers");

  private Translation() {}

  /** See {@link io.recordcache.SecurityOptions#translate(Map)}. */
  public static Map<String, Object> of(Map<String, ?> original) {
    return of(original, Set.of(), warning -> {});
  }

  /**
   * As {@link #of(Map)}, for settings of which some were written for the Java client.
   *
   * @param mayGoUnused keys that get a warning and not an error if they would have no effect, since
   *     a {@code KafkaConsumer} accepts them
   */
  public static Map<String, Object> of(
      Map<String, ?> original, Set<String> mayGoUnused, Consumer<String> warnings) {
    PendingSettings settings =
        new PendingSettings(withVariablesResolved(original), mayGoUnused, warnings);
    LibrdkafkaValues.translate(settings);
    SecurityProtocol protocol = protocol(settings);
    BrokerList.translate(settings, protocol);
    SaslSettings.translate(settings, protocol);
    TlsSettings.translate(settings, protocol);
    refuseTheRest(settings);
    return settings.asMap();
  }

  /** A password that a config provider supplies has to be quoted like any other. */
  private static Map<String, ?> withVariablesResolved(Map<String, ?> settings) {
    return settings.containsKey(AbstractConfig.CONFIG_PROVIDERS_CONFIG)
        ? new AbstractConfig(new ConfigDef(), settings, false).originals()
        : settings;
  }

  private static SecurityProtocol protocol(PendingSettings settings) {
    String name = settings.take("security.protocol");
    if (name == null) {
      return SecurityProtocol.PLAINTEXT;
    }
    String upperCase = name.toUpperCase(Locale.ROOT);
    if (!SecurityProtocol.names().contains(upperCase)) {
      throw new ConfigException(
          "security.protocol is '" + name + "'; use plaintext, ssl, sasl_plaintext or sasl_ssl");
    }
    settings.put("security.protocol", upperCase);
    return SecurityProtocol.forName(upperCase);
  }

  private static void refuseTheRest(PendingSettings settings) {
    Set<String> javaKeys = ConsumerConfig.configNames();
    boolean hasPlugin = PLUGINS.stream().anyMatch(settings::has);
    for (String key : List.copyOf(settings.asMap().keySet())) {
      if (javaKeys.contains(key) || !SECURITY_KEY.matcher(key).matches() || !settings.has(key)) {
        continue;
      }
      if (LIBRDKAFKA_ONLY.matcher(key).matches()) {
        throw new ConfigException(
            key
                + " cannot be honoured by the Java client"
                + (key.startsWith("sasl.") ? "; use sasl.jaas.config and its own settings" : "")
                + (key.startsWith("https.")
                    ? "; give the token endpoint's authority as ssl.truststore.location in sasl.jaas.config"
                    : ""));
      }
      if (!hasPlugin) {
        settings.refuseUnused(key, "is not a known security setting; check its spelling");
      }
    }
  }
}
