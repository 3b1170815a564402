package io.recordcache.internal.wire;

import java.io.IOException;
import java.io.InputStream;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** Refuses a kafka-clients that the cache cannot work with. It links with any version itself. */
public final class ClientVersions {
  private ClientVersions() {}

  /** Fails now, and not in some later call, if this kafka-clients is too old. */
  public static void check() {
    try {
      Class.forName(
          "org.apache.kafka.clients.LeastLoadedNode", false, KafkaConsumer.class.getClassLoader());
    } catch (ClassNotFoundException before38) {
      throw unsupported(before38);
    }
  }

  private static String clientVersion() {
    Properties build = new Properties();
    try (InputStream in =
        KafkaConsumer.class.getResourceAsStream("/kafka/kafka-version.properties")) {
      if (in != null) {
        build.load(in);
      }
    } catch (IOException e) {
      return "(unreadable version)";
    }
    return build.getProperty("version", "(unknown version)");
  }

  public static UnsupportedOperationException unsupported(Throwable cause) {
    return new UnsupportedOperationException(
        "recordcache cannot work with this kafka-clients "
            + clientVersion()
            + "; it supports 3.8 to 4.4",
        cause);
  }
}
