package io.recordcache.proxy.internal.connection;

import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import jdk.net.ExtendedSocketOptions;

/** The options of every socket, towards clients and brokers alike. */
public final class SocketOptions {
  private SocketOptions() {}

  /** Sets them. The channel then reads nothing until it is told to. */
  public static void apply(Channel channel) {
    ChannelConfig config = channel.config().setAutoRead(false);
    // Reads of up to 64 KiB. Larger ones are cheaper, but each connection that waits holds one.
    config.setRecvByteBufAllocator(
        new AdaptiveRecvByteBufAllocator(256, 2 << 10, 64 << 10).maxMessagesPerRead(16));
    // A peer whose machine has gone is noticed within 90 s, where Linux would take two hours.
    config.setOption(ChannelOption.SO_KEEPALIVE, true);
    config.setOption(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE), 60);
    config.setOption(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPINTERVAL), 10);
    config.setOption(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPCOUNT), 3);
  }
}
