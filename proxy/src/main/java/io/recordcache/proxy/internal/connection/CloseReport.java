package io.recordcache.proxy.internal.connection;

import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.IncidentLog;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Tells the operator why a client's connection was closed. */
final class CloseReport {
  private static final int MAX_LOGGED_ID_CHARS = 200;

  private CloseReport() {}

  /** Counts and logs a reason. A connection that ended without one is not mentioned. */
  static void log(
      IncidentLog log, String peer, @Nullable String clientId, @Nullable Throwable reason) {
    String line = "Closed the connection of " + peer + ": ";
    String id =
        clientId == null
            ? ""
            : " (client.id "
                + clientId.substring(0, Math.min(clientId.length(), MAX_LOGGED_ID_CHARS))
                + ")";
    if (reason instanceof IncidentException known) {
      log.report(known.incident(), line + known.getMessage() + id);
    } else if (reason instanceof KafkaException refused) {
      log.report(Incident.BROKER_FAILED, line + refused.getMessage() + id);
    } else if (reason != null) {
      log.report(Incident.INTERNAL_ERROR, line + "a fault in the proxy" + id, reason);
    }
  }
}
