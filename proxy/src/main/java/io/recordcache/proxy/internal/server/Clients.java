package io.recordcache.proxy.internal.server;

import io.netty.channel.Channel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.ChannelGroupFuture;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.recordcache.proxy.internal.brokers.AddressPlan;
import io.recordcache.proxy.internal.brokers.BrokerDirectory;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.ClientConnection;
import io.recordcache.proxy.internal.connection.Dialer;
import io.recordcache.proxy.internal.connection.ServerContext;
import io.recordcache.proxy.internal.connection.ThrowableMessages;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.tls.BrokerTls;
import io.recordcache.proxy.internal.tls.ClientTls;
import io.recordcache.proxy.internal.tls.Identity;
import io.recordcache.proxy.internal.tls.IdentityDirectory;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/**
 * Admits clients, connects each to its broker as itself, and drains them at the end. Thread-safe.
 */
final class Clients {
  private static final AttributeKey<ClientConnection> CONNECTION =
      AttributeKey.valueOf(Clients.class, "connection");
  private static final AttributeKey<Identity> IDENTITY =
      AttributeKey.valueOf(Clients.class, "identity");

  /** The broker that a client asked for before the cluster had named it. */
  private static final AttributeKey<Integer> UNKNOWN_BROKER =
      AttributeKey.valueOf(Clients.class, "unknownBroker");

  private final ChannelGroup open = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE);
  private final ProxySettings settings;
  private final ServerContext shared;
  private final Dialer dialer;
  private final BrokerDirectory directory;
  private final Supplier<List<HostPort>> bootstrapOrder;
  private volatile boolean draining;

  Clients(
      ProxySettings settings,
      ServerContext shared,
      Dialer dialer,
      BrokerDirectory directory,
      Supplier<List<HostPort>> bootstrapOrder) {
    this.settings = settings;
    this.shared = shared;
    this.dialer = dialer;
    this.directory = directory;
    this.bootstrapOrder = bootstrapOrder;
  }

  /**
   * Takes a client that has just connected.
   *
   * @param brokerId whose port it came to, or null for the bootstrap port
   */
  @SuppressWarnings("FutureReturnValueIgnored") // Every failure ends in a closed channel.
  void admit(Channel client, @Nullable Integer brokerId) {
    Semaphore free = shared.limits().freeConnections();
    if (!free.tryAcquire()) {
      refuse(
          client,
          Incident.TOO_MANY_CONNECTIONS,
          settings.maxConnections() + " are open already (--max-connections)");
      return;
    }
    open.add(client);
    client.closeFuture().addListener(closed -> free.release());
    ClientTls tls = settings.clientTls();
    if (tls == null) {
      connect(client, brokerId, null, () -> {});
      return;
    }
    ClientHandshake handshake = new ClientHandshake(client, tls);
    handshake
        .start()
        .whenComplete(
            (peer, failure) -> {
              if (failure != null) {
                handshakeFailed(client, failure);
                return;
              }
              AddressPlan plan = settings.addresses();
              String name = peer.serverName();
              Integer wanted = plan.sni() && name != null ? plan.brokerNamed(name) : brokerId;
              connect(client, wanted, peer.subject(), handshake::passOnEarlyBytes);
            });
  }

  private void handshakeFailed(Channel client, Throwable failure) {
    if (failure instanceof IOException && !(failure instanceof SSLException)) {
      var unused = client.close(); // A load balancer's check connects and leaves.
    } else {
      refuse(client, Incident.BAD_INPUT, "TLS failed: " + ThrowableMessages.innermost(failure));
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Every failure ends in a closed channel.
  private void connect(
      Channel client,
      @Nullable Integer brokerId,
      @Nullable X500Principal subject,
      Runnable started) {
    IdentityDirectory identities = settings.identities();
    Identity identity = identities == null || subject == null ? null : identities.find(subject);
    if (identities != null && identity == null) {
      String name = subject == null ? "" : subject.getName();
      refuse(client, Incident.NO_IDENTITY, "--identities has no pair for the subject " + name);
      return;
    }
    client.attr(IDENTITY).set(identity);
    BrokerTls tls = settings.brokerTls();
    dialer
        .dial(
            client.eventLoop(),
            brokers(client, brokerId),
            tls == null ? null : tls.engines(identity))
        .whenCompleteAsync(
            (dialed, failure) -> {
              if (failure != null) {
                refuse(client, Incident.BROKER_FAILED, ThrowableMessages.innermost(failure));
              } else if (draining || !client.isActive() || !dialed.channel().isActive()) {
                dialed.channel().close();
                client.close();
              } else {
                ClientConnection connection = new ClientConnection(client, dialed, shared);
                client.attr(CONNECTION).set(connection);
                connection.start();
                started.run();
              }
            },
            client.eventLoop());
  }

  /** Only the cluster says where a broker is. A client that asks for another one bootstraps. */
  private List<HostPort> brokers(Channel client, @Nullable Integer brokerId) {
    // Set before the lookup, so that a broker that is learned in between is not missed.
    client.attr(UNKNOWN_BROKER).set(brokerId);
    HostPort address = brokerId == null ? null : directory.address(brokerId);
    if (address == null) {
      return bootstrapOrder.get();
    }
    client.attr(UNKNOWN_BROKER).set(null);
    return List.of(address);
  }

  private void refuse(Channel client, Incident incident, String why) {
    String line = "Closed the connection of " + ClientConnection.describe(client) + ": " + why;
    shared.limits().incidents().report(incident, line);
    var unused = client.close();
  }

  /** Has clients reconnect that take their connection for one to this broker, which it is not. */
  void brokerLearned(int brokerId) {
    for (Channel client : open) {
      if (Objects.equals(client.attr(UNKNOWN_BROKER).get(), brokerId)) {
        end(client, ClientConnection::drain);
      }
    }
  }

  /** Closes the connections whose identities have left the directory. */
  void closeRemovedIdentities() {
    IdentityDirectory identities = settings.identities();
    for (Channel client : open) {
      Identity identity = client.attr(IDENTITY).get();
      if (identities != null && identity != null && !identities.stillHolds(identity)) {
        String why = "the pair for the subject " + identity.name() + " has left --identities";
        end(
            client,
            connection -> connection.failed(new IncidentException(Incident.NO_IDENTITY, why)));
      }
    }
  }

  /** Ends a connection on its loop. One that has not reached its broker yet is just closed. */
  private static void end(Channel client, Consumer<ClientConnection> how) {
    client
        .eventLoop()
        .execute(
            () -> {
              ClientConnection connection = client.attr(CONNECTION).get();
              if (connection != null) {
                how.accept(connection);
              } else {
                var unused = client.close();
              }
            });
  }

  /** Lets every client have the answers that it waits for, and closes those left at a deadline. */
  void drain(Duration limit) {
    draining = true;
    ChannelGroupFuture allClosed = open.newCloseFuture();
    open.forEach(client -> end(client, ClientConnection::drain));
    allClosed.awaitUninterruptibly(limit.toMillis());
    open.close().awaitUninterruptibly(1, TimeUnit.SECONDS);
  }
}
