package io.recordcache.internal.transport;

import java.util.List;

/**
 * A fetch from one broker, with all its partitions.
 *
 * @param maxWaitMs how long to wait for new records; with 0, those that exist are still read,
 *     however slow the broker's storage
 * @param redirectable whether a leader may name a follower in the client's rack instead of
 *     answering
 */
public record Fetch(
    int broker,
    List<Part> parts,
    boolean readCommitted,
    int maxWaitMs,
    int minBytes,
    int maxBytes,
    boolean redirectable) {

  public Fetch(
      int broker,
      List<Part> parts,
      boolean readCommitted,
      int maxWaitMs,
      int minBytes,
      int maxBytes) {
    this(broker, parts, readCommitted, maxWaitMs, minBytes, maxBytes, true);
  }

  /**
   * One partition of a fetch.
   *
   * @param probedEpoch the epoch whose end a probe asks for, or -1 if this asks for records
   */
  public record Part(Route route, long offset, int maxBytes, int probedEpoch) {
    public Part(Route route, long offset, int maxBytes) {
      this(route, offset, maxBytes, -1);
    }

    /**
     * A fetch from past any end. A leader answers it at once and without records, after the same
     * checks as any fetch, with its watermarks and the end of the epoch.
     */
    public static Part probe(Route route, int epoch) {
      return new Part(route, Long.MAX_VALUE, 0, epoch);
    }

    public boolean isProbe() {
      return probedEpoch >= 0;
    }

    @Override
    public String toString() {
      return route.topicPartition() + (isProbe() ? "" : " at offset " + offset);
    }
  }

  /** Whether a broker may hold it until records arrive. */
  public boolean mayWait() {
    return maxWaitMs > 0 && minBytes > 0;
  }

  /** Whether it asks for no records at all. */
  public boolean isProbe() {
    return parts.stream().allMatch(Part::isProbe);
  }

  /** The same fetch, to be answered at the first record. */
  public Fetch eager() {
    return new Fetch(broker, parts, readCommitted, maxWaitMs, 1, maxBytes, redirectable);
  }

  public Fetch withMaxBytes(int maxBytes) {
    return new Fetch(broker, parts, readCommitted, maxWaitMs, minBytes, maxBytes, redirectable);
  }

  public Fetch with(List<Part> parts, int maxWaitMs) {
    return new Fetch(broker, parts, readCommitted, maxWaitMs, minBytes, maxBytes, redirectable);
  }
}
