package io.recordcache.cli.internal.console;

/** A failure whose message says all that the user needs. */
public final class CommandException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommandException(String message) {
    super(message);
  }
}
