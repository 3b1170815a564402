package io.recordcache.proxy.internal.brokers;

import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentLog;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The brokers that the cluster has named, each with a port of the proxy that leads to it. None is
 * forgotten, since a broker that is down is not named either; the range of ports bounds their
 * number. Thread-safe.
 */
public final class BrokerDirectory {
  private static final Logger LOG = LoggerFactory.getLogger(BrokerDirectory.class);

  /** Starts listening for a broker's clients, without blocking. */
  public interface PortOpener {
    void open(int port, int brokerId) throws IOException;
  }

  private final AddressPlan plan;
  private final PortOpener ports;
  private final IncidentLog incidents;
  private final Runnable changed;
  private final Map<Integer, HostPort> addresses = new ConcurrentHashMap<>();
  private final Map<Integer, String> problems = new ConcurrentHashMap<>();

  /** An empty one, which runs {@code changed} whenever it learns something. */
  public BrokerDirectory(
      AddressPlan plan, PortOpener ports, IncidentLog incidents, Runnable changed) {
    this.plan = plan;
    this.ports = ports;
    this.incidents = incidents;
    this.changed = changed;
  }

  /**
   * Takes note of a broker that the cluster has named.
   *
   * @return what clients are to be told instead, or null if the broker's port cannot be had. The
   *     next call tries again.
   */
  public @Nullable HostPort learn(int brokerId, HostPort address) {
    if (!address.equals(addresses.get(brokerId)) && !add(brokerId, address)) {
      return null;
    }
    return plan.advertised(brokerId);
  }

  private synchronized boolean add(int brokerId, HostPort address) {
    boolean isNew = addresses.put(brokerId, address) == null;
    try {
      if (isNew) {
        open(brokerId);
      }
    } catch (IllegalArgumentException e) {
      addresses.remove(brokerId);
      String problem = "Broker " + brokerId + " has no port: " + e.getMessage();
      problems.put(brokerId, problem);
      incidents.report(Incident.PORT_UNAVAILABLE, problem);
      return false;
    }
    problems.remove(brokerId);
    LOG.info("Broker {} at {} is served as {}", brokerId, address, plan.advertised(brokerId));
    changed.run();
    return true;
  }

  private void open(int brokerId) {
    int port = plan.listenPort(brokerId);
    try {
      ports.open(port, brokerId);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "cannot listen on %s (%s); choose another --listen"
              .formatted(new HostPort(plan.listen().host(), port), e.getMessage()),
          e);
    }
  }

  /** Forgets the problems of brokers that have left the cluster. */
  public void keepProblemsOf(IntPredicate isLive) {
    problems.keySet().removeIf(id -> !isLive.test(id));
  }

  /** Why brokers have no port, in a sentence for each. */
  public List<String> problems() {
    return List.copyOf(new TreeMap<>(problems).values());
  }

  /** The brokers' own addresses, by id. */
  public Map<Integer, HostPort> addresses() {
    return Collections.unmodifiableMap(addresses);
  }
}
