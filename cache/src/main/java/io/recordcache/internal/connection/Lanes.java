package io.recordcache.internal.connection;

import io.recordcache.internal.transport.Fetch;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.Node;
import org.jspecify.annotations.Nullable;

/**
 * Several connections to each broker. A broker serves one request of a connection at a time, so
 * each kind of request has connections of its own, and takes the least busy of them. One is opened
 * only when all before it are busy. Thread-safe.
 */
public final class Lanes {
  /** Fetches up to this size are lookups. */
  private static final int LOOKUP_BYTES = 64 << 10;

  /** The kinds of request, each with the most connections that it may have to a broker. */
  public enum Kind {
    /** Probes and metadata, which a broker answers from memory. */
    PROBE(1),
    /** Small reads. From tiered storage each is slow, and a broker has ten threads for them. */
    LOOKUP(8),
    BULK(4),
    /** Fetches that the broker may park. They never share a connection. */
    WAITING(256);

    private final int connections;

    Kind(int connections) {
      this.connections = connections;
    }

    public static Kind of(Fetch fetch) {
      if (fetch.mayWait()) {
        return WAITING;
      }
      return fetch.isProbe() ? PROBE : fetch.maxBytes() <= LOOKUP_BYTES ? LOOKUP : BULK;
    }
  }

  /**
   * A client keeps one connection for each id string, and from 4.4 tells the broker the number that
   * the string parses to. Leading zeros satisfy both.
   */
  public static final class Lane extends Node {
    private final String connectionId;
    private final AtomicInteger uses = new AtomicInteger();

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
      uses.decrementAndGet();
    }
  }

  private static final class Broker {
    final Node address;
    final Map<Kind, List<Lane>> lanes = new EnumMap<>(Kind.class);

    /** Lane 0 has the id of the connection that the client itself keeps to the broker. */
    int nextNumber = 1;

    Broker(Node address) {
      this.address = address;
    }
  }

  private final Map<Integer, Broker> brokers = new HashMap<>();

  public synchronized void learn(Node address) {
    Broker known = brokers.get(address.id());
    if (known == null
        || !known.address.host().equals(address.host())
        || known.address.port() != address.port()) {
      brokers.put(address.id(), new Broker(address));
    }
  }

  public synchronized boolean knows(int broker) {
    return brokers.containsKey(broker);
  }

  /**
   * The connection for a request to a known broker.
   *
   * @return null for a waiting fetch when all its connections are taken
   */
  public synchronized @Nullable Lane acquire(int broker, Kind kind) {
    Broker known = Objects.requireNonNull(brokers.get(broker));
    List<Lane> lanes = known.lanes.computeIfAbsent(kind, first -> new ArrayList<>());
    Lane best = null;
    for (Lane lane : lanes) {
      best = best == null || lane.uses.get() < best.uses.get() ? lane : best;
    }
    if (best == null || (best.uses.get() > 0 && lanes.size() < kind.connections)) {
      best = new Lane(known.address, known.nextNumber++);
      lanes.add(best);
    } else if (kind == Kind.WAITING && best.uses.get() > 0) {
      return null;
    }
    best.uses.incrementAndGet();
    return best;
  }
}
