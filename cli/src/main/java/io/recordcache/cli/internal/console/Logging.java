package io.recordcache.cli.internal.console;

/** The log of the Kafka client and the cache. Its level is fixed when the first logger is made. */
public final class Logging {
  private static final String LEVEL = "org.slf4j.simpleLogger.defaultLogLevel";

  private Logging() {}

  /** Failures reach the user as one line, which the libraries' logs would bury. */
  public static void offByDefault() {
    System.getProperties().putIfAbsent(LEVEL, "off");
  }

  public static void enable() {
    System.setProperty(LEVEL, "info");
  }
}
