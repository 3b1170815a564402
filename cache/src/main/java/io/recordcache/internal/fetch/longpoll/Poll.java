package io.recordcache.internal.fetch.longpoll;

import io.recordcache.internal.fetch.download.Download;
import java.util.List;

/**
 * One request for what comes after the ends of some partitions. Whoever is handed a new one must
 * send it.
 *
 * <p>Two are never equal.
 */
final class Poll {
  private final Poller owner;
  private final int broker;
  private final List<Download> downloads;
  private final boolean endsAtFirstRecord;
  private final boolean parks;

  Poll(
      Poller owner,
      int broker,
      List<Download> downloads,
      boolean endsAtFirstRecord,
      boolean parks) {
    this.owner = owner;
    this.broker = broker;
    this.downloads = downloads;
    this.endsAtFirstRecord = endsAtFirstRecord;
    this.parks = parks;
  }

  /** The connection that sends it. */
  Poller owner() {
    return owner;
  }

  List<Download> downloads() {
    return downloads;
  }

  /** Whether its {@code min_bytes} is 1. No other poll is of use to a second reader. */
  boolean endsAtFirstRecord() {
    return endsAtFirstRecord;
  }

  /** Whether this broker may hold it until a record is written. */
  boolean isParkedAt(int someBroker) {
    return parks && broker == someBroker;
  }

  /** Whether its connection would take in the answer without delay. */
  boolean isAttended() {
    return owner.isResponsive(broker);
  }
}
