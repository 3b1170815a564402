package io.recordcache.proxy.internal.brokers;

import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentLog;
import java.io.IOException;
import java.net.BindException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The brokers that the cluster has named, each with a port of the proxy that leads to it. A broker
 * that is down is not named either, so one is forgotten only to make room: past {@link
 * #MAX_BROKERS}, the one that was named longest ago. Thread-safe.
 */
public final class BrokerDirectory {
  static final int MAX_BROKERS = 1000;

  private static final Logger LOG = LoggerFactory.getLogger(BrokerDirectory.class);

  /** Starts listening for a broker's clients, without blocking. */
  public interface PortOpener {
    /** Returns what closes the port again. */
    Runnable open(int port, int brokerId) throws IOException;
  }

  private record Port(int offset, boolean isFreePort, Runnable close) {}

  private static final class Entry {
    final HostPort address;
    final Port port;
    volatile long namedAtNanos = System.nanoTime();

    Entry(HostPort address, Port port) {
      this.address = address;
      this.port = port;
    }
  }

  private final AddressPlan plan;
  private final PortOpener ports;
  private final IncidentLog incidents;
  private final IntConsumer changed;

  /** A broker is put here only once its port is open. Changed under the lock, read without. */
  private final Map<Integer, Entry> brokers = new ConcurrentHashMap<>();

  private final Map<Integer, String> problems = new ConcurrentHashMap<>();

  /** An empty one, which tells {@code changed} of each broker that is new or has moved. */
  public BrokerDirectory(
      AddressPlan plan, PortOpener ports, IncidentLog incidents, IntConsumer changed) {
    this.plan = plan;
    this.ports = ports;
    this.incidents = incidents;
    this.changed = changed;
  }

  /** Opens the ports of an earlier run. */
  public synchronized void restore(Map<Integer, KnownBroker> known) {
    known.forEach((id, broker) -> add(id, broker.address(), known));
    // They may have left the cluster since. If not, they are tried again when it names them.
    problems.clear();
  }

  /**
   * Takes note of a broker that the cluster has named.
   *
   * @return what clients are to be told instead, or null if the broker's port cannot be had. The
   *     next call tries again.
   */
  public @Nullable HostPort learn(int brokerId, HostPort address) {
    Entry entry = brokers.get(brokerId);
    if (entry == null || !entry.address.equals(address)) {
      entry = add(brokerId, address, Map.of());
    }
    if (entry == null) {
      return null;
    }
    entry.namedAtNanos = System.nanoTime();
    return plan.advertised(brokerId, entry.port.offset);
  }

  private synchronized @Nullable Entry add(
      int brokerId, HostPort address, Map<Integer, KnownBroker> earlierRun) {
    Entry known = brokers.get(brokerId);
    if (known != null && known.address.equals(address)) {
      return known;
    }
    Entry entry;
    try {
      entry = new Entry(address, known != null ? known.port : open(brokerId, earlierRun));
    } catch (IOException e) {
      String problem = "Broker " + brokerId + " has no port: " + e.getMessage();
      problems.put(brokerId, problem);
      incidents.report(Incident.PORT_UNAVAILABLE, problem);
      return null;
    }
    brokers.put(brokerId, entry);
    problems.remove(brokerId);
    if (brokers.size() > MAX_BROKERS) {
      Map.Entry<Integer, Entry> oldest = latestFirst().get(MAX_BROKERS);
      brokers.remove(oldest.getKey());
      oldest.getValue().port.close.run();
    }
    HostPort advertised = plan.advertised(brokerId, entry.port.offset);
    LOG.info("Broker {} at {} is served as {}", brokerId, address, advertised);
    changed.accept(brokerId);
    return entry;
  }

  private Port open(int brokerId, Map<Integer, KnownBroker> earlierRun) throws IOException {
    if (plan.sni()) {
      return new Port(0, false, () -> {});
    }
    Integer byHand = plan.offsetByHand(brokerId);
    if (byHand != null) {
      return openExactly(brokerId, byHand, "--broker-ports");
    }
    Set<Integer> taken = new HashSet<>();
    earlierRun.values().forEach(broker -> taken.add(broker.freePortOffset()));
    KnownBroker earlier = earlierRun.get(brokerId);
    int earlierOffset = earlier == null ? 0 : earlier.freePortOffset();
    taken.remove(earlierOffset);
    brokers.values().forEach(entry -> taken.add(entry.port.offset));
    plan.portsByHand().keySet().forEach(id -> taken.add(plan.offsetByHand(id)));
    Integer fromId = plan.offsetFromId(brokerId);
    if (fromId != null && !taken.contains(fromId)) {
      return openExactly(brokerId, fromId, "--listen");
    }
    int[] offsets =
        IntStream.concat(IntStream.of(earlierOffset), plan.freeOffsets(brokerId, 2 * MAX_BROKERS))
            .filter(offset -> offset >= 1 && offset <= plan.maxOffset() && !taken.contains(offset))
            .toArray();
    String why = "all are in use";
    for (int offset : offsets) {
      try {
        return new Port(offset, true, ports.open(plan.listen().port() + offset, brokerId));
      } catch (BindException inUse) {
        why = String.valueOf(inUse.getMessage());
      }
    }
    String option = plan.advertise().port() > plan.listen().port() ? "--advertise" : "--listen";
    throw new IOException(
        "none is left above the port of %s (%s); choose a lower one".formatted(option, why));
  }

  private Port openExactly(int brokerId, int offset, String option) throws IOException {
    HostPort address = new HostPort(plan.listen().host(), plan.listen().port() + offset);
    try {
      return new Port(offset, false, ports.open(address.port(), brokerId));
    } catch (IOException e) {
      throw new IOException(
          "cannot listen on %s (%s); choose another %s".formatted(address, e.getMessage(), option),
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

  /** A broker's own address, or null. It waits for a broker whose port has just been opened. */
  public synchronized @Nullable HostPort address(int brokerId) {
    Entry entry = brokers.get(brokerId);
    return entry == null ? null : entry.address;
  }

  /** The brokers by id, those first that the cluster has named last. */
  public Map<Integer, KnownBroker> known() {
    Map<Integer, KnownBroker> known = new LinkedHashMap<>();
    for (Map.Entry<Integer, Entry> each : latestFirst()) {
      Port port = each.getValue().port;
      known.put(
          each.getKey(),
          new KnownBroker(each.getValue().address, port.isFreePort ? port.offset : 0));
    }
    return known;
  }

  private List<Map.Entry<Integer, Entry>> latestFirst() {
    // The times are copied, since they may change during the sort.
    long now = System.nanoTime();
    return brokers.entrySet().stream()
        .map(each -> Map.entry(now - each.getValue().namedAtNanos, each))
        .sorted(Map.Entry.comparingByKey())
        .map(Map.Entry::getValue)
        .toList();
  }
}
