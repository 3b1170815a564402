package io.recordcache.proxy.internal.limits;

/** Ends one connection. Its message goes to the log, so it never quotes what a client sent. */
public final class IncidentException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Incident incident;

  public IncidentException(Incident incident, String message) {
    super(message, null, false, false);
    this.incident = incident;
  }

  public static IncidentException badInput(String message) {
    return new IncidentException(Incident.BAD_INPUT, message);
  }

  public Incident incident() {
    return incident;
  }
}
