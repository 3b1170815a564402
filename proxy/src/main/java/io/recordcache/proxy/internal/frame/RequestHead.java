package io.recordcache.proxy.internal.frame;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.proxy.internal.limits.IncidentException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.jspecify.annotations.Nullable;

/**
 * As much of a request as decides what becomes of it.
 *
 * <pre>
 * header:         api key int16, version int16, correlation id int32, client id, [tagged fields]
 * Produce:        transactional id (from version 3), acks int16, timeout int32, ...
 * SaslHandshake:  mechanism
 * ApiVersions:    software name (from version 3), ...
 * </pre>
 *
 * @param bodyOffset where the message starts, counted from after the frame's size
 * @param expectsResponse false for a Produce with {@code acks=0}
 * @param produceTimeoutMs how long the broker may hold a Produce back, and 0 for other requests
 * @param saslMechanism empty unless this is a SaslHandshake
 * @param software the name of the client's library if this is an ApiVersions that has it, or else
 *     empty
 */
public record RequestHead(
    ApiKeys api,
    short version,
    int correlationId,
    @Nullable String clientId,
    int bodyOffset,
    boolean expectsResponse,
    int produceTimeoutMs,
    String saslMechanism,
    String software) {

  /** The bytes that {@link #startsRequest} looks at. */
  public static final int KEY_AND_VERSION_BYTES = 4;

  /** Above every version there is, and below what two characters of text make. */
  private static final int VERSION_LIMIT = 32;

  /** Whether a frame starts as a request does. No SASL mechanism's token does. */
  public static boolean startsRequest(ByteBuffer start) {
    if (start.remaining() < KEY_AND_VERSION_BYTES) {
      return false;
    }
    short key = start.getShort(start.position());
    short version = start.getShort(start.position() + 2);
    // A client may try any version of ApiVersions, to be told which there are.
    return key == ApiKeys.API_VERSIONS.id
        || (ApiKeys.hasId(key)
            && ApiKeys.forId(key).hasValidVersion()
            && version >= 0
            && version < VERSION_LIMIT);
  }

  /**
   * Reads the head of a frame.
   *
   * @param start what has arrived after the frame's size
   * @return null if more must arrive first
   * @throws IncidentException if the frame is no request
   */
  public static @Nullable RequestHead parse(int size, ByteBuffer start) {
    if (start.remaining() >= KEY_AND_VERSION_BYTES && !startsRequest(start)) {
      // The numbers stay out of the message: they may be the first letters of a password.
      throw IncidentException.badInput("it sent a request of no known kind or version");
    }
    try {
      return read(start.slice());
    } catch (RuntimeException cutOrMalformed) {
      if (start.remaining() < Math.min(size, FrameReader.MAX_START_BYTES)) {
        return null;
      }
      throw IncidentException.badInput("it sent a request with a malformed header");
    }
  }

  private static RequestHead read(ByteBuffer bytes) {
    ApiKeys api = ApiKeys.forId(bytes.getShort(0));
    short version = bytes.getShort(2);
    short headerVersion = api.requestHeaderVersion(version);
    ByteBufferAccessor reader = new ByteBufferAccessor(bytes);
    RequestHeaderData header = new RequestHeaderData(reader, headerVersion);
    int bodyOffset = bytes.position();
    boolean expectsResponse = true;
    int produceTimeoutMs = 0;
    if (api == ApiKeys.PRODUCE) {
      if (version >= 3) {
        int idLength = headerVersion >= 2 ? reader.readUnsignedVarint() - 1 : reader.readShort();
        bytes.position(bytes.position() + Math.max(0, idLength));
      }
      expectsResponse = reader.readShort() != 0;
      produceTimeoutMs = reader.readInt();
    }
    String mechanism = api == ApiKeys.SASL_HANDSHAKE ? reader.readString(reader.readShort()) : "";
    return new RequestHead(
        api,
        version,
        header.correlationId(),
        header.clientId(),
        bodyOffset,
        expectsResponse,
        produceTimeoutMs,
        mechanism,
        api == ApiKeys.API_VERSIONS && version >= 3 ? software(bytes) : "");
  }

  /**
   * Whether the rest makes sense is for the broker to say. A name of up to 126 bytes has a length
   * of one byte.
   */
  private static String software(ByteBuffer body) {
    int length = body.hasRemaining() ? body.get() - 1 : -1;
    return length < 0 || length > body.remaining()
        ? ""
        : UTF_8.decode(body.slice(body.position(), length)).toString();
  }

  /** A response to this request. */
  public OutgoingFrame respond(ApiMessage body) {
    return OutgoingFrame.response(correlationId, body, version);
  }
}
