package io.recordcache.internal.attach;

import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.serve.ConsumerFetches;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Notices when a consumer stands somewhere that it has not asked about: it has been given records,
 * or has sought, resumed or gained a partition. Each position is noticed once, so acting on it
 * cannot spin. Used only inside the consumer's calls.
 */
final class ConsumerPositions {
  private static final long NONE = -1;

  /** The broker that serves a partition, and the position last asked about or noticed. */
  private record Known(int broker, long offset) {}

  private final ConsumerParts consumer;

  private final Map<TopicPartition, Known> known = new HashMap<>();

  /** The last fetch, unless a position has changed since. An idle consumer repeats it. */
  private @Nullable Fetch lastNoted;

  ConsumerPositions(ConsumerParts consumer) {
    this.consumer = consumer;
  }

  void asked(Fetch fetch) {
    if (fetch.equals(lastNoted)) {
      return;
    }
    lastNoted = fetch;
    for (Fetch.Part part : fetch.parts()) {
      known.put(part.route().topicPartition(), new Known(fetch.broker(), part.offset()));
    }
  }

  void answered(Fetch fetch, List<Reply> replies) {
    for (int i = 0; i < replies.size(); i++) {
      if (replies.get(i).hasBatches()) {
        lastNoted = null;
        known.put(fetch.parts().get(i).route().topicPartition(), new Known(fetch.broker(), NONE));
      }
    }
  }

  /** Whether a partition of this broker has a new position that the storage may hold. */
  boolean movedToStored(int broker, ConsumerFetches cache) {
    Map<TopicPartition, OffsetAndMetadata> positions = consumer.positions();
    List<Fetch.Part> moved = new ArrayList<>();
    positions.forEach(
        (partition, position) -> {
          Known last = known.get(partition);
          if (last == null || (last.broker == broker && last.offset != position.offset())) {
            Route route = cache.route(partition);
            if (last != null || route.leader() == broker) {
              known.put(partition, new Known(broker, position.offset()));
              moved.add(new Fetch.Part(route, position.offset(), 0));
            }
          }
        });
    if (known.keySet().retainAll(positions.keySet()) || !moved.isEmpty()) {
      lastNoted = null;
    }
    return cache.mayHoldAny(moved);
  }
}
