package io.recordcache.internal.security;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/** The settings under translation. As in librdkafka, one that is empty counts as not set. */
final class PendingSettings {
  private final Map<String, Object> values;
  private final Set<String> mayGoUnused;
  private final Consumer<String> warnings;

  PendingSettings(Map<String, ?> values, Set<String> mayGoUnused, Consumer<String> warnings) {
    this.mayGoUnused = mayGoUnused;
    this.warnings = warnings;
    this.values = new LinkedHashMap<>(values);
  }

  Map<String, Object> asMap() {
    return values;
  }

  boolean has(String key) {
    return get(key) != null;
  }

  /** The value without the spaces around it. */
  @Nullable String get(String key) {
    String text = text(values.get(key));
    return text == null || text.isBlank() ? null : text.strip();
  }

  /** Removes a setting and returns it as {@link #get} does. */
  @Nullable String take(String key) {
    String text = get(key);
    values.remove(key);
    return text;
  }

  /** Removes a setting in which spaces count, such as a password. */
  @Nullable String takeExact(String key) {
    String text = text(values.remove(key));
    return text == null || text.isEmpty() ? null : text;
  }

  void put(String key, String value) {
    values.put(key, value);
  }

  /** Fails because a setting would have no effect, or if it may go unused, drops it and warns. */
  void refuseUnused(String key, String reason) {
    if (!mayGoUnused.contains(key)) {
      throw new ConfigException(key + " " + reason);
    }
    values.remove(key);
    warnings.accept(key + " is ignored: it " + reason);
  }

  /** Fails if one of {@code others} is set, because {@code key} takes its place. */
  void refuseBeside(String key, String... others) {
    for (String other : others) {
      if (has(other)) {
        throw new ConfigException(key + " and " + other + " contradict each other; set only one");
      }
    }
  }

  private static @Nullable String text(@Nullable Object value) {
    if (value instanceof Password password) {
      return password.value();
    }
    if (value instanceof char[] chars) {
      return new String(chars);
    }
    if (value instanceof Collection<?> items) {
      return items.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
    return value == null ? null : value.toString();
  }
}
