package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.transport.Transport;
import io.recordcache.storage.PartitionKey;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Answers Kafka's fetch requests from one cache, in a broker's place. Thread-safe. */
public final class FetchService {
  /** Roughly the heap that a partition takes in a fetch session. */
  static final int SESSION_PARTITION_BYTES = 256;

  /** A cache, and its service. */
  public record Built<C>(C cache, FetchService service) {}

  /**
   * The cache's builder extends this. It lets the proxy's module have the service of a cache that
   * it builds, while the public API offers no way to it.
   */
  public abstract static class Builder<C> {
    private @Nullable FetchCache shared;

    protected Builder() {}

    /** Not API. */
    protected abstract Built<C> buildWithService();
  }

  private final FetchCache cache;
  private final MemoryAccount.Pool sessions;
  private final LongAdder relayedBytes = new LongAdder();

  public FetchService(FetchCache cache) {
    this.cache = cache;
    sessions = cache.account().newPool(cache.account().limitBytes() / 5);
  }

  public static <C> Built<C> build(Builder<C> builder) {
    return builder.buildWithService();
  }

  /**
   * Builds a second cache for warming this one. It has its own connections, credentials and leases,
   * and fetches through this one's fetch cache, which it leaves open when it is closed.
   */
  public <C> C buildForWarming(Builder<C> builder) {
    builder.shared = cache;
    return builder.buildWithService().cache();
  }

  /** The fetch cache to build on, under {@link #buildForWarming}; otherwise null. */
  public static @Nullable FetchCache sharedCache(Builder<?> builder) {
    return builder.shared;
  }

  /** Forgets partitions durably, those too whose batches are still on their way to the storage. */
  public void invalidate(Predicate<PartitionKey> chosen) {
    for (PartitionKey key : cache.catalog().keys()) {
      if (chosen.test(key)) {
        cache
            .catalog()
            .invalidate(key.clusterId(), new TopicPartition(key.topic(), key.partition()));
      }
    }
  }

  /** For one attached consumer, whose own metadata says where each partition is. */
  public ConsumerFetches forConsumer(Transport brokers, Metadata metadata) {
    return new ConsumerFetches(cache, brokers, metadata);
  }

  /** For one client connection of the proxy. */
  public ProxiedFetches forProxy(ClientLink link) {
    return new ProxiedFetches(cache, sessions, relayedBytes, link);
  }

  /** The cache's account, in which the proxy counts its frames too. */
  public MemoryAccount account() {
    return cache.account();
  }

  /** How many partitions the proxy's clients have in their fetch sessions. */
  public long sessionPartitions() {
    return sessions.usedBytes() / SESSION_PARTITION_BYTES;
  }

  /**
   * Bytes of records that went from a broker to a client of the proxy without the cache seeing
   * them.
   */
  public long relayedBytes() {
    return relayedBytes.sum();
  }
}
