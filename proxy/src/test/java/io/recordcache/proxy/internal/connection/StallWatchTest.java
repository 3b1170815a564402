package io.recordcache.proxy.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.embedded.EmbeddedChannel;
import io.recordcache.proxy.internal.frame.FrameReader;
import org.junit.jupiter.api.Test;

class StallWatchTest {
  /** A socket that takes only the bytes that the test lets through. */
  private static final class SlowChannel extends EmbeddedChannel {
    @Override
    protected void doWrite(ChannelOutboundBuffer unsent) {}

    void take(int bytes) {
      unsafe().outboundBuffer().removeBytes(bytes);
    }
  }

  @Test
  void aClientThatReadsOneLargeWriteSlowlyHasNotStalledUntilItStops() {
    SlowChannel client = new SlowChannel();
    StallWatch watch = new StallWatch(client);
    FrameReader idleReader = new FrameReader(client, null);
    client.pipeline().addLast(watch);
    var unused = client.writeAndFlush(Unpooled.wrappedBuffer(new byte[1 << 20]));

    for (int check = 0; check < 100; check++) {
      client.take(1000);
      assertThat(watch.check(idleReader, true)).isNull();
    }

    assertThat(watch.check(idleReader, true)).isNull();
    assertThat(watch.check(idleReader, true)).hasMessageContaining("it read nothing for 10 s");
    client.finishAndReleaseAll();
  }
}
