package io.recordcache.proxy.internal.connection;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslHandler;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Predicate;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/** Opens connections to brokers. Thread-safe. */
public final class Dialer {
  private static final int CONNECT_TIMEOUT_MS = 10_000;

  /** Long enough for a thousand connections that shake hands at once on a small machine. */
  public static final long HANDSHAKE_TIMEOUT_MS = 30_000;

  private final Executor resolver;
  private final Predicate<InetSocketAddress> isOwnPort;

  /**
   * One for a server.
   *
   * @param resolver where host names are looked up, which blocks
   * @param isOwnPort whether the server itself listens at an address
   */
  public Dialer(Executor resolver, Predicate<InetSocketAddress> isOwnPort) {
    this.resolver = resolver;
    this.isOwnPort = isOwnPort;
  }

  /** A channel that is connected and reads nothing yet, and the name that led to it. */
  public record Dialed(Channel channel, HostPort address) {}

  /**
   * Tries each address of each candidate in turn. If all fail, it fails as the first did.
   *
   * @param tls makes the engine for a broker, off the loop; null for plaintext
   */
  public CompletableFuture<Dialed> dial(
      EventLoop loop, List<HostPort> candidates, @Nullable Function<HostPort, SSLEngine> tls) {
    HostPort first = candidates.get(0);
    return CompletableFuture.supplyAsync(() -> resolve(first), resolver)
        .thenCompose(addresses -> connect(loop, first, addresses, tls))
        .exceptionallyCompose(
            failure -> {
              CompletableFuture<Dialed> failed =
                  CompletableFuture.failedFuture(unreachable(first, failure));
              return candidates.size() == 1
                  ? failed
                  : dial(loop, candidates.subList(1, candidates.size()), tls)
                      .exceptionallyCompose(later -> failed);
            });
  }

  private static IncidentException unreachable(HostPort broker, Throwable failure) {
    return new IncidentException(
        Incident.BROKER_FAILED,
        "cannot reach " + broker + ": " + ThrowableMessages.innermost(failure));
  }

  private List<InetAddress> resolve(HostPort broker) {
    List<InetAddress> addresses;
    try {
      addresses = List.of(InetAddress.getAllByName(broker.host()));
    } catch (UnknownHostException e) {
      throw new UncheckedIOException(e);
    }
    if (addresses.stream()
        .anyMatch(address -> isOwnPort.test(new InetSocketAddress(address, broker.port())))) {
      throw new IncidentException(
          Incident.BROKER_FAILED,
          "that is the proxy's own port; the broker's advertised.listeners must name the broker,"
              + " since the proxy puts its own addresses in their place");
    }
    return addresses;
  }

  private CompletableFuture<Dialed> connect(
      EventLoop loop,
      HostPort broker,
      List<InetAddress> addresses,
      @Nullable Function<HostPort, SSLEngine> tls) {
    InetSocketAddress address = new InetSocketAddress(addresses.get(0), broker.port());
    CompletableFuture<Channel> ready =
        tls == null
            ? openSocket(loop, address)
            : CompletableFuture.supplyAsync(() -> tls.apply(broker), resolver)
                .thenCompose(
                    engine ->
                        openSocket(loop, address)
                            .thenComposeAsync(channel -> secure(channel, engine), loop));
    return ready
        .thenApply(channel -> new Dialed(channel, broker))
        .exceptionallyCompose(
            failure ->
                addresses.size() > 1
                    ? connect(loop, broker, addresses.subList(1, addresses.size()), tls)
                    : CompletableFuture.failedFuture(failure));
  }

  private static CompletableFuture<Channel> openSocket(EventLoop loop, InetSocketAddress address) {
    CompletableFuture<Channel> connected = new CompletableFuture<>();
    ChannelFuture connecting =
        new Bootstrap()
            .group(loop)
            .channel(NioSocketChannel.class)
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MS)
            .handler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    SocketOptions.apply(channel);
                  }
                })
            .connect(address);
    var unused =
        connecting.addListener(
            result -> {
              if (result.isSuccess()) {
                connected.complete(connecting.channel());
              } else {
                connected.completeExceptionally(result.cause());
              }
            });
    return connected;
  }

  private static CompletableFuture<Channel> secure(Channel channel, SSLEngine engine) {
    CompletableFuture<Channel> secured = new CompletableFuture<>();
    SslHandler handler = new SslHandler(engine);
    handler.setHandshakeTimeoutMillis(HANDSHAKE_TIMEOUT_MS);
    ChannelHandler quiet =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            // The handshake's future has it too.
          }
        };
    channel.pipeline().addLast(handler, quiet);
    var unused =
        handler
            .handshakeFuture()
            .addListener(
                result -> {
                  if (result.isSuccess()) {
                    channel.pipeline().remove(quiet);
                    secured.complete(channel);
                  } else {
                    secured.completeExceptionally(explain(result.cause()));
                  }
                });
    return secured;
  }

  /** A plaintext listener takes the handshake for a huge request, and hangs up. */
  private static Throwable explain(Throwable handshakeFailure) {
    String how;
    if (handshakeFailure instanceof NotSslRecordException) {
      how = "it does not speak TLS";
    } else if (handshakeFailure instanceof ClosedChannelException) {
      how = "it hung up during the TLS handshake";
    } else {
      return handshakeFailure;
    }
    return new IncidentException(
        Incident.BROKER_FAILED,
        how + "; security.protocol=ssl needs -b to name a Kafka listener with TLS");
  }
}
