package io.recordcache.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.output.Encoding;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;

/** Turns the keys of {@code -k} into bytes, by an encoding or through a serializer. */
final class KeyParser implements AutoCloseable {
  private static final String OPTION = "--key-serializer";

  /** What a serializer may take besides a string. */
  private static final Map<Class<?>, Function<String, Object>> FROM_TEXT =
      Map.of(
          Long.class, text -> Long.valueOf(text.strip()),
          Integer.class, text -> Integer.valueOf(text.strip()),
          Short.class, text -> Short.valueOf(text.strip()),
          Double.class, Double::valueOf,
          Float.class, Float::valueOf,
          UUID.class, text -> UUID.fromString(text.strip()),
          byte[].class, text -> text.getBytes(UTF_8));

  private final Encoding encoding;
  private final @Nullable Serializer<Object> serializer;
  private final Class<?> keyType;

  KeyParser(Encoding encoding) {
    this.encoding = encoding;
    this.serializer = null;
    this.keyType = String.class;
  }

  @SuppressWarnings("unchecked") // It is given only what its serialize method takes.
  KeyParser(String className, Map<String, String> settings) {
    Map<String, String> config = new HashMap<>(settings);
    // A schema registry's serializers would otherwise write to the registry for a lookup.
    config.putIfAbsent("auto.register.schemas", "false");
    encoding = Encoding.AUTO;
    serializer =
        Plugins.create(OPTION, className, Serializer.class, made -> made.configure(config, true));
    keyType = keyType(serializer);
    if (!keyType.isAssignableFrom(String.class) && !FROM_TEXT.containsKey(keyType)) {
      serializer.close();
      throw new CommandException(
          "%s %s takes a %s, which -k cannot spell; give the key's bytes with --key-encoding hex"
              .formatted(OPTION, className, keyType.getName()));
    }
  }

  private static Class<?> keyType(Serializer<?> serializer) {
    return Arrays.stream(serializer.getClass().getMethods())
        .filter(method -> method.getName().equals("serialize") && !method.isBridge())
        .map(Method::getParameterTypes)
        .filter(types -> types.length == 2 && types[0] == String.class)
        .<Class<?>>map(types -> types[1])
        .findFirst()
        .orElse(Object.class);
  }

  byte[] parse(String topic, String key) {
    if (serializer == null) {
      try {
        return encoding.decode(key);
      } catch (IllegalArgumentException e) {
        throw refused(
            key,
            "is not " + (encoding == Encoding.HEX ? "hex" : "Base64") + ", as --key-encoding says");
      }
    }
    Object typed;
    try {
      typed = FROM_TEXT.getOrDefault(keyType, text -> text).apply(key);
    } catch (IllegalArgumentException e) {
      throw refused(key, "is not the " + keyType.getSimpleName() + " that " + OPTION + " takes");
    }
    byte[] bytes;
    try {
      // A producer passes headers, and some serializers then write other bytes.
      bytes = serializer.serialize(topic, new ProducerRecord<>(topic, typed).headers(), typed);
    } catch (RuntimeException e) {
      throw refused(key, "is rejected by " + OPTION + ": " + ErrorLine.describe(e));
    }
    if (bytes == null) {
      throw refused(key, "is null after " + OPTION);
    }
    return bytes;
  }

  private static CommandException refused(String key, String problem) {
    return new CommandException(ErrorLine.oneLine("the key '" + key + "' " + problem));
  }

  @Override
  public void close() {
    if (serializer != null) {
      serializer.close();
    }
  }
}
