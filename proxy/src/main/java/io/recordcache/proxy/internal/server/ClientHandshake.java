package io.recordcache.proxy.internal.server;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import io.recordcache.proxy.internal.connection.Dialer;
import io.recordcache.proxy.internal.tls.ClientTls;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLException;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/**
 * A client's TLS handshake. It comes before a broker is dialed, since it tells which broker the
 * client wants and who the client is. Confined to the channel's event loop.
 */
final class ClientHandshake {
  private static final int MAX_HELLO_BYTES = 64 << 10;

  /**
   * What a handshake has told.
   *
   * @param serverName the host that the client says it dialed, if it says
   * @param subject of its verified certificate, if it needs one
   */
  record Peer(@Nullable String serverName, @Nullable X500Principal subject) {}

  private final Channel client;
  private final ClientTls tls;
  private final CompletableFuture<Peer> done = new CompletableFuture<>();
  private final EarlyBytes earlyBytes = new EarlyBytes();

  ClientHandshake(Channel client, ClientTls tls) {
    this.client = client;
    this.tls = tls;
  }

  /** Fails with a {@link ClosedChannelException} if the client leaves, or never begins. */
  CompletableFuture<Peer> start() {
    client.pipeline().addLast(new Hello(), earlyBytes);
    var unused =
        client
            .closeFuture()
            .addListener(closed -> done.completeExceptionally(new ClosedChannelException()));
    client.read();
    return done;
  }

  /** Hands what came with the end of the handshake to the handlers that were added since. */
  void passOnEarlyBytes() {
    client.pipeline().remove(earlyBytes);
  }

  private void finish(SslHandler handler, @Nullable String serverName) {
    try {
      done.complete(new Peer(serverName, tls.verifiedSubject(handler.engine().getSession())));
    } catch (SSLException e) {
      done.completeExceptionally(e);
    }
  }

  /** Reads the name in the client's first message, and then gives way to TLS itself. */
  private final class Hello extends AbstractSniHandler<SslHandler> {
    Hello() {
      super(MAX_HELLO_BYTES, Dialer.HANDSHAKE_TIMEOUT_MS);
    }

    @Override
    protected Future<SslHandler> lookup(ChannelHandlerContext context, @Nullable String name) {
      return context.executor().newSucceededFuture(tls.newHandler(context.alloc()));
    }

    @Override
    protected void onLookupComplete(
        ChannelHandlerContext context, @Nullable String name, Future<SslHandler> lookup) {
      SslHandler handler = lookup.getNow();
      handler.setHandshakeTimeoutMillis(Dialer.HANDSHAKE_TIMEOUT_MS);
      var unused =
          handler
              .handshakeFuture()
              .addListener(
                  result -> {
                    if (result.isSuccess()) {
                      finish(handler, name);
                    } else {
                      done.completeExceptionally(result.cause());
                    }
                  });
      context.pipeline().replace(this, null, handler);
    }
  }

  /**
   * Owns the decrypted bytes until it is removed. They are those of one read at most, since nothing
   * asks the socket for more once the handshake is done and a message has been passed on.
   */
  private final class EarlyBytes extends ChannelInboundHandlerAdapter {
    private final List<Object> held = new ArrayList<>();

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      held.add(message);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
      done.completeExceptionally(failure);
      var unused = context.close();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
      held.forEach(client.isActive() ? context::fireChannelRead : ReferenceCountUtil::release);
      held.clear();
    }
  }
}
