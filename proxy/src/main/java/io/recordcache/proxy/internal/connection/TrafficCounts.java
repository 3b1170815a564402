package io.recordcache.proxy.internal.connection;

import io.recordcache.internal.serve.ProxiedFetches;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ObjLongConsumer;
import org.apache.kafka.common.protocol.ApiKeys;

/** What clients have asked for and been sent. Thread-safe. */
public final class TrafficCounts {
  private final Map<ApiKeys, LongAdder> requests = new EnumMap<>(ApiKeys.class);
  private final LongAdder receivedBytes = new LongAdder();
  private final LongAdder sentBytes = new LongAdder();

  private volatile ObjLongConsumer<ProxiedFetches.Answer> fetchTimes = (answer, nanos) -> {};

  public TrafficCounts() {
    for (ApiKeys api : ApiKeys.values()) {
      requests.put(api, new LongAdder());
    }
  }

  /** Has each fetch reported from now on, with the nanoseconds until its response was ready. */
  public void timeFetches(ObjLongConsumer<ProxiedFetches.Answer> listener) {
    fetchTimes = listener;
  }

  void fetchAnswered(ProxiedFetches.Answer answer, long nanos) {
    fetchTimes.accept(answer, nanos);
  }

  void countReceived(long bytes) {
    receivedBytes.add(bytes);
  }

  void countSent(long bytes) {
    sentBytes.add(bytes);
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
