package io.recordcache.internal.security;

import java.util.List;
import java.util.Locale;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;

/** Values that librdkafka spells or means otherwise than the Java client does, under one name. */
final class LibrdkafkaValues {
  private static final String MAX_IDLE = "connections.max.idle.ms";

  private LibrdkafkaValues() {}

  static void translate(PendingSettings settings) {
    // To librdkafka, 0 is never. The Java client would close every connection at once.
    if ("0".equals(settings.get(MAX_IDLE))) {
      settings.put(MAX_IDLE, "-1");
    }
    for (String key : List.copyOf(settings.asMap().keySet())) {
      String value = settings.get(key);
      if (value != null && value.matches("[01tTfF]") && isBoolean(key)) {
        settings.put(key, String.valueOf(value.toLowerCase(Locale.ROOT).matches("[1t]")));
      }
    }
  }

  private static boolean isBoolean(String key) {
    return key.startsWith("enable.")
        || isBoolean(ConsumerConfig.configDef(), key)
        || isBoolean(ProducerConfig.configDef(), key);
  }

  private static boolean isBoolean(ConfigDef client, String key) {
    ConfigDef.ConfigKey definition = client.configKeys().get(key);
    return definition != null && definition.type == ConfigDef.Type.BOOLEAN;
  }
}
