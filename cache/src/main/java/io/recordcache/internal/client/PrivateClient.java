package io.recordcache.internal.client;

import static org.apache.kafka.clients.CommonClientConfigs.SECURITY_PROTOCOL_CONFIG;
import static org.apache.kafka.common.config.SaslConfigs.SASL_MECHANISM;

import io.recordcache.internal.connection.ConsumerParts;
import java.security.Security;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * The network client of a consumer that is never polled, so that TLS, SASL and config providers
 * work exactly as Kafka ships them.
 */
final class PrivateClient implements AutoCloseable {
  private static final AtomicInteger CLIENT_NUMBERS = new AtomicInteger();

  private final KafkaConsumer<byte[], byte[]> consumer;
  private final ConsumerParts parts;
  private final SecurityProtocol protocol;

  /** Checks the settings and resolves the bootstrap addresses, but does not connect. */
  PrivateClient(Map<String, Object> consumerConfig) {
    try {
      consumer =
          new KafkaConsumer<>(
              consumerConfig, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    } catch (KafkaException e) {
      throw explained(e);
    }
    try {
      ConfigDef definition = new ConfigDef();
      Map<String, ConfigDef.ConfigKey> keys = ConsumerConfig.configDef().configKeys();
      List.of(SECURITY_PROTOCOL_CONFIG, SASL_MECHANISM)
          .forEach(name -> definition.define(keys.get(name)));
      AbstractConfig settings = new AbstractConfig(definition, consumerConfig, false);
      protocol = SecurityProtocol.forName(settings.getString(SECURITY_PROTOCOL_CONFIG));
      checkMechanism(settings.getString(SASL_MECHANISM));
      parts = ConsumerParts.of(consumer);
    } catch (RuntimeException e) {
      consumer.close();
      throw e;
    }
  }

  KafkaClient network() {
    return parts.client();
  }

  SecurityProtocol protocol() {
    return protocol;
  }

  long receivedBytes() {
    return parts.receivedBytes();
  }

  /**
   * Kafka retries without end a login by a mechanism that the JVM lacks. A login module adds its
   * own mechanisms when it is loaded, so this can be told only once the consumer exists.
   */
  private void checkMechanism(String mechanism) {
    if (protocol.name.startsWith("SASL")
        && Stream.of(Security.getProviders())
            .allMatch(provider -> provider.getService("SaslClientFactory", mechanism) == null)) {
      throw new ConfigException(
          "sasl.mechanism is '"
              + mechanism
              + "', which the login module does not offer. Kafka's own modules have PLAIN,"
              + " SCRAM-SHA-256 and SCRAM-SHA-512, OAUTHBEARER, or GSSAPI");
    }
  }

  /** Kafka quotes the word of a JAAS entry that it stumbles on, which is often the password. */
  private static KafkaException explained(KafkaException failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (String.valueOf(cause.getMessage()).endsWith("' in JAAS config")) {
        return new ConfigException(
            "sasl.jaas.config must have the form: <login module> required name=\"value\" ...;");
      }
    }
    return failure.getCause() instanceof ConfigException invalid ? invalid : failure;
  }

  /** The user's settings, without those that only a consumer which is polled needs. */
  static Map<String, Object> consumerConfig(Map<String, Object> config) {
    Map<String, Object> own = new HashMap<>(config);
    own.entrySet()
        .removeIf(
            setting ->
                setting.getValue() == null
                    || setting.getKey().startsWith("group.")
                    || setting.getKey().endsWith(".deserializer"));
    own.remove(ConsumerConfig.INTERCEPTOR_CLASSES_CONFIG);
    own.remove(ConsumerConfig.PARTITION_ASSIGNMENT_STRATEGY_CONFIG);
    own.put(ConsumerConfig.GROUP_PROTOCOL_CONFIG, "classic");
    own.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    own.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    own.putIfAbsent(
        ConsumerConfig.CLIENT_ID_CONFIG, "recordcache-" + CLIENT_NUMBERS.incrementAndGet());
    own.putIfAbsent(ConsumerConfig.RECEIVE_BUFFER_CONFIG, -1);
    own.putIfAbsent("metadata.recovery.strategy", "rebootstrap");
    // Its consumer metrics would all be zero, and would shadow a real consumer's of the same id.
    own.putIfAbsent(ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG, false);
    own.putIfAbsent(ConsumerConfig.METRIC_REPORTER_CLASSES_CONFIG, List.of());
    return own;
  }

  @Override
  public void close() {
    consumer.close();
  }
}
