package io.recordcache.proxy.internal.server;

import io.netty.channel.EventLoop;
import io.recordcache.proxy.internal.brokers.BrokerDirectory;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.brokers.KnownBroker;
import io.recordcache.proxy.internal.connection.ThrowableMessages;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Probes the bootstrap servers every few seconds, and the known brokers when none of those answers.
 * That tells whether the proxy is ready, and where to send a client that bootstraps. It also opens
 * the brokers' ports before any client has asked this proxy: in a fleet, they may have asked
 * another.
 *
 * <p>{@link #bootstrapOrder} and {@link #problem} are thread-safe; all else belongs to the loop.
 */
final class Discovery {
  static final long PERIOD_SECONDS = 5;

  private static final Logger LOG = LoggerFactory.getLogger(Discovery.class);

  /** How many known brokers stand in for the bootstrap servers. */
  private static final int MAX_FALLBACKS = 8;

  /** A broker logs each request without a login, so these become rare: one in ten minutes. */
  private static final int MAX_PAUSE_ROUNDS = 120;

  /** Asks one broker, as {@link BrokerProbe#ask} does. */
  interface Probe {
    CompletableFuture<BrokerProbe.Answer> ask(HostPort broker, boolean forBrokers);
  }

  private final EventLoop loop;
  private final Probe probe;
  private final List<HostPort> bootstrapServers;
  private final BrokerDirectory directory;
  private final Set<HostPort> answering = ConcurrentHashMap.newKeySet();
  private final AtomicInteger turn = new AtomicInteger();
  private volatile @Nullable String problem = "The cluster has not answered yet";
  private boolean warned;
  private long round;
  private int failedRounds;
  private long nextRoundForBrokers;
  private int pauseRounds = 1;

  Discovery(
      EventLoop loop, Probe probe, List<HostPort> bootstrapServers, BrokerDirectory directory) {
    this.loop = loop;
    this.probe = probe;
    this.bootstrapServers = bootstrapServers;
    this.directory = directory;
  }

  /** Probes now and from then on. It completes normally when the first round has ended. */
  CompletableFuture<?> start() {
    return CompletableFuture.completedFuture(bootstrapServers)
        .thenComposeAsync(this::askAll, loop)
        .exceptionallyComposeAsync(
            failure ->
                askAll(fallbacks())
                    .exceptionallyCompose(later -> CompletableFuture.failedFuture(failure)),
            loop)
        .handleAsync(
            (answer, failure) -> {
              endRound(answer, failure);
              var unused = loop.schedule(this::startAgain, PERIOD_SECONDS, TimeUnit.SECONDS);
              return null;
            },
            loop);
  }

  private void startAgain() {
    var unused = start();
  }

  /** In how many rounds no broker has answered. */
  int failedRounds() {
    return failedRounds;
  }

  /** Why no broker answered the last round, or null if one did. */
  @Nullable String problem() {
    return problem;
  }

  /** Where to try for a client that bootstraps: those that answer, each in front in turn, first. */
  List<HostPort> bootstrapOrder() {
    List<HostPort> all = new ArrayList<>(bootstrapServers);
    all.addAll(fallbacks());
    List<HostPort> order = new ArrayList<>(all.stream().filter(answering::contains).toList());
    Collections.rotate(order, turn.getAndIncrement());
    all.removeAll(order);
    order.addAll(all);
    return order;
  }

  private List<HostPort> fallbacks() {
    return directory.known().values().stream()
        .map(KnownBroker::address)
        .filter(address -> !bootstrapServers.contains(address))
        .limit(MAX_FALLBACKS)
        .toList();
  }

  /** Completes with the first answer, and fails only when every probe has. */
  @SuppressWarnings("FutureReturnValueIgnored") // Every outcome ends in the result.
  private CompletableFuture<BrokerProbe.Answer> askAll(List<HostPort> brokers) {
    if (brokers.isEmpty()) {
      return CompletableFuture.failedFuture(new NoSuchElementException());
    }
    CompletableFuture<BrokerProbe.Answer> first = new CompletableFuture<>();
    List<Throwable> failures = new ArrayList<>();
    for (HostPort broker : brokers) {
      probe
          .ask(broker, round >= nextRoundForBrokers)
          .whenCompleteAsync(
              (answer, failure) -> {
                if (failure == null) {
                  noteAnswer(broker);
                  first.complete(answer);
                  return;
                }
                answering.remove(broker);
                failures.add(failure);
                if (failures.size() == brokers.size()) {
                  first.completeExceptionally(failures.get(0));
                }
              },
              loop);
    }
    return first;
  }

  private void noteAnswer(HostPort broker) {
    if (bootstrapServers.contains(broker)) {
      // The others are probed no more, so nothing would tell if they fell silent.
      answering.retainAll(bootstrapServers);
    }
    answering.add(broker);
  }

  private void endRound(BrokerProbe.@Nullable Answer answer, @Nullable Throwable failure) {
    round++;
    failedRounds += failure == null ? 0 : 1;
    problem =
        failure == null
            ? null
            : "The cluster does not answer: " + ThrowableMessages.innermost(failure);
    if (failure != null && !warned) {
      LOG.warn("{}", problem);
    } else if (failure == null && warned) {
      LOG.info("The cluster answers again");
    }
    warned = failure != null;
    if (answer == BrokerProbe.Answer.BROKERS) {
      pauseRounds = 1;
    } else if (answer == BrokerProbe.Answer.HUNG_UP) {
      // A broker that is stopping does the same, so this is never taken for certain.
      if (pauseRounds == 1) {
        LOG.info(
            "The cluster seems to want a login; without --discovery-config, its brokers are"
                + " learned from clients");
      }
      nextRoundForBrokers = round + pauseRounds - 1;
      pauseRounds = Math.min(MAX_PAUSE_ROUNDS, 2 * pauseRounds);
    }
  }
}
