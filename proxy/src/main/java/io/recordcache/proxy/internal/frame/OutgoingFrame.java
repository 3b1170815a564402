package io.recordcache.proxy.internal.frame;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.stream.ChunkedInput;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageSizeAccumulator;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.jspecify.annotations.Nullable;

/**
 * A frame on the heap, in parts. It is copied to direct memory a chunk at a time, as the channel
 * takes it, so a client that does not read holds one chunk there whatever the frame's size.
 */
public final class OutgoingFrame implements ChunkedInput<ByteBuf> {
  /** A usual fetch is one write. Writes of 128 KiB cost a hit about 40% more CPU. */
  private static final int CHUNK_BYTES = 1 << 20;

  private final Deque<ByteBuffer> parts = new ArrayDeque<>();
  private final long length;
  private long progress;

  /** A frame of these bytes, after their size. */
  public OutgoingFrame(List<ByteBuffer> content) {
    int size = 0;
    for (ByteBuffer part : content) {
      size = Math.addExact(size, part.remaining());
      parts.add(part.duplicate());
    }
    parts.addFirst(ByteBuffer.allocate(FrameReader.SIZE_BYTES).putInt(0, size));
    length = (long) FrameReader.SIZE_BYTES + size;
  }

  /** A response. Its record batches are referred to and not copied. */
  public static OutgoingFrame response(int correlationId, ApiMessage body, short version) {
    ResponseHeaderData header = new ResponseHeaderData().setCorrelationId(correlationId);
    short headerVersion = ApiKeys.forId(body.apiKey()).responseHeaderVersion(version);
    ObjectSerializationCache cache = new ObjectSerializationCache();
    MessageSizeAccumulator size = new MessageSizeAccumulator();
    header.addSize(size, cache, headerVersion);
    body.addSize(size, cache, version);
    PartsWriter writer = new PartsWriter(ByteBuffer.allocate(size.sizeExcludingZeroCopy()));
    header.write(writer, cache, headerVersion);
    body.write(writer, cache, version);
    writer.endPart();
    return new OutgoingFrame(writer.parts);
  }

  @Override
  public @Nullable ByteBuf readChunk(ByteBufAllocator allocator) {
    if (isEndOfInput()) {
      return null;
    }
    int size = (int) Math.min(CHUNK_BYTES, length - progress);
    ByteBuf chunk = allocator.ioBuffer(size, size);
    while (chunk.isWritable()) {
      ByteBuffer part = parts.element();
      int taken = Math.min(part.remaining(), chunk.writableBytes());
      chunk.writeBytes(part.array(), part.arrayOffset() + part.position(), taken);
      if (!part.position(part.position() + taken).hasRemaining()) {
        parts.remove();
      }
    }
    progress += size;
    return chunk;
  }

  @Deprecated
  @Override
  @SuppressWarnings("InlineMeSuggester") // Deprecated by Netty, which no longer calls it.
  public @Nullable ByteBuf readChunk(ChannelHandlerContext context) {
    return readChunk(context.alloc());
  }

  @Override
  public boolean isEndOfInput() {
    return progress == length;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public long progress() {
    return progress;
  }

  @Override
  public void close() {
    parts.clear();
  }

  /** Writes fields to one buffer, and cuts that wherever bytes that lie elsewhere belong. */
  private static final class PartsWriter extends ByteBufferAccessor {
    final List<ByteBuffer> parts = new ArrayList<>();
    private int partStart;

    PartsWriter(ByteBuffer fields) {
      super(fields);
    }

    @Override
    public void writeByteBuffer(ByteBuffer bytes) {
      endPart();
      parts.add(bytes);
    }

    @Override
    public void writeRecords(BaseRecords records) {
      if (records instanceof ScatteredRecords scattered) {
        scattered.buffers().forEach(this::writeByteBuffer);
      } else {
        super.writeRecords(records);
      }
    }

    void endPart() {
      int end = buffer().position();
      parts.add(buffer().slice(partStart, end - partStart));
      partStart = end;
    }
  }
}
