package io.recordcache.proxy.internal.limits;

import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts incidents and logs them: ten of a kind at once, then one a second. Thread-safe. */
public final class IncidentLog {
  private static final Logger LOG = LoggerFactory.getLogger(IncidentLog.class);
  private static final int BURST_LINES = 10;
  private static final long LINE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final class Tally {
    long count;
    long unlogged;

    /** Each line moves this on by a second. Lines stop while it is a whole burst ahead. */
    long paidUntilNanos = System.nanoTime();
  }

  private final Map<Incident, Tally> tallies = new EnumMap<>(Incident.class);

  public IncidentLog() {
    for (Incident incident : Incident.values()) {
      tallies.put(incident, new Tally());
    }
  }

  public synchronized long count(Incident incident) {
    return tally(incident).count;
  }

  public void report(Incident incident, String message) {
    report(incident, message, null);
  }

  /** With a stack trace, which only a fault of the proxy's own deserves. */
  public void report(Incident incident, String message, @Nullable Throwable fault) {
    long unlogged = admit(tally(incident));
    if (unlogged >= 0) {
      String more = unlogged == 0 ? "" : " (and " + unlogged + " of this kind not logged)";
      LOG.warn(message + more, fault);
    }
  }

  /** How many went unlogged before this one, or -1 if this one does too. */
  private synchronized long admit(Tally tally) {
    tally.count++;
    long now = System.nanoTime();
    long ahead = Math.max(0, tally.paidUntilNanos - now);
    if (ahead > (BURST_LINES - 1) * LINE_NANOS) {
      tally.unlogged++;
      return -1;
    }
    tally.paidUntilNanos = now + ahead + LINE_NANOS;
    long unlogged = tally.unlogged;
    tally.unlogged = 0;
    return unlogged;
  }

  private Tally tally(Incident incident) {
    return Objects.requireNonNull(tallies.get(incident));
  }
}
