package io.recordcache.proxy.internal.server;

import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.BrokerConnection;
import io.recordcache.proxy.internal.connection.Dialer;
import io.recordcache.proxy.internal.connection.ServerContext;
import io.recordcache.proxy.internal.connection.ThrowableMessages;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.requests.MetadataRequest;
import org.jspecify.annotations.Nullable;

/** Opens a connection of the proxy's own to a broker, to see that it answers. It has no login. */
final class BrokerProbe {
  private static final long TIMEOUT_SECONDS = 10;

  /** What a broker has answered. */
  enum Answer {
    /** Its versions, which it tells to anyone. */
    VERSIONS,
    /** Its versions, and then the cluster's brokers. */
    BROKERS,
    /** Its versions, but it hung up when asked for the brokers, as one does that wants a login. */
    HUNG_UP
  }

  private final EventLoop loop;
  private final Dialer dialer;
  private final ServerContext shared;

  BrokerProbe(EventLoop loop, Dialer dialer, ServerContext shared) {
    this.loop = loop;
    this.dialer = dialer;
    this.shared = shared;
  }

  /** Fails with an exception whose message names the broker and the cause. */
  CompletableFuture<Answer> ask(
      HostPort address, @Nullable Function<HostPort, SSLEngine> tls, boolean forBrokers) {
    CompletableFuture<Answer> answer = new CompletableFuture<>();
    var unused =
        dialer
            .dial(loop, List.of(address), tls)
            .thenAcceptAsync(dialed -> ask(dialed, forBrokers, answer), loop)
            .exceptionally(
                failure -> {
                  answer.completeExceptionally(failure);
                  return null;
                });
    String silent = "it sent nothing for %d s; does -b name a Kafka listener?";
    Future<?> timeout =
        loop.schedule(
            () -> fail(answer, address, silent.formatted(TIMEOUT_SECONDS)),
            TIMEOUT_SECONDS,
            TimeUnit.SECONDS);
    return answer.whenComplete((done, failure) -> timeout.cancel(false));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Every failure ends in the answer.
  private void ask(Dialer.Dialed dialed, boolean forBrokers, CompletableFuture<Answer> answer) {
    var owner =
        new BrokerConnection.Owner() {
          @Nullable Throwable failure;

          @Override
          public void brokerGone(@Nullable Throwable cause) {
            failure = failure == null ? cause : failure;
          }
        };
    Permit permit = shared.limits().largeResponses().open(() -> {});
    BrokerConnection broker = new BrokerConnection(dialed, permit, owner);
    answer.whenCompleteAsync(
        (done, failure) -> {
          broker.close();
          permit.close();
        },
        loop);
    broker.start();
    broker
        .versions()
        .thenCompose(
            versions ->
                forBrokers
                    ? learnBrokers(broker)
                    : CompletableFuture.completedFuture(Answer.VERSIONS))
        .whenComplete(
            (done, failure) -> {
              if (failure == null) {
                answer.complete(done);
              } else if (broker.knowsVersions()) {
                answer.complete(Answer.HUNG_UP);
              } else {
                fail(answer, dialed.address(), explain(owner.failure));
              }
            });
  }

  private CompletableFuture<Answer> learnBrokers(BrokerConnection broker) {
    return broker
        .send(new MetadataRequest.Builder(List.of(), true))
        .thenApply(
            metadata -> {
              shared.clusterIsOpen().set(true);
              shared.rewriter().rewrite(metadata.responseBody().data());
              return Answer.BROKERS;
            });
  }

  private static String explain(@Nullable Throwable failure) {
    return failure != null
        ? ThrowableMessages.innermost(failure)
        : "it hung up instead of answering; check security.protocol, and the port in -b";
  }

  private static void fail(CompletableFuture<?> answer, HostPort address, String why) {
    answer.completeExceptionally(
        new IncidentException(Incident.BROKER_FAILED, "cannot reach " + address + ": " + why));
  }
}
