package io.recordcache.internal.session;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;

/**
 * How much one fetch may ask of a broker that enforces a quota. A broker throws away a response
 * that would pass the quota, so a fetch near the quota window's whole allowance never fits beside
 * other traffic, however often it is repeated. The limit halves with each throttled download, and
 * doubles with each that it held back. Thread-safe.
 */
final class QuotaLimit {
  private static final int MIN_BYTES = 16 << 10;

  /** The most after any throttling: what a consumer asks of a partition by default. */
  private static final int THROTTLED_BYTES = 1 << 20;

  private volatile int maxBytes = Integer.MAX_VALUE;

  Fetch apply(Fetch fetch) {
    int limit = maxBytes;
    return fetch.maxBytes() <= limit ? fetch : fetch.withMaxBytes(limit);
  }

  /** Learns from the response to a fetch that {@link #apply} returned. */
  void observe(Fetch sent, BrokerResponse response) {
    if (response.throttleMs() == 0 && maxBytes == Integer.MAX_VALUE) {
      return;
    }
    long ofParts = sent.parts().stream().mapToLong(Fetch.Part::maxBytes).sum();
    long asked = Math.min(sent.maxBytes(), ofParts);
    long received = response.replies().values().stream().mapToLong(Reply::receivedBytes).sum();
    synchronized (this) {
      // A server that throttles but still sends the records gives no reason to ask for less.
      if (response.throttleMs() > 0 && received == 0 && asked > MIN_BYTES) {
        maxBytes =
            (int) Math.max(MIN_BYTES, Math.min(Math.min(maxBytes, THROTTLED_BYTES), asked / 2));
      } else if (asked >= maxBytes && received >= maxBytes / 2) {
        maxBytes = (int) Math.min(Integer.MAX_VALUE, 2L * maxBytes);
      }
    }
  }
}
