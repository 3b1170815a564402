package io.recordcache.cli.internal.console;

import java.util.Properties;
import org.slf4j.event.Level;

/** The log of the Kafka client and the cache. Its level is fixed when the first logger is made. */
public final class Logging {
  private static final String PREFIX = "org.slf4j.simpleLogger.";
  private static final String LEVEL = PREFIX + "defaultLogLevel";

  private Logging() {}

  /** Failures reach the user as one line, which the libraries' logs would bury. */
  public static void offByDefault() {
    System.getProperties().putIfAbsent(LEVEL, "off");
  }

  /** A server has no other way to say what happens, and when. */
  public static void forServer(ServerLog.Format format, Console console) {
    ServerLog.setFormat(format);
    if (format == ServerLog.Format.JSON) {
      console.formatNotes(note -> ServerLog.json(Level.INFO, "recordcache", note, null));
    }
    Properties properties = System.getProperties();
    properties.putIfAbsent("slf4j.provider", ServerLog.class.getName());
    // SLF4J would announce that provider on a line of its own.
    properties.putIfAbsent("slf4j.internal.verbosity", "warn");
    properties.putIfAbsent(PREFIX + "log.io.recordcache", "info");
    properties.putIfAbsent(PREFIX + "log.io.netty", "warn");
    // It warns of each client that is closed while it is behind, which the proxy reports itself.
    properties.putIfAbsent(PREFIX + "log.io.netty.handler.ssl.SslHandler", "error");
    properties.putIfAbsent(PREFIX + "showDateTime", "true");
    properties.putIfAbsent(PREFIX + "dateTimeFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
    properties.putIfAbsent(PREFIX + "showThreadName", "false");
    properties.putIfAbsent(PREFIX + "showShortLogName", "true");
  }

  public static void enable() {
    System.setProperty(LEVEL, "info");
  }
}
