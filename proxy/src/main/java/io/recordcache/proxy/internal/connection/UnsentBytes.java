package io.recordcache.proxy.internal.connection;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.nio.AbstractNioChannel;

/** Watches the bytes that a channel has been given and its socket has not taken yet. */
final class UnsentBytes {
  private UnsentBytes() {}

  /** A slow peer needs many seconds for one write, and only this buffer shows how far it is. */
  static long of(Channel channel) {
    ChannelOutboundBuffer unsent = channel.unsafe().outboundBuffer();
    return unsent == null ? 0 : unsent.totalPendingWriteBytes() - unsent.currentProgress();
  }

  /** Offers them to the socket, which Linux calls writable only when a third of it is free. */
  static void retry(Channel channel) {
    if (channel.unsafe() instanceof AbstractNioChannel.NioUnsafe socket) {
      socket.forceFlush();
    }
  }
}
