package io.recordcache.proxy.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class LoopHeartbeatsTest {
  @Test
  void aLoopThatRunsNoTasksIsAProblemUntilItDoesAgain() throws InterruptedException {
    EventLoopGroup loops = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
    CompletableFuture<Void> release = new CompletableFuture<>();
    try {
      AtomicLong nanos = new AtomicLong();
      loops.execute(release::join);
      LoopHeartbeats heartbeats = new LoopHeartbeats(loops, nanos::get);
      assertThat(heartbeats.problem()).isNull();
      nanos.set(TimeUnit.SECONDS.toNanos(LoopHeartbeats.LIMIT_SECONDS));
      assertThat(heartbeats.problem()).contains("hung for 30 s");
      release.complete(null);
      await().until(() -> heartbeats.problem() == null);
    } finally {
      release.complete(null);
      loops.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    }
  }
}
