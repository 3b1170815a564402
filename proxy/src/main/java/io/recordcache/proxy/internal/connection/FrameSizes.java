package io.recordcache.proxy.internal.connection;

import io.recordcache.proxy.internal.limits.IncidentException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The sizes that a client's frame may declare. */
final class FrameSizes {
  /** A broker's default {@code socket.request.max.bytes}. Such a frame is never held whole. */
  static final int MAX_BYTES = 100 << 20;

  /** A broker's default {@code sasl.server.max.receive.size}. */
  static final int MAX_BYTES_BEFORE_LOGIN = 512 << 10;

  /** A Fetch is held whole. This is room for some 30,000 partitions. */
  static final int MAX_FETCH_BYTES = 1 << 20;

  private FrameSizes() {}

  /** Throws unless a size is within a limit. Other protocols' first bytes never are. */
  static void check(int size, int limit, String when) {
    if (size >= 0 && size <= limit) {
      return;
    }
    if (looksLikeTls(size)) {
      throw IncidentException.badInput("it speaks TLS, and this port does not");
    }
    if (looksLikeHttp(size)) {
      throw IncidentException.badInput("it speaks HTTP, and this port speaks Kafka's protocol");
    }
    throw IncidentException.badInput(
        "it announced a frame of " + size + " bytes; the limit " + when + " is " + limit);
  }

  /** A TLS record starts with its type, alert or handshake here, and a major version of 3. */
  static boolean looksLikeTls(int size) {
    return size >>> 16 == 0x1503 || size >>> 16 == 0x1603;
  }

  /** A request starts with its method and a response with HTTP, all in capital letters. */
  static boolean looksLikeHttp(int size) {
    byte[] letters = ByteBuffer.allocate(Integer.BYTES).putInt(size).array();
    return size > MAX_BYTES
        && new String(letters, StandardCharsets.US_ASCII).matches("[A-Z]{3}[A-Z ]");
  }
}
