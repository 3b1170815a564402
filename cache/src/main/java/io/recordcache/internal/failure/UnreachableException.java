package io.recordcache.internal.failure;

import org.apache.kafka.common.errors.NetworkException;

/**
 * A connection failed in a way that points to a wrong setting rather than to an outage: none has
 * ever worked. The message names the setting.
 */
public final class UnreachableException extends NetworkException {
  private static final long serialVersionUID = 1;

  public UnreachableException(String message, Throwable cause) {
    super(message, cause);
  }

  public UnreachableException(String message) {
    super(message);
  }
}
