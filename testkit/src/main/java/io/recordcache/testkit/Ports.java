package io.recordcache.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/**
 * Loopback ports that stay free while a broker restarts or a relay refuses connections.
 *
 * <p>They lie below the ephemeral range, so no outgoing connection takes one, and each is reserved
 * against other test JVMs, until this one ends, by locking one byte of a common file.
 */
final class Ports {
  static final String HOST = "127.0.0.1";

  private static final int FIRST = 12_000;
  private static final int LIMIT = 32_000;
  private static final FileChannel RESERVATIONS = openReservations();
  private static final Map<Integer, AutoCloseable> HELD = new HashMap<>();

  private Ports() {}

  static int reserve() {
    return reserveRange(1);
  }

  /** The first of so many ports in a row. */
  static synchronized int reserveRange(int count) {
    for (int attempt = 0; attempt < 1000; attempt++) {
      int first = ThreadLocalRandom.current().nextInt(FIRST, LIMIT - count);
      if (IntStream.range(first, first + count).allMatch(Ports::tryReserve)) {
        return first;
      }
    }
    throw new IllegalStateException("No free port from " + FIRST + " to " + LIMIT);
  }

  private static boolean tryReserve(int port) {
    try {
      var lock = HELD.containsKey(port) ? null : RESERVATIONS.tryLock(port, 1, false);
      if (lock != null) {
        HELD.put(port, lock);
      }
      return lock != null && isFree(port);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot reserve port " + port, e);
    }
  }

  @SuppressWarnings("AddressSelection") // A literal, so there is only one address.
  static InetSocketAddress address(int port) {
    return new InetSocketAddress(HOST, port);
  }

  static String hostAndPort(int port) {
    return HOST + ":" + port;
  }

  private static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket()) {
      socket.bind(address(port));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private static FileChannel openReservations() {
    String name = "recordcache-ports-" + System.getProperty("user.name") + ".lock";
    Path file = Path.of(System.getProperty("java.io.tmpdir"), name);
    try {
      return FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot open " + file, e);
    }
  }
}
