package io.recordcache.proxy.internal.connection;

import io.recordcache.proxy.internal.frame.RequestHead;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.common.protocol.ApiKeys;

/**
 * Follows a client's SASL login from the kinds of its frames alone. It never sees a token, and it
 * grants nothing: only the broker's answers to later requests show that a login succeeded.
 */
final class Login {
  private final AtomicBoolean clusterIsOpen;
  private boolean handshakePending;
  private boolean accepted;
  private boolean underWay;
  private boolean bareTokens;
  private int roundsLeft;

  /**
   * One that has not begun.
   *
   * @param clusterIsOpen shared by all connections: whether any was served without a login
   */
  Login(AtomicBoolean clusterIsOpen) {
    this.clusterIsOpen = clusterIsOpen;
  }

  /** Notes a request on its way to the broker, or to the cache. */
  void requested(RequestHead request) {
    if (request.api() == ApiKeys.SASL_HANDSHAKE) {
      handshakePending = true;
      underWay = true;
    } else if (isOrdinary(request)) {
      underWay = false;
      bareTokens = false;
    }
  }

  void handshakeAnswered(RequestHead handshake, boolean success) {
    handshakePending = false;
    underWay = success;
    if (success) {
      accepted = true;
      bareTokens = handshake.version() == 0;
      // Other mechanisms may take more. A client that stops half way is refused by the broker.
      roundsLeft = handshake.saslMechanism().startsWith("SCRAM-") ? 2 : 1;
    }
  }

  /** Notes the answer to any request but a handshake. */
  void answered(RequestHead request) {
    if (request.api() == ApiKeys.SASL_AUTHENTICATE) {
      tokenAnswered();
    } else if (!accepted && isOrdinary(request) && !clusterIsOpen.get()) {
      clusterIsOpen.set(true);
    }
  }

  void tokenAnswered() {
    roundsLeft = Math.max(0, roundsLeft - 1);
  }

  /** Until a handshake is answered, it is not known what kind of frame comes next. */
  boolean isHandshakePending() {
    return handshakePending;
  }

  /** After a handshake of version 0, tokens travel in frames without a header, both ways. */
  boolean usesBareTokens() {
    return bareTokens;
  }

  /** From a handshake to the next ordinary request, a request of the proxy's would break in. */
  boolean isUnderWay() {
    return underWay;
  }

  /** Whether the client seems to have logged in, or to have no need to. */
  boolean seemsDone() {
    return accepted ? roundsLeft == 0 : clusterIsOpen.get();
  }

  private static boolean isOrdinary(RequestHead request) {
    return request.api() != ApiKeys.SASL_HANDSHAKE
        && request.api() != ApiKeys.SASL_AUTHENTICATE
        && request.api() != ApiKeys.API_VERSIONS;
  }
}
