package io.recordcache.proxy.internal.connection;

import io.netty.channel.Channel;

/** Measures how long a broker that owes a response has neither sent a byte nor taken one. */
final class BrokerSilence {
  private final Channel broker;
  private long receivedBytesSeen;
  private long unsentBytesSeen;
  private long seconds;

  BrokerSilence(Channel broker) {
    this.broker = broker;
  }

  /** Call it every {@link ClientStallDetector#PERIOD_SECONDS}. */
  void check(long receivedBytes, boolean awaitsResponse) {
    if (unsentBytesSeen > 0) {
      UnsentBytes.retry(broker);
    }
    long unsentBytes = UnsentBytes.of(broker);
    boolean moved = receivedBytes != receivedBytesSeen || unsentBytes < unsentBytesSeen;
    // While its socket is not read, it is the proxy that holds the broker up.
    boolean owes = (awaitsResponse || unsentBytes > 0) && broker.config().isAutoRead();
    seconds = owes && !moved ? seconds + ClientStallDetector.PERIOD_SECONDS : 0;
    receivedBytesSeen = receivedBytes;
    unsentBytesSeen = unsentBytes;
  }

  void reset() {
    seconds = 0;
  }

  long seconds() {
    return seconds;
  }
}
