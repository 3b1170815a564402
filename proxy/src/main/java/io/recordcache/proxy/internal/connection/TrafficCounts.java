package io.recordcache.proxy.internal.connection;

import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.protocol.ApiKeys;

/** What clients have asked for and been sent. Thread-safe. */
public final class TrafficCounts {
  private final Map<ApiKeys, LongAdder> requests = new EnumMap<>(ApiKeys.class);
  final LongAdder receivedBytes = new LongAdder();
  final LongAdder sentBytes = new LongAdder();

  public TrafficCounts() {
    for (ApiKeys api : ApiKeys.values()) {
      requests.put(api, new LongAdder());
    }
  }

  public LongAdder requests(ApiKeys api) {
    return Objects.requireNonNull(requests.get(api));
  }

  public long receivedBytes() {
    return receivedBytes.sum();
  }

  public long sentBytes() {
    return sentBytes.sum();
  }
}
