package io.recordcache.proxy.internal.connection;

import io.recordcache.proxy.internal.frame.RequestHead;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The client that the proxy's own requests are sent as: its id, its software, and how long its
 * login lasts. Written on the event loop, and read on any thread.
 */
final class ClientIdentity {
  private static final int MAX_KIND_LENGTH = 40;

  private volatile String clientId = "recordcache";
  private volatile String software = "";

  /** When own requests must stop, if the client's SASL session has an end. */
  private volatile @Nullable Long loginEndNanos;

  String id() {
    return clientId;
  }

  /** Own requests go under the client's id, so that they count towards its quota. */
  void identify(RequestHead request) {
    clientId = Objects.requireNonNullElse(request.clientId(), "");
    if (!request.software().isEmpty()) {
      software = request.software();
    }
  }

  /** Without digits, the ids of one kind of client are mostly alike. */
  String kind() {
    String kind = (software.isEmpty() ? clientId : software).replaceAll("[^A-Za-z_-]", "");
    return kind.isEmpty()
        ? "a nameless client"
        : kind.substring(0, Math.min(MAX_KIND_LENGTH, kind.length()));
  }

  /**
   * Notes that a SASL session has begun. Clients log in again when 85% to 95% of it are over, and
   * own requests stop after that, which leaves them time to arrive.
   *
   * @param lifetimeMs 0 if it has no end
   */
  void loginLasts(long lifetimeMs) {
    loginEndNanos =
        lifetimeMs <= 0
            ? null
            : System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(lifetimeMs) / 20 * 19;
  }

  long loginLeftMs() {
    Long end = loginEndNanos;
    return end == null ? Long.MAX_VALUE : TimeUnit.NANOSECONDS.toMillis(end - System.nanoTime());
  }
}
