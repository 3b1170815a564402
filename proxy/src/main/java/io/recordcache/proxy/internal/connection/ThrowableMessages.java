package io.recordcache.proxy.internal.connection;

import io.netty.handler.ssl.NotSslRecordException;
import java.util.Objects;

/** Words for a failure, for a log line without a stack trace. */
public final class ThrowableMessages {
  private ThrowableMessages() {}

  /** What the first cause says. Wrappers only add the names of classes. */
  public static String innermost(Throwable failure) {
    Throwable cause = failure.getCause();
    if (cause != null) {
      return innermost(cause);
    }
    // Its own message is a dump of what arrived, which may hold a password.
    if (failure instanceof NotSslRecordException) {
      return "the other side does not speak TLS";
    }
    return Objects.requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
  }
}
