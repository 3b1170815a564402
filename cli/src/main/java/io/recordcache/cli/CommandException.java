package io.recordcache.cli;

/** A failure whose message says all that the user needs. */
final class CommandException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CommandException(String message) {
    super(message);
  }
}
