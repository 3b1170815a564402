package io.recordcache.proxy.internal.connection;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.SslHandler;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.common.security.ssl.SslFactory;
import org.jspecify.annotations.Nullable;

/** Opens connections to brokers. Thread-safe. */
public final class Dialer {
  private static final int CONNECT_TIMEOUT_MS = 10_000;

  private final @Nullable SslFactory tls;
  private final Executor resolver;

  /**
   * One for plaintext, or for TLS.
   *
   * @param resolver where host names are looked up, which blocks
   */
  public Dialer(@Nullable SslFactory tls, Executor resolver) {
    this.tls = tls;
    this.resolver = resolver;
  }

  /** A channel that is connected and reads nothing yet, and the name that led to it. */
  public record Dialed(Channel channel, HostPort address) {}

  /** Reads of up to 64 KiB. Larger ones are cheaper, but each connection that waits holds one. */
  public static RecvByteBufAllocator receiveBuffers() {
    return new AdaptiveRecvByteBufAllocator(256, 2 << 10, 64 << 10).maxMessagesPerRead(16);
  }

  /** Tries each address of each candidate in turn. It completes on the loop if it succeeds. */
  public CompletableFuture<Dialed> dial(EventLoop loop, List<HostPort> candidates) {
    HostPort first = candidates.get(0);
    return CompletableFuture.supplyAsync(() -> resolve(first), resolver)
        .thenComposeAsync(addresses -> connect(loop, first, addresses), loop)
        .exceptionallyCompose(
            failure ->
                candidates.size() > 1
                    ? dial(loop, candidates.subList(1, candidates.size()))
                    : CompletableFuture.failedFuture(unreachable(first, failure)));
  }

  private static IncidentException unreachable(HostPort broker, Throwable failure) {
    return new IncidentException(
        Incident.BROKER_FAILED,
        "cannot reach " + broker + ": " + ThrowableMessages.innermost(failure));
  }

  private static List<InetAddress> resolve(HostPort broker) {
    try {
      return List.of(InetAddress.getAllByName(broker.host()));
    } catch (UnknownHostException e) {
      throw new UncheckedIOException(e);
    }
  }

  private CompletableFuture<Dialed> connect(
      EventLoop loop, HostPort broker, List<InetAddress> addresses) {
    CompletableFuture<Dialed> dialed = new CompletableFuture<>();
    ChannelFuture connecting =
        new Bootstrap()
            .group(loop)
            .channel(NioSocketChannel.class)
            .option(ChannelOption.AUTO_READ, false)
            .option(ChannelOption.SO_KEEPALIVE, true)
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MS)
            .option(ChannelOption.RECVBUF_ALLOCATOR, receiveBuffers())
            .handler(new ChannelInboundHandlerAdapter())
            .connect(new InetSocketAddress(addresses.get(0), broker.port()));
    var unused =
        connecting.addListener(
            result -> {
              if (result.isSuccess()) {
                dialed.complete(new Dialed(connecting.channel(), broker));
              } else {
                dialed.completeExceptionally(result.cause());
              }
            });
    return dialed
        .thenCompose(this::secure)
        .exceptionallyCompose(
            failure ->
                addresses.size() > 1
                    ? connect(loop, broker, addresses.subList(1, addresses.size()))
                    : CompletableFuture.failedFuture(failure));
  }

  private CompletableFuture<Dialed> secure(Dialed dialed) {
    if (tls == null) {
      return CompletableFuture.completedFuture(dialed);
    }
    CompletableFuture<Dialed> secured = new CompletableFuture<>();
    SslHandler handler =
        new SslHandler(tls.createSslEngine(dialed.address.host(), dialed.address.port()));
    ChannelHandler quiet =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
            // The handshake's future has it too.
          }
        };
    dialed.channel.pipeline().addLast(handler, quiet);
    var unused =
        handler
            .handshakeFuture()
            .addListener(
                result -> {
                  if (result.isSuccess()) {
                    dialed.channel.pipeline().remove(quiet);
                    secured.complete(dialed);
                  } else {
                    secured.completeExceptionally(result.cause());
                  }
                });
    return secured;
  }
}
