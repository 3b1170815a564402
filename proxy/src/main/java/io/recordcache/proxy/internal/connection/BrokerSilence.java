package io.recordcache.proxy.internal.connection;

import io.netty.channel.Channel;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.BrokerConnection.Awaited;
import io.recordcache.proxy.internal.frame.RequestHead;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;

/**
 * Measures how long a broker that owes a response has neither sent a byte nor taken one, and says
 * when that is too long.
 */
final class BrokerSilence {
  /** The default {@code request.timeout.ms} of Kafka's clients. */
  private static final long TIMEOUT_SECONDS = 30;

  /** A client that leaves after so long a silence has probably left because of it. */
  private static final long SUSPICIOUS_SILENCE_SECONDS = 10;

  private final Channel broker;
  private final HostPort address;
  private long receivedBytesSeen;
  private long unsentBytesSeen;
  private long seconds;

  BrokerSilence(Channel broker, HostPort address) {
    this.address = address;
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

  /**
   * Why the connection must end, or null. A client times its own requests out, so they have a limit
   * here only if its leaving could not be seen.
   *
   * @param oldest the request whose response is to begin next, unless one is arriving
   */
  @Nullable IncidentException overLimit(@Nullable Awaited oldest, boolean clientIsRead) {
    RequestHead request = oldest == null ? null : oldest.request();
    long limitSeconds = TIMEOUT_SECONDS;
    if (request != null) {
      if (clientIsRead) {
        return null;
      }
      limitSeconds = Math.max(limitSeconds, request.produceTimeoutMs() / 1000);
    } else if (oldest != null) {
      limitSeconds += oldest.waitMs() / 1000;
    }
    return seconds > limitSeconds ? incident() : null;
  }

  /** The silence if that is the likely reason for which the client has left, or null. */
  @Nullable IncidentException explainLeaving(@Nullable Awaited oldest) {
    RequestHead request = oldest == null ? null : oldest.request();
    ApiKeys api = request == null ? null : request.api();
    boolean waitsForGroup = api == ApiKeys.JOIN_GROUP || api == ApiKeys.SYNC_GROUP;
    long overdueSeconds = seconds - (oldest == null ? 0 : oldest.waitMs() / 1000);
    return overdueSeconds >= SUSPICIOUS_SILENCE_SECONDS && !waitsForGroup ? incident() : null;
  }

  private IncidentException incident() {
    return new IncidentException(
        Incident.BROKER_FAILED,
        "the broker at " + address + " has been silent for " + seconds + " s");
  }
}
