package io.recordcache;

import io.recordcache.internal.security.Translation;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.config.ConfigException;

/**
 * Turns librdkafka-style connection settings, as kcat and the Python, Go and .NET clients take
 * them, into the Java client's. The result suits {@link RecordCache#builder(Map)} and any Kafka
 * consumer, producer or admin client.
 *
 * <pre>{@code
 * Map<String, Object> config = SecurityOptions.translate(Map.of(
 *     "bootstrap.servers", "kafka.example.com:9093",
 *     "security.protocol", "sasl_ssl",
 *     "sasl.mechanism", "SCRAM-SHA-512",
 *     "sasl.username", "reader",
 *     "sasl.password", password,
 *     "ssl.ca.location", "/etc/kafka/ca.pem"));
 * }</pre>
 *
 * <p>These are translated:
 *
 * <ul>
 *   <li>{@code metadata.broker.list}, and brokers named without a port;
 *   <li>{@code security.protocol} and {@code sasl.mechanism} or {@code sasl.mechanisms}, in any
 *       case;
 *   <li>{@code sasl.username} and {@code sasl.password}, for PLAIN and SCRAM;
 *   <li>{@code ssl.ca.location} (a file or a folder), {@code ssl.certificate.location}, {@code
 *       ssl.key.location}, their inline twins that end in {@code .pem}, and {@code
 *       ssl.key.password}. The key may be PKCS#8, plain or encrypted, PKCS#1 or SEC1;
 *   <li>{@code ssl.endpoint.identification.algorithm=none}, which drops the host name check and
 *       still verifies the broker's certificate;
 *   <li>booleans spelled {@code 1}, {@code 0}, {@code t} or {@code f}, and {@code
 *       connections.max.idle.ms=0}, which means never.
 * </ul>
 *
 * <p>Otherwise the Java client's own keys, and keys that have nothing to do with security, pass
 * through. A security setting that cannot be honoured is an error and is never dropped.
 */
public final class SecurityOptions {
  private SecurityOptions() {}

  /**
   * Translates settings, reading the certificate and key files that they name. Translating the
   * result again changes nothing.
   *
   * @return a new, modifiable map. It holds the password and the decrypted key: do not log it.
   * @throws ConfigException if a security setting cannot be honoured, two settings contradict each
   *     other, or a file cannot be used. The message names the setting and quotes no secret.
   */
  public static Map<String, Object> translate(Map<String, ?> settings) {
    return Translation.of(settings);
  }

  /** As {@link #translate(Map)}. The defaults of the properties count too. */
  public static Map<String, Object> translate(Properties settings) {
    Map<String, Object> all = new HashMap<>();
    settings.stringPropertyNames().forEach(name -> all.put(name, settings.getProperty(name)));
    settings.forEach((name, value) -> all.put(name.toString(), value));
    return translate(all);
  }
}
