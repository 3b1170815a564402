package io.recordcache.proxy.internal.connection;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.recordcache.proxy.internal.frame.FrameReader;
import io.recordcache.proxy.internal.frame.FrameSink;
import io.recordcache.proxy.internal.frame.MetadataHead;
import io.recordcache.proxy.internal.frame.OutgoingFrame;
import io.recordcache.proxy.internal.frame.RequestHead;
import io.recordcache.proxy.internal.limits.BufferBudget;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Function;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.jspecify.annotations.Nullable;

/** Takes responses to one client, no faster than it reads them. */
final class Responses {
  /** Records are not decoded. This much of a frame that has them is taken for its other fields. */
  private static final int MAX_BYTES_BESIDE_RECORDS = 256 << 10;

  private final Channel client;
  private final ServerContext shared;
  private final Permit permit;
  private final Runnable delivered;

  /** For each frame that is on the heap, from its first byte until its last has been written. */
  private final Set<BufferBudget.Charge> charges = new HashSet<>();

  /** One that runs {@code delivered} whenever a whole response has been queued on the channel. */
  Responses(Channel client, ServerContext shared, Permit permit, Runnable delivered) {
    this.permit = permit;
    this.client = client;
    this.shared = shared;
    this.delivered = delivered;
  }

  /** A broker's response as it is, or null while the client is behind. */
  @Nullable FrameSink forward(int size) {
    if (!client.isWritable()) {
      return null;
    }
    shared.traffic().countSent((long) FrameReader.SIZE_BYTES + size);
    return FrameSink.forwarding(client, delivered);
  }

  /** A broker's response after it is decoded and changed, or null while the client is behind. */
  @Nullable FrameSink edit(
      int size, RequestHead request, Function<ByteBuffer, OutgoingFrame> change) {
    if (!client.isWritable()) {
      return null;
    }
    boolean hasRecords = request.api() == ApiKeys.FETCH || request.api() == ApiKeys.SHARE_FETCH;
    long decodedBytes = hasRecords ? Math.min(size, MAX_BYTES_BESIDE_RECORDS) : size;
    BufferBudget.Charge charge =
        charge(size, size + decodedBytes * (BufferBudget.DECODED_SIZE_FACTOR - 1));
    return FrameSink.collecting(size, frame -> write(change.apply(frame), charge));
  }

  /**
   * A broker's response with the proxy's addresses.
   *
   * @param start what has arrived of the frame after its size
   * @return null while the client is behind, or until more has arrived
   */
  @Nullable FrameSink rewrite(int size, ByteBuffer start, RequestHead request) {
    if (request.api() == ApiKeys.METADATA && client.isWritable()) {
      MetadataHead head = MetadataHead.parse(start, request.version());
      if (head != null) {
        return forwardAfter(head, size);
      }
      if (start.remaining() < Math.min(size, FrameReader.MAX_START_BYTES)) {
        return null;
      }
    }
    return edit(
        size,
        request,
        frame -> {
          ApiMessage body = body(request, frame);
          shared.rewriter().rewrite(body);
          return frame(request, body);
        });
  }

  private FrameSink forwardAfter(MetadataHead head, int size) {
    shared.rewriter().rewrite(head.response());
    ByteBuf rewritten = BrokerConnection.parse(() -> head.serialize(size));
    shared.traffic().countSent((long) FrameReader.SIZE_BYTES + rewritten.getInt(0));
    return FrameSink.replacingStart(
        head.originalBytes(), rewritten, FrameSink.forwarding(client, delivered));
  }

  /** The message in a response's frame. */
  static ApiMessage body(RequestHead request, ByteBuffer frame) {
    return BrokerConnection.parse(
        () -> {
          ByteBufferAccessor reader = new ByteBufferAccessor(frame.duplicate());
          new ResponseHeaderData()
              .read(reader, request.api().responseHeaderVersion(request.version()));
          ApiMessage body = request.api().messageType.newResponse();
          body.read(reader, request.version());
          return body;
        });
  }

  /** The frame of a message with parts from the broker. Kafka reads some that it cannot write. */
  static OutgoingFrame frame(RequestHead request, ApiMessage body) {
    return BrokerConnection.parse(() -> request.respond(body));
  }

  /** Room for a frame that must be held whole. It is given back by a write, or at the close. */
  BufferBudget.Charge charge(int frameBytes, long heapBytes) {
    BufferBudget.Charge charge = shared.limits().buffers().open();
    if (!charge.trySet(heapBytes)) {
      throw IncidentException.noBuffer(frameBytes);
    }
    charges.add(charge);
    permit.begin(charge);
    return charge;
  }

  void write(OutgoingFrame frame, BufferBudget.Charge charge) {
    charge.set(frame.length());
    shared.traffic().countSent(frame.length());
    var unused =
        client
            .writeAndFlush(frame)
            .addListener(
                written -> {
                  charge.close();
                  charges.remove(charge);
                  permit.end(charge);
                  if (!written.isSuccess()) {
                    client.pipeline().fireExceptionCaught(written.cause());
                  }
                });
    delivered.run();
  }

  /** Whether a frame for this client is on the heap. */
  boolean holdsMemory() {
    return !charges.isEmpty();
  }

  void close() {
    charges.forEach(BufferBudget.Charge::close);
    charges.clear();
  }
}
