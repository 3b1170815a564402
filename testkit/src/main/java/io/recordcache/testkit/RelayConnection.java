package io.recordcache.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.Channel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A client's connection joined to a broker's.
 *
 * <p>Each direction has a thread that reads. Without delay it also writes. With delay it stamps
 * what it read and queues it for a second thread, so reading never waits for the delay and any
 * amount can be in flight, as on a long link. It waits only for its turn at a limited bandwidth.
 */
final class RelayConnection {
  private static final int BUFFER_BYTES = 256 * 1024;

  private final RelayPort port;
  private final SocketChannel client;
  private final SocketChannel broker;
  private final @Nullable ProtocolTap tap;

  RelayConnection(
      RelayPort port, SocketChannel client, SocketChannel broker, @Nullable ProtocolTap tap) {
    this.port = port;
    this.client = client;
    this.broker = broker;
    this.tap = tap;
  }

  void start() {
    port.startThread("up", new Direction(true, client, broker)::read);
    port.startThread("down", new Direction(false, broker, client)::read);
  }

  boolean isOpen() {
    return client.isOpen();
  }

  void close() {
    closeChannel(client);
    closeChannel(broker);
    port.closed(this);
  }

  static void closeChannel(Channel channel) {
    try {
      channel.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Bytes to pass on at a given time. No bytes stand for the end of the stream. */
  private record Chunk(ByteBuffer bytes, long dueNanos) {}

  private final class Direction {
    private final boolean up;
    private final SocketChannel from;
    private final SocketChannel to;
    private final BlockingQueue<Chunk> queue = new LinkedBlockingQueue<>();

    /** Chunks queued or being written. Nothing may overtake them when the delay is lifted. */
    private final AtomicInteger inFlight = new AtomicInteger();

    private boolean writerStarted;

    Direction(boolean up, SocketChannel from, SocketChannel to) {
      this.up = up;
      this.from = from;
      this.to = to;
    }

    void read() {
      ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);
      long lastArrivalNanos = System.nanoTime();
      try {
        to.setOption(StandardSocketOptions.TCP_NODELAY, true);
        while (from.read(buffer.clear()) >= 0) {
          buffer.flip();
          if (!port.delays(up) && inFlight.get() == 0) {
            deliver(buffer);
          } else {
            // One chunk stays queued meanwhile, so that the link is never idle.
            long previous = lastArrivalNanos;
            lastArrivalNanos = enqueue(ByteBuffer.allocate(buffer.remaining()).put(buffer).flip());
            port.awaitTurn(previous);
          }
        }
      } catch (IOException | InterruptedException e) {
        close();
      } finally {
        if (writerStarted) {
          enqueue(ByteBuffer.allocate(0));
        } else {
          close();
        }
      }
    }

    /** Returns when the bytes arrive. */
    private long enqueue(ByteBuffer bytes) {
      inFlight.incrementAndGet();
      long arrivalNanos = port.arrivalNanos(up, bytes.remaining());
      queue.add(new Chunk(bytes, arrivalNanos));
      if (!writerStarted) {
        writerStarted = true;
        port.startThread(up ? "up-delay" : "down-delay", this::writeWhenDue);
      }
      return arrivalNanos;
    }

    private void writeWhenDue() {
      try {
        for (Chunk chunk = queue.take(); chunk.bytes().hasRemaining(); chunk = queue.take()) {
          while (chunk.dueNanos() - System.nanoTime() > 0) {
            LockSupport.parkNanos(chunk.dueNanos() - System.nanoTime());
          }
          deliver(chunk.bytes());
          inFlight.decrementAndGet();
        }
      } catch (IOException | InterruptedException e) {
        // One side has gone, and closing tells the other.
      } finally {
        close();
      }
    }

    private void deliver(ByteBuffer bytes) throws IOException, InterruptedException {
      port.awaitFlow(up, RelayConnection.this);
      port.meter().bytes(up, bytes.remaining());
      if (tap != null) {
        tap.observe(up, bytes.duplicate());
      }
      while (bytes.hasRemaining()) {
        to.write(bytes);
      }
    }
  }
}
