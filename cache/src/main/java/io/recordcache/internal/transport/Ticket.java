package io.recordcache.internal.transport;

/**
 * A place in the order of one cache's requests and calls. It tells whether a request was sent after
 * a call began, where a clock could only tie.
 */
public record Ticket(long number) {
  /** Before every request. */
  public static final Ticket FIRST = new Ticket(0);

  /** The start of a call that has sent nothing, and so relies on the clock alone. */
  public static final Ticket NO_CALL = new Ticket(Long.MAX_VALUE);

  public boolean isAfter(Ticket other) {
    return number > other.number;
  }
}
