package io.recordcache.proxy.internal.server;

import io.netty.channel.Channel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.ChannelGroupFuture;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.ClientConnection;
import io.recordcache.proxy.internal.connection.Dialer;
import io.recordcache.proxy.internal.connection.ServerContext;
import io.recordcache.proxy.internal.connection.ThrowableMessages;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.Slots;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.security.ssl.SslFactory;
import org.jspecify.annotations.Nullable;

/** Admits clients, connects each to its broker, and drains them at the end. Thread-safe. */
final class Clients {
  private static final AttributeKey<ClientConnection> CONNECTION =
      AttributeKey.valueOf(Clients.class, "connection");

  private final ChannelGroup open = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE);
  private final ServerContext shared;
  private final Dialer dialer;
  private final @Nullable SslFactory tls;
  private final @Nullable Function<HostPort, SSLEngine> brokerTls;
  private volatile boolean draining;

  Clients(
      ServerContext shared,
      Dialer dialer,
      @Nullable SslFactory tls,
      @Nullable Function<HostPort, SSLEngine> brokerTls) {
    this.brokerTls = brokerTls;
    this.shared = shared;
    this.dialer = dialer;
    this.tls = tls;
  }

  /** Connects a client to the first of these brokers that can be reached. */
  @SuppressWarnings("FutureReturnValueIgnored") // Every failure ends in a closed channel.
  void admit(Channel client, List<HostPort> brokers) {
    Slots slots = shared.limits().connections();
    if (!slots.tryTake(1)) {
      refuse(
          client,
          Incident.TOO_MANY_CONNECTIONS,
          slots.limit() + " are open already (--max-connections)");
      return;
    }
    open.add(client);
    client.closeFuture().addListener(closed -> slots.giveBack(1));
    dialer
        .dial(client.eventLoop(), brokers, brokerTls)
        .whenCompleteAsync(
            (dialed, failure) -> {
              if (failure != null) {
                refuse(client, Incident.BROKER_FAILED, ThrowableMessages.innermost(failure));
              } else if (draining || !client.isActive() || !dialed.channel().isActive()) {
                dialed.channel().close();
                client.close();
              } else {
                start(client, dialed);
              }
            },
            client.eventLoop());
  }

  private void start(Channel client, Dialer.Dialed dialed) {
    if (tls != null) {
      InetSocketAddress remote = (InetSocketAddress) client.remoteAddress();
      client
          .pipeline()
          .addLast(new SslHandler(tls.createSslEngine(remote.getHostString(), remote.getPort())));
    }
    ClientConnection connection = new ClientConnection(client, dialed, shared);
    client.attr(CONNECTION).set(connection);
    connection.start();
  }

  private void refuse(Channel client, Incident incident, String why) {
    String line = "Closed the connection of " + ClientConnection.describe(client) + ": " + why;
    shared.limits().incidents().report(incident, line);
    var unused = client.close();
  }

  /** Lets every client have the answers that it waits for, and closes those left at a deadline. */
  void drain(Duration limit) {
    draining = true;
    ChannelGroupFuture allClosed = open.newCloseFuture();
    for (Channel client : open) {
      client
          .eventLoop()
          .execute(
              () -> {
                ClientConnection connection = client.attr(CONNECTION).get();
                if (connection != null) {
                  connection.drain();
                }
              });
    }
    allClosed.awaitUninterruptibly(limit.toMillis());
    open.close().awaitUninterruptibly(1, TimeUnit.SECONDS);
  }
}
