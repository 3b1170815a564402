package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.Requester;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Transport;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Answers one attached consumer's fetches, and keeps its sessions. Used only inside the consumer's
 * calls.
 */
public final class ConsumerFetches {
  private static final Logger LOG = LoggerFactory.getLogger(ConsumerFetches.class);

  /** Half of what the memory storage keeps in one array. */
  private static final int WORTH_A_RESPONSE_BYTES = 128 << 10;

  private final Counters counters;
  private final Transport brokers;
  private final CachingConnection cache;
  private final Metadata metadata;
  private final Map<Integer, ConsumerSession> sessions = new HashMap<>();
  private final AtomicBoolean faultLogged = new AtomicBoolean();

  ConsumerFetches(FetchCache shared, Transport brokers, Metadata metadata) {
    this.brokers = brokers;
    this.metadata = metadata;
    counters = shared.counters();
    cache = shared.connect(brokers);
  }

  /**
   * Takes in a request, which moves on the consumer's session with that broker.
   *
   * @param onSleep runs on any thread when the fetch begins to wait at the log's end
   */
  public ConsumerFetch take(int broker, FetchRequestData request, short version, Runnable onSleep) {
    ConsumerSession session = sessions.computeIfAbsent(broker, id -> new ConsumerSession(metadata));
    Requester consumer =
        new Requester() {
          @Override
          public Replay replayOf(Fetch.Part part) {
            return cache.replayByOffset(part);
          }

          /**
           * A consumer needs a partition's batches in one buffer, and joining large slices costs
           * more than another fetch.
           */
          @Override
          public boolean wantsMoreAfter(Slice slice) {
            return slice.sizeInBytes() < WORTH_A_RESPONSE_BYTES;
          }

          @Override
          public void fellAsleep() {
            onSleep.run();
          }
        };
    return new ConsumerFetch(
        broker, request, version, session, fetch -> cache.newCall(fetch, consumer));
  }

  /**
   * Sends a fetch straight to the broker, so that a fault in the cache costs a miss and no more.
   * Thread-safe.
   */
  public CompletableFuture<List<Reply>> bypass(ConsumerFetch fetch, Throwable fault) {
    counters.error();
    String message = "The cache failed a consumer's fetch, which goes to the broker instead";
    if (faultLogged.getAndSet(true)) {
      LOG.debug(message, fault);
    } else {
      LOG.warn(message, fault);
    }
    return brokers.fetch(fetch.fetch());
  }

  /** A partition's route as the consumer's metadata has it now. */
  public Route route(TopicPartition partition) {
    Uuid topicId = metadata.topicIds().getOrDefault(partition.topic(), Uuid.ZERO_UUID);
    return ConsumerSession.route(
        metadata, partition, topicId, metadata.currentLeader(partition).epoch);
  }

  /** Whether the storage may hold the offset of any of these parts. */
  public boolean mayHoldAny(List<Fetch.Part> parts) {
    return cache.needsStorage(parts);
  }

  /** Renews the consumer's leases if that is due, and returns the milliseconds until it next is. */
  public long renewLeases() {
    return TimeUnit.NANOSECONDS.toMillis(cache.renewIfDue()) + 1;
  }

  /** Frees all that the cache holds for this consumer. Any thread may call it. */
  public void close() {
    cache.release();
  }
}
