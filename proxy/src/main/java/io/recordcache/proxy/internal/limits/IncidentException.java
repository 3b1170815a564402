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

  /** A frame cannot be held in the heap. */
  public static IncidentException noBuffer(int frameBytes) {
    return new IncidentException(
        Incident.NO_BUFFER,
        "no room for a frame of " + frameBytes + " bytes; run with a larger -Xmx");
  }

  public Incident incident() {
    return incident;
  }
}
