package io.recordcache.proxy.internal.server;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.recordcache.proxy.internal.connection.SocketOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** The ports that clients connect to. Thread-safe. */
final class Ports implements AutoCloseable {
  private static final int BACKLOG = 1024;

  private final EventLoopGroup loops;
  private final InetAddress host;
  private final ChannelGroup listening = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE);
  private final Set<Integer> numbers = ConcurrentHashMap.newKeySet();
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
  synchronized Channel open(int number, Consumer<Channel> accepted) throws IOException {
    if (closed) {
      throw new IOException("the proxy is stopping");
    }
    ServerSocketChannel socket = ServerSocketChannel.open();
    try {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      socket.bind(new InetSocketAddress(host, number), BACKLOG);
    } catch (IOException e) {
      socket.close();
      throw e;
    }
    io.netty.channel.ChannelFactory<ServerChannel> bound = () -> new NioServerSocketChannel(socket);
    Channel port =
        new ServerBootstrap()
            .group(loops)
            .channelFactory(bound)
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel client) {
                    SocketOptions.apply(client);
                    accepted.accept(client);
                  }
                })
            .register()
            .channel();
    listening.add(port);
    numbers.add(number);
    var unused = port.closeFuture().addListener(done -> numbers.remove(number));
    return port;
  }

  /** Whether a connection to this address would arrive at one of these ports. It may block. */
  boolean isOwn(InetSocketAddress address) {
    if (!numbers.contains(address.getPort())) {
      return false;
    }
    InetAddress target = address.getAddress();
    if (target.isAnyLocalAddress() || target.equals(host)) {
      return true;
    }
    try {
      return host.isAnyLocalAddress()
          && (target.isLoopbackAddress() || NetworkInterface.getByInetAddress(target) != null);
    } catch (SocketException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    var unused = listening.close();
  }
}
