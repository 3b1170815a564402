package io.recordcache.proxy.internal.server;

import io.netty.channel.EventLoop;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.BrokerConnection;
import io.recordcache.proxy.internal.connection.Dialer;
import io.recordcache.proxy.internal.connection.ServerContext;
import io.recordcache.proxy.internal.connection.ThrowableMessages;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the cluster for its brokers, so that their ports are open before any client has asked this
 * proxy: in a fleet, clients may have asked another. It has no login, so a cluster that wants one
 * is asked only once, and its brokers are learned from what clients are told.
 */
final class Discovery {
  private static final Logger LOG = LoggerFactory.getLogger(Discovery.class);
  private static final long TIMEOUT_SECONDS = 10;
  private static final long PERIOD_SECONDS = 10;

  private final EventLoop loop;
  private final Dialer dialer;
  private final Supplier<List<HostPort>> bootstrapServers;
  private final ServerContext shared;
  private boolean failing;

  Discovery(
      EventLoop loop,
      Dialer dialer,
      Supplier<List<HostPort>> bootstrapServers,
      ServerContext shared) {
    this.loop = loop;
    this.dialer = dialer;
    this.bootstrapServers = bootstrapServers;
    this.shared = shared;
  }

  /** Asks now and from then on. It completes normally when the first try has ended. */
  CompletableFuture<?> start() {
    return dialer
        .dial(loop, bootstrapServers.get())
        .thenComposeAsync(this::ask, loop)
        .handleAsync(
            (answered, failure) -> {
              if (failure != null && !failing) {
                LOG.warn("The cluster does not answer: {}", ThrowableMessages.innermost(failure));
              }
              failing = failure != null;
              if (failing || answered) {
                var unused = loop.schedule(this::askAgain, PERIOD_SECONDS, TimeUnit.SECONDS);
              } else {
                LOG.info("The cluster wants a login; its brokers are learned from clients");
              }
              return null;
            },
            loop);
  }

  private void askAgain() {
    var unused = start();
  }

  /** Completes with false if the cluster wants a login. */
  private CompletableFuture<Boolean> ask(Dialer.Dialed dialed) {
    CompletableFuture<ClientResponse> response = new CompletableFuture<>();
    BrokerConnection broker =
        new BrokerConnection(
            dialed,
            shared.limits().largeResponses().open(() -> {}),
            new BrokerConnection.Owner() {
              @Override
              public void brokerGone(@Nullable Throwable failure) {
                if (failure != null) {
                  response.completeExceptionally(failure);
                }
              }
            });
    broker.start();
    return broker
        .send(new MetadataRequest.Builder(List.of(), true))
        .applyToEither(response, Function.identity())
        .orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS)
        .handleAsync(
            (metadata, failure) -> {
              // Such a broker tells its versions to anyone, and hangs up at any other request.
              boolean hungUp = broker.knowsVersions() && !dialed.channel().isActive();
              broker.close();
              if (failure == null) {
                shared.clusterIsOpen().set(true);
                shared.rewriter().rewrite(metadata.responseBody().data());
                return true;
              }
              if (hungUp && !shared.clusterIsOpen().get()) {
                return false;
              }
              throw new CompletionException(failure);
            },
            loop);
  }
}
