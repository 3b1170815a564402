package io.recordcache.cli.internal.console;

import java.util.Properties;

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
  public static void forServer() {
    Properties properties = System.getProperties();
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
