package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.transport.Transport;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.clients.Metadata;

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
