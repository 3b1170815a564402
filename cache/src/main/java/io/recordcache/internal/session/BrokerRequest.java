package io.recordcache.internal.session;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.storage.PartitionKey;
import java.util.List;

/**
 * A {@link Fetch} as it is sent, in or outside a fetch session.
 *
 * @param named the parts that the request spells out; the broker remembers the others
 * @param forgotten the partitions that leave the session
 * @param sessionId the session to go on with, or in a full request the one to end, or {@link
 *     #NO_SESSION}
 * @param epoch {@link #OPENING}, {@link #SESSIONLESS}, or the request's number in its session
 */
public record BrokerRequest(
    Fetch fetch, List<Fetch.Part> named, List<PartitionKey> forgotten, int sessionId, int epoch) {
  public static final int NO_SESSION = 0;

  /** The epoch of a full request that asks for a new session. */
  public static final int OPENING = 0;

  /** The epoch of a full request that asks for none. */
  public static final int SESSIONLESS = -1;

  static BrokerRequest full(Fetch fetch, int sessionId, int epoch) {
    return new BrokerRequest(fetch, fetch.parts(), List.of(), sessionId, epoch);
  }

  public boolean isIncremental() {
    return epoch > OPENING;
  }

  /** The same request, to be answered at once. */
  public BrokerRequest withoutWait() {
    return new BrokerRequest(fetch.with(fetch.parts(), 0), named, forgotten, sessionId, epoch);
  }

  /** The epoch that follows one, as the protocol wraps it. */
  public static int nextEpoch(int epoch) {
    return epoch == Integer.MAX_VALUE ? 1 : epoch + 1;
  }
}
