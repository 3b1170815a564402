package io.recordcache.testkit;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.protocol.ApiKeys;

/**
 * What crossed a {@link Relay}. The last two counts need {@link Relay#parseRequests}.
 *
 * @param connections connections accepted
 * @param bytesUp bytes from clients to brokers
 * @param bytesDown bytes from brokers to clients
 * @param recordBytes the part of {@code bytesDown} that was record batches, whole or cut off, in
 *     Fetch responses
 * @param requestsByApi the number of requests for each API key that had any
 */
public record Traffic(
    long connections,
    long bytesUp,
    long bytesDown,
    long recordBytes,
    Map<ApiKeys, Long> requestsByApi) {
  static final Traffic NONE = new Traffic(0, 0, 0, 0, Map.of());

  public Traffic {
    requestsByApi = Map.copyOf(requestsByApi);
  }

  /** The number of requests of all kinds. */
  public long requests() {
    return requestsByApi.values().stream().mapToLong(Long::longValue).sum();
  }

  /** The number of requests of one kind. */
  public long requests(ApiKeys api) {
    return requestsByApi.getOrDefault(api, 0L);
  }

  /** The number of Fetch requests. */
  public long fetches() {
    return requests(ApiKeys.FETCH);
  }

  Traffic plus(Traffic other) {
    Map<ApiKeys, Long> requests = new HashMap<>(requestsByApi);
    other.requestsByApi.forEach((api, count) -> requests.merge(api, count, Long::sum));
    return new Traffic(
        connections + other.connections,
        bytesUp + other.bytesUp,
        bytesDown + other.bytesDown,
        recordBytes + other.recordBytes,
        requests);
  }
}
