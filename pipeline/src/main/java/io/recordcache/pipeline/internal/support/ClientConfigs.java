package io.recordcache.pipeline.internal.support;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigException;

/** Reads the Kafka client settings that a builder is given, and makes clients from them. */
public final class ClientConfigs {
  private ClientConfigs() {}

  public static Map<String, Object> copyOf(Properties properties) {
    Map<String, Object> copy = new HashMap<>();
    properties.stringPropertyNames().forEach(name -> copy.put(name, properties.getProperty(name)));
    properties.forEach((name, value) -> copy.put(name.toString(), value));
    return copy;
  }

  public static String text(Map<String, Object> config, String name, String fallback) {
    Object value = config.get(name);
    return value == null ? fallback : value.toString().trim();
  }

  public static int number(Map<String, Object> config, String name, int fallback) {
    String value = text(config, name, Integer.toString(fallback));
    try {
      return Integer.parseInt(value);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(name + " must be a whole number: " + value, e);
    }
  }

  /** An admin client with a consumer's or producer's address and credentials. */
  public static Admin admin(Map<String, Object> config) {
    Map<String, Object> copy = new HashMap<>(config);
    // Each call has its own timeout, and an admin client refuses values that a consumer takes.
    copy.remove(ConsumerConfig.DEFAULT_API_TIMEOUT_MS_CONFIG);
    return client(() -> Admin.create(copy));
  }

  /**
   * Constructs a Kafka client. The complaint about a malformed JAAS entry is replaced, cause and
   * all, because it quotes the offending word and that is often the password.
   */
  public static <T> T client(Supplier<T> constructor) {
    try {
      return constructor.get();
    } catch (KafkaException e) {
      if (Stream.<Throwable>iterate(e, Objects::nonNull, Throwable::getCause)
          .anyMatch(cause -> String.valueOf(cause.getMessage()).endsWith("' in JAAS config"))) {
        throw new ConfigException(
            "sasl.jaas.config must have the form: <login module> required name=\"value\" ...;");
      }
      throw e.getCause() instanceof ConfigException invalid ? invalid : e;
    }
  }
}
