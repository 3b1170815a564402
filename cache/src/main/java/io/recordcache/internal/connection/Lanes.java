package io.recordcache.internal.connection;

import io.recordcache.internal.transport.Fetch;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.kafka.common.Node;
import org.jspecify.annotations.Nullable;

/**
 * Several connections to each broker. A broker serves one request of a connection at a time, so a
 * lookup must share none with a large download or with a fetch that may be parked. Thread-safe.
 */
public final class Lanes {
  private static final int QUICK = 0;
  private static final int BULK = 1;
  private static final int FIRST_WAITING = 2;
  private static final int LANES = 34;

  /** Fetches up to this size share the connection of probes and lookups. */
  private static final int QUICK_BYTES = 64 << 10;

  /**
   * A client keeps one connection for each id string, and from 4.4 tells the broker the number that
   * the string parses to. Leading zeros satisfy both.
   */
  public static final class Lane extends Node {
    private final String connectionId;
    private final AtomicInteger waiting = new AtomicInteger();

    private Lane(Node broker, int number) {
      super(broker.id(), broker.host(), broker.port(), broker.rack());
      connectionId = "0".repeat(number) + broker.id();
    }

    @Override
    public String idString() {
      return connectionId;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return this == other;
    }

    @Override
    public int hashCode() {
      return connectionId.hashCode();
    }

    /** Ends a use that {@link #acquire} began. */
    public void release() {
      waiting.decrementAndGet();
    }
  }

  private final Map<Integer, List<Lane>> brokers = new ConcurrentHashMap<>();

  public void learn(Node broker) {
    brokers.compute(
        broker.id(),
        (id, known) ->
            known != null
                    && known.get(QUICK).host().equals(broker.host())
                    && known.get(QUICK).port() == broker.port()
                ? known
                : IntStream.range(0, LANES).mapToObj(number -> new Lane(broker, number)).toList());
  }

  /** The connection for small requests, or null if the broker is unknown. */
  public @Nullable Lane quick(int broker) {
    List<Lane> lanes = brokers.get(broker);
    return lanes == null ? null : lanes.get(QUICK);
  }

  /** A connection other than the one that a consumer itself keeps to this broker. */
  public Lane spare(Node broker) {
    learn(broker);
    return Objects.requireNonNull(brokers.get(broker.id())).get(BULK);
  }

  /** The connection for a fetch, or null if the broker is unknown. */
  public synchronized @Nullable Lane acquire(Fetch fetch) {
    List<Lane> lanes = brokers.get(fetch.broker());
    if (lanes == null) {
      return null;
    }
    Lane lane =
        fetch.maxWaitMs() > 0
            ? Collections.min(
                lanes.subList(FIRST_WAITING, LANES), Comparator.comparingInt(l -> l.waiting.get()))
            : lanes.get(fetch.maxBytes() > QUICK_BYTES ? BULK : QUICK);
    lane.waiting.incrementAndGet();
    return lane;
  }
}
