package io.recordcache.cli.internal.console;

import java.io.IOException;

/** Whoever read standard output has gone, as {@code head} does once it has seen enough. */
public final class ClosedPipeException extends IOException {
  private static final long serialVersionUID = 1L;

  ClosedPipeException(IOException cause) {
    super(cause);
  }
}
