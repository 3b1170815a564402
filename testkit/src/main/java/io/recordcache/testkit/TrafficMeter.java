package io.recordcache.testkit;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;

/** The counters of one relay port. Thread-safe. */
final class TrafficMeter {
  private final Map<ApiKeys, Long> requests = new HashMap<>();
  private long connections;
  private long bytesUp;
  private long bytesDown;
  private long recordBytes;
  private @Nullable RuntimeException failure;

  synchronized void connection() {
    connections++;
  }

  synchronized void bytes(boolean up, int count) {
    if (up) {
      bytesUp += count;
    } else {
      bytesDown += count;
    }
  }

  synchronized void request(ApiKeys api) {
    requests.merge(api, 1L, Long::sum);
  }

  synchronized void recordBytes(long count) {
    recordBytes += count;
  }

  /** Makes reading fail, so that no test passes on a count that is too low. */
  synchronized void fail(RuntimeException cause) {
    failure = cause;
  }

  synchronized Traffic read() {
    if (failure != null) {
      throw new IllegalStateException("The relay could not parse a Fetch response", failure);
    }
    return new Traffic(connections, bytesUp, bytesDown, recordBytes, requests);
  }

  synchronized void reset() {
    requests.clear();
    connections = 0;
    bytesUp = 0;
    bytesDown = 0;
    recordBytes = 0;
    failure = null;
  }
}
