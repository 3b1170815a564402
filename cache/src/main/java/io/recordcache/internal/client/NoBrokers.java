package io.recordcache.internal.client;

import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.CleanupPolicy;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.config.ConfigException;

/** The brokers of a cache that was given no address, and so serves attached consumers only. */
public final class NoBrokers implements Brokers {
  private static <T> CompletableFuture<T> refuse() {
    return CompletableFuture.failedFuture(
        new ConfigException(
            "This cache was built without bootstrap.servers, so it serves attached consumers only"));
  }

  @Override
  public CompletableFuture<List<Route>> describe(String topic) {
    return refuse();
  }

  @Override
  public CompletableFuture<Long> listOffset(Route route, long timestamp, boolean readCommitted) {
    return refuse();
  }

  @Override
  public CompletableFuture<List<Reply>> fetch(Fetch fetch) {
    return refuse();
  }

  @Override
  public CompletableFuture<Map<String, CleanupPolicy>> cleanupPolicies(
      int broker, Set<String> topics) {
    return refuse();
  }

  @Override
  public void close() {}
}
