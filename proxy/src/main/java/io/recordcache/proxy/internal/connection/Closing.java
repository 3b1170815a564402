package io.recordcache.proxy.internal.connection;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** The two ways to close a channel. */
final class Closing {
  /** How long a peer gets to take the last bytes. */
  static final long LINGER_SECONDS = 5;

  private Closing() {}

  /** Frees what is queued. The goodbye of TLS would wait behind that for seconds. */
  static void atOnce(Channel channel) {
    ChannelHandlerContext tls = channel.pipeline().context(SslHandler.class);
    var unused = tls == null ? channel.close() : tls.close();
  }

  /**
   * Sends what is queued, then an end of stream, and closes when the peer does. Closing at once
   * would reset the connection if anything were unread, and a reset discards what the peer has not
   * read yet: the answer to a failed login, say, or a Produce with {@code acks=0}.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The timer closes the channel whatever fails.
  static void afterFlush(Channel channel) {
    if (!channel.isActive()) {
      channel.close();
      return;
    }
    Future<?> timer =
        channel.eventLoop().schedule(() -> channel.close(), LINGER_SECONDS, TimeUnit.SECONDS);
    channel.closeFuture().addListener(closed -> timer.cancel(false));
    channel
        .writeAndFlush(Unpooled.EMPTY_BUFFER)
        .addListener(
            written -> {
              // TLS has an end of stream of its own, which its handler sends at a close.
              if (written.isSuccess()
                  && channel instanceof DuplexChannel duplex
                  && channel.pipeline().get(SslHandler.class) == null) {
                duplex.shutdownOutput();
              } else {
                channel.close();
              }
            });
  }
}
