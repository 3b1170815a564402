package io.recordcache.internal.transport;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;

/**
 * The consumer settings that the cache's own reads obey.
 *
 * @param timeoutIsDefault whether {@code default.api.timeout.ms} was left unset
 */
public record ClientSettings(
    List<String> bootstrapServers,
    boolean readCommitted,
    String rack,
    int timeoutMs,
    boolean timeoutIsDefault,
    int requestTimeoutMs,
    long retryBackoffMs,
    long retryBackoffMaxMs) {

  /**
   * Reads them as a consumer does, config providers included.
   *
   * @throws ConfigException if one is invalid
   */
  public static ClientSettings parse(Map<String, Object> config) {
    ConfigDef definition = new ConfigDef();
    Map<String, ConfigDef.ConfigKey> consumerKeys = ConsumerConfig.configDef().configKeys();
    for (String name :
        List.of(
            ConsumerConfig.ISOLATION_LEVEL_CONFIG,
            ConsumerConfig.CLIENT_RACK_CONFIG,
            ConsumerConfig.DEFAULT_API_TIMEOUT_MS_CONFIG,
            ConsumerConfig.REQUEST_TIMEOUT_MS_CONFIG,
            ConsumerConfig.RETRY_BACKOFF_MS_CONFIG,
            ConsumerConfig.RETRY_BACKOFF_MAX_MS_CONFIG)) {
      definition.define(consumerKeys.get(name));
    }
    definition.define(
        ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG,
        ConfigDef.Type.LIST,
        List.of(),
        ConfigDef.Importance.HIGH,
        "");
    Map<String, Object> settings = new HashMap<>(config);
    settings.values().removeIf(Objects::isNull);
    settings.putIfAbsent(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    AbstractConfig parsed = new AbstractConfig(definition, settings, false);
    return new ClientSettings(
        parsed.getList(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG),
        parsed.getString(ConsumerConfig.ISOLATION_LEVEL_CONFIG).equals("read_committed"),
        parsed.getString(ConsumerConfig.CLIENT_RACK_CONFIG),
        parsed.getInt(ConsumerConfig.DEFAULT_API_TIMEOUT_MS_CONFIG),
        !settings.containsKey(ConsumerConfig.DEFAULT_API_TIMEOUT_MS_CONFIG),
        parsed.getInt(ConsumerConfig.REQUEST_TIMEOUT_MS_CONFIG),
        parsed.getLong(ConsumerConfig.RETRY_BACKOFF_MS_CONFIG),
        parsed.getLong(ConsumerConfig.RETRY_BACKOFF_MAX_MS_CONFIG));
  }

  /** The first retry is immediate: it usually follows a leader that has moved. */
  public long backoffNanos(int earlierFailures) {
    double backoffMs =
        earlierFailures == 0
            ? 0
            : Math.min(
                (double) retryBackoffMaxMs,
                Math.scalb((double) retryBackoffMs, earlierFailures - 1));
    return (long) (backoffMs * 1e6 * ThreadLocalRandom.current().nextDouble(0.8, 1.2));
  }
}
