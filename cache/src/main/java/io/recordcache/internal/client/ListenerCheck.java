package io.recordcache.internal.client;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * How an address answers a plaintext ApiVersions request, which needs no login and carries no
 * secret. Kafka's network client does not tell its callers why a connection failed, so this finds
 * out.
 *
 * @param failure why no connection could be made
 */
record ListenerCheck(String address, Answer answer, @Nullable IOException failure) {
  private static final int TIMEOUT_MS = 700;

  /** Far more than any answer to ApiVersions, and less than any text that is read as a size. */
  private static final int MAX_ANSWER_BYTES = 1 << 20;

  /** A TLS record's type (alert) and major version. */
  private static final int TLS_ALERT = 0x1503;

  enum Answer {
    KAFKA,
    TLS,
    OTHER_PROTOCOL,
    HANG_UP,
    SILENCE,
    NO_CONNECTION
  }

  /** Checks a {@code host:port}, blocking for under two seconds once the name is resolved. */
  @SuppressWarnings("AddressSelection") // One of a name's addresses shows what listens there.
  static ListenerCheck of(String address) {
    try (Socket socket = new Socket(Proxy.NO_PROXY)) {
      socket.connect(
          new InetSocketAddress(Utils.getHost(address), Utils.getPort(address)), TIMEOUT_MS);
      return new ListenerCheck(address, ask(socket), null);
    } catch (IOException e) {
      return new ListenerCheck(address, Answer.NO_CONNECTION, e);
    }
  }

  private static Answer ask(Socket socket) {
    // Size, API key, version 0, correlation id, and a client id of null.
    ByteBuffer request = ByteBuffer.allocate(14).putInt(10).putShort(ApiKeys.API_VERSIONS.id);
    request.putShort((short) 0).putInt(0).putShort((short) -1);
    try {
      socket.setSoTimeout(TIMEOUT_MS);
      socket.getOutputStream().write(request.array());
      DataInputStream in = new DataInputStream(socket.getInputStream());
      int size = in.readInt();
      if (size < 0 || size > MAX_ANSWER_BYTES) {
        return size >>> 16 == TLS_ALERT ? Answer.TLS : Answer.OTHER_PROTOCOL;
      }
      in.skipNBytes(size); // Or closing would reset the connection, and the broker log a warning.
      return Answer.KAFKA;
    } catch (SocketTimeoutException e) {
      return Answer.SILENCE;
    } catch (IOException e) {
      return Answer.HANG_UP;
    }
  }

  /** Whether something there said anything. */
  boolean wasAnswered() {
    return answer == Answer.KAFKA || answer == Answer.TLS || answer == Answer.OTHER_PROTOCOL;
  }
}
