package io.recordcache.benchmarks.runner;

/**
 * What one side of a comparison spent on the work.
 *
 * @param amount nanoseconds or bytes, so less is better
 * @param text as a table shows it
 */
public record Cost(double amount, String text) {
  public static Cost time(double nanos) {
    return new Cost(nanos, Units.time(nanos));
  }

  /** A median, shown with the 99th percentile in brackets. */
  public static Cost latency(double medianNanos, double p99Nanos) {
    return new Cost(medianNanos, Units.time(medianNanos) + " (" + Units.time(p99Nanos) + ")");
  }

  /** The time for one record or operation, shown as so many a second. */
  public static Cost rate(double nanosEach) {
    return new Cost(nanosEach, Units.perSecond(1e9 / nanosEach));
  }

  public static Cost bytes(long bytes) {
    return new Cost((double) bytes, Units.bytes((double) bytes));
  }
}
