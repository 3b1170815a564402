package io.recordcache.internal.transport;

/** When a request was sent: in the order of all requests, and by both clocks. */
public record Stamp(Ticket ticket, long nanos, long wallMs) {

  /**
   * Whether it is younger than a limit, or was sent after the call that began at {@code callStart}.
   */
  public boolean isFresh(long nowNanos, long limitNanos, Ticket callStart) {
    return nowNanos - nanos < limitNanos || ticket.isAfter(callStart);
  }
}
