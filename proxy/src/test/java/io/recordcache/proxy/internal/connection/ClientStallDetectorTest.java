package io.recordcache.proxy.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.recordcache.proxy.internal.frame.FrameReader;
import io.recordcache.proxy.internal.limits.IncidentException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** On a real socket, since the kernel's buffer hides a slow client's progress. */
class ClientStallDetectorTest {
  private static final int READ_BYTES = 128 << 10;

  @Test
  void aClientThatReadsOneLargeWriteSlowlyHasNotStalledUntilItStops() throws Exception {
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    try (ServerSocketChannel server = ServerSocketChannel.open();
        Socket slow = new Socket()) {
      server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      slow.setReceiveBufferSize(READ_BYTES / 8);
      slow.connect(server.getLocalAddress());
      Channel client = new NioSocketChannel(server.accept());
      ClientStallDetector watch = new ClientStallDetector(client);
      FrameReader idle = new FrameReader(client, null);
      Callable<IncidentException> check =
          () -> loop.submit(() -> watch.check(idle, true, false)).get();
      client.pipeline().addLast(watch);
      loop.register(client).sync();
      var unused = client.writeAndFlush(Unpooled.directBuffer(32 << 20).writeZero(32 << 20));

      for (int n = 0; n < 40; n++) {
        slow.getInputStream().skipNBytes(READ_BYTES);
        assertThat(check.call()).isNull();
      }

      assertThat(await().until(check, Objects::nonNull)).hasMessageContaining("it read nothing");
    } finally {
      loop.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    }
  }
}
