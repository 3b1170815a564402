package io.recordcache.benchmarks.proxy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;

/**
 * The CPU time for a GB of only writing direct memory to a loopback socket, and of only reading it
 * there. No proxy that sees the bytes can do with less.
 */
record BareSockets(double writeNanos, double readNanos) {
  private static final int CHUNK_BYTES = 1 << 20;
  private static final int CHUNKS = 500;

  private interface Transfer {
    int move(ByteBuffer chunk) throws IOException;
  }

  static BareSockets measure() throws IOException {
    try (ServerSocketChannel server =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        SocketChannel from = SocketChannel.open(server.getLocalAddress());
        SocketChannel to = server.accept()) {
      CompletableFuture<Double> reading = CompletableFuture.supplyAsync(() -> cpuNanos(to::read));
      return new BareSockets(cpuNanos(from::write), reading.join());
    }
  }

  private static double cpuNanos(Transfer transfer) {
    ByteBuffer chunk = ByteBuffer.allocateDirect(CHUNK_BYTES);
    long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    try {
      for (int i = 0; i < CHUNKS; i++) {
        for (chunk.clear(); chunk.hasRemaining(); ) {
          if (transfer.move(chunk) < 0) {
            throw new IOException("The socket closed early");
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    long nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before;
    return (double) nanos * 1e9 / CHUNKS / CHUNK_BYTES;
  }
}
