package io.recordcache.testkit;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;

/**
 * Follows the plaintext Kafka frames of one connection to count requests and fetched record bytes.
 * Each direction is fed by one thread at a time, in pieces cut anywhere.
 *
 * <pre>
 * request:  size int32, api key int16, api version int16, correlation id int32, ...
 * response: size int32, correlation id int32, ...
 * </pre>
 */
final class ProtocolTap {
  private final TrafficMeter meter;
  private final Map<Integer, Short> fetchVersionsByCorrelationId = new ConcurrentHashMap<>();
  private final Frames requests = new Frames(true);
  private final Frames responses = new Frames(false);

  /** Set when the client speaks something else, such as TLS to a plaintext listener. */
  private volatile boolean foreign;

  ProtocolTap(TrafficMeter meter) {
    this.meter = meter;
  }

  void observe(boolean up, ByteBuffer bytes) {
    Frames frames = up ? requests : responses;
    while (bytes.hasRemaining() && !foreign) {
      frames.advance(bytes);
    }
  }

  private final class Frames {
    private final boolean up;
    private final ByteBuffer header;
    private int bodyRemaining;

    /** The body of the current frame if it is a Fetch response; others are skipped. */
    private @Nullable ByteBuffer fetchBody;

    private short fetchVersion;

    Frames(boolean up) {
      this.up = up;
      this.header = ByteBuffer.allocate(up ? 12 : 8);
    }

    void advance(ByteBuffer bytes) {
      if (header.hasRemaining()) {
        header.put(take(bytes, header.remaining()));
        if (header.hasRemaining()) {
          return;
        }
        begin();
      }
      ByteBuffer piece = take(bytes, bodyRemaining);
      bodyRemaining -= piece.remaining();
      if (fetchBody != null) {
        fetchBody.put(piece);
      }
      if (bodyRemaining == 0) {
        end();
      }
    }

    private void begin() {
      bodyRemaining = header.getInt(0) - (header.capacity() - Integer.BYTES);
      if (bodyRemaining < 0 || (up && !ApiKeys.hasId(header.getShort(4)))) {
        foreign = true;
        bodyRemaining = 0;
      } else if (up) {
        ApiKeys api = ApiKeys.forId(header.getShort(4));
        meter.request(api);
        if (api == ApiKeys.FETCH) {
          fetchVersionsByCorrelationId.put(header.getInt(8), header.getShort(6));
        }
      } else {
        Short version = fetchVersionsByCorrelationId.remove(header.getInt(4));
        if (version != null) {
          fetchVersion = version;
          fetchBody = ByteBuffer.allocate(bodyRemaining);
        }
      }
    }

    private void end() {
      if (fetchBody != null) {
        try {
          meter.recordBytes(new FetchResponseScanner(fetchBody.flip(), fetchVersion).recordBytes());
        } catch (BufferUnderflowException | IllegalArgumentException e) {
          meter.fail(e);
        }
      }
      fetchBody = null;
      header.clear();
    }
  }

  private static ByteBuffer take(ByteBuffer bytes, int atMost) {
    ByteBuffer piece = bytes.slice(bytes.position(), Math.min(atMost, bytes.remaining()));
    bytes.position(bytes.position() + piece.remaining());
    return piece;
  }
}
