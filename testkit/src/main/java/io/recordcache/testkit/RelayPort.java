package io.recordcache.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardSocketOptions;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One listening port of a relay, forwarding to one broker. Thread-safe. */
final class RelayPort {
  private final int brokerId;
  private final int port;
  private final int brokerPort;
  private final TrafficMeter meter = new TrafficMeter();
  private final Set<RelayConnection> connections = ConcurrentHashMap.newKeySet();
  private volatile long delayNanos;
  private volatile long bitsPerSecond;
  private volatile boolean parse = true;

  // Guarded by this, which stalled connections wait on.
  private final Set<RelayConnection> silenced = new HashSet<>();
  private boolean stallUp;
  private boolean stallDown;
  private long linkFreeAtNanos = System.nanoTime();
  private @Nullable ServerSocketChannel server;
  private @Nullable Thread acceptor;

  RelayPort(int brokerId, int port, int brokerPort) {
    this.brokerId = brokerId;
    this.port = port;
    this.brokerPort = brokerPort;
  }

  int brokerId() {
    return brokerId;
  }

  String address() {
    return Ports.hostAndPort(port);
  }

  String brokerAddress() {
    return Ports.hostAndPort(brokerPort);
  }

  TrafficMeter meter() {
    return meter;
  }

  int openConnections() {
    return connections.size();
  }

  /** Whether bytes in this direction must wait for {@link #arrivalNanos}. */
  boolean delays(boolean up) {
    return delayNanos > 0 || (!up && bitsPerSecond > 0);
  }

  /** Gives these bytes their turn on the link, and returns when the last of them arrives. */
  synchronized long arrivalNanos(boolean up, int bytes) {
    long now = System.nanoTime();
    long rate = bitsPerSecond;
    if (up || rate == 0) {
      return now + delayNanos;
    }
    linkFreeAtNanos = now + Math.max(0, linkFreeAtNanos - now) + bytes * 8_000_000_000L / rate;
    return linkFreeAtNanos + delayNanos;
  }

  void bandwidth(long limit) {
    bitsPerSecond = limit;
  }

  /** On a limited link, holds a connection back until the bytes that arrive then have left. */
  void awaitTurn(long arrivalNanos) throws InterruptedException {
    if (bitsPerSecond > 0) {
      TimeUnit.NANOSECONDS.sleep(arrivalNanos - delayNanos - System.nanoTime());
    }
  }

  void delay(long nanos) {
    delayNanos = nanos;
  }

  void parse(boolean enabled) {
    parse = enabled;
  }

  synchronized void stall(boolean up, boolean down) {
    stallUp = up;
    stallDown = down;
    notifyAll();
  }

  synchronized void silenceOpenConnections() {
    silenced.addAll(connections);
  }

  synchronized void awaitFlow(boolean up, RelayConnection connection)
      throws InterruptedException, ClosedChannelException {
    while (connection.isOpen() && (silenced.contains(connection) || (up ? stallUp : stallDown))) {
      wait();
    }
    if (!connection.isOpen()) {
      throw new ClosedChannelException();
    }
  }

  synchronized void closed(RelayConnection connection) {
    connections.remove(connection);
    silenced.remove(connection);
    notifyAll();
  }

  synchronized void listen() {
    if (server != null) {
      return;
    }
    try {
      ServerSocketChannel opened = ServerSocketChannel.open();
      opened.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      server = opened.bind(Ports.address(port), 1024);
      acceptor = startThread("accept", () -> accept(opened));
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot listen on " + address(), e);
    }
  }

  void refuseNew() {
    Thread ending;
    synchronized (this) {
      if (server != null) {
        RelayConnection.closeChannel(server);
        server = null;
      }
      ending = acceptor;
    }
    // The port is free, and no further connection can appear, only once the acceptor has ended.
    try {
      if (ending != null) {
        ending.join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  void dropConnections() {
    connections.forEach(RelayConnection::close);
  }

  Thread startThread(String role, Runnable task) {
    Thread thread = new Thread(task, "testkit-relay-" + port + "-" + role);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private void accept(ServerSocketChannel listener) {
    while (listener.isOpen()) {
      SocketChannel client = null;
      try {
        client = listener.accept();
        meter.connection();
        SocketChannel broker = SocketChannel.open(Ports.address(brokerPort));
        RelayConnection connection =
            new RelayConnection(this, client, broker, parse ? new ProtocolTap(meter) : null);
        connections.add(connection);
        connection.start();
      } catch (IOException e) {
        // Either the listener was closed, or the broker is down and its client is hung up on.
        if (client != null) {
          RelayConnection.closeChannel(client);
        }
      }
    }
  }
}
