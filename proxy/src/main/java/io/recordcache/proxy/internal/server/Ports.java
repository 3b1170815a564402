package io.recordcache.proxy.internal.server;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.recordcache.proxy.internal.connection.Dialer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.util.function.Consumer;

/** The ports that clients connect to. Thread-safe. */
final class Ports implements AutoCloseable {
  private static final int BACKLOG = 1024;

  private final EventLoopGroup loops;
  private final InetAddress host;
  private final ChannelGroup listening = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE);
  private boolean closed;

  Ports(EventLoopGroup loops, InetAddress host) {
    this.loops = loops;
    this.host = host;
  }

  /**
   * Listens, and gives each client's channel to {@code accepted} on its event loop, before anything
   * is read. The port is bound here and not by Netty, so that an event loop can call this and learn
   * the outcome without waiting for another.
   */
  synchronized void open(int port, Consumer<Channel> accepted) throws IOException {
    if (closed) {
      throw new IOException("the proxy is stopping");
    }
    ServerSocketChannel socket = ServerSocketChannel.open();
    try {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      socket.bind(new InetSocketAddress(host, port), BACKLOG);
    } catch (IOException e) {
      socket.close();
      throw e;
    }
    io.netty.channel.ChannelFactory<ServerChannel> bound = () -> new NioServerSocketChannel(socket);
    listening.add(
        new ServerBootstrap()
            .group(loops)
            .channelFactory(bound)
            .childOption(ChannelOption.AUTO_READ, false)
            .childOption(ChannelOption.SO_KEEPALIVE, true)
            .childOption(ChannelOption.RECVBUF_ALLOCATOR, Dialer.receiveBuffers())
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel client) {
                    accepted.accept(client);
                  }
                })
            .register()
            .channel());
  }

  @Override
  public synchronized void close() {
    closed = true;
    var unused = listening.close();
  }
}
