package io.recordcache.proxy.internal.frame;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;
import org.jspecify.annotations.Nullable;

/**
 * The start of a Metadata response, up to the end of its brokers. Only this part names addresses,
 * so the topics after it, which can take many megabytes, pass through without being held or
 * decoded.
 *
 * <pre>
 * correlation id int32, [tagged fields], throttle time int32 (from version 3), brokers, ...
 * </pre>
 */
public final class MetadataHead {
  private static final short FIRST_VERSION_WITH_THROTTLE = 3;
  private static final short FIRST_FLEXIBLE_VERSION = 9;

  private final MetadataResponseData response = new MetadataResponseData();
  private final short version;
  private final byte[] beforeBrokers;
  private final int length;

  private MetadataHead(ByteBuffer bytes, short version) {
    this.version = version;
    ByteBufferAccessor reader = new ByteBufferAccessor(bytes);
    new ResponseHeaderData().read(reader, ApiKeys.METADATA.responseHeaderVersion(version));
    beforeBrokers =
        new byte[bytes.position() + (version >= FIRST_VERSION_WITH_THROTTLE ? Integer.BYTES : 0)];
    bytes.rewind().get(beforeBrokers);
    int count = isFlexible() ? reader.readUnsignedVarint() - 1 : reader.readInt();
    if (count < 0) {
      throw new IllegalArgumentException("The list of brokers is null");
    }
    for (int i = 0; i < count; i++) {
      response.brokers().add(new MetadataResponseData.MetadataResponseBroker(reader, version));
    }
    length = bytes.position();
  }

  /**
   * Reads the head of a frame.
   *
   * @param start what has arrived after the frame's size
   * @return null if that is too little, or malformed
   */
  public static @Nullable MetadataHead parse(ByteBuffer start, short version) {
    try {
      return new MetadataHead(start.slice(), version);
    } catch (RuntimeException cutOrMalformed) {
      return null;
    }
  }

  /** A response that holds only the brokers. Changes to them show in {@link #serialize}. */
  public MetadataResponseData response() {
    return response;
  }

  /** The bytes that the head took in the broker's frame, with the frame's size. */
  public int originalBytes() {
    return FrameReader.SIZE_BYTES + length;
  }

  /** What replaces those bytes in a frame that had this size. */
  public ByteBuf serialize(int originalSize) {
    int count = response.brokers().size();
    ByteBuffer prefix = ByteBuffer.allocate(Integer.BYTES + 1);
    if (isFlexible()) {
      new ByteBufferAccessor(prefix).writeUnsignedVarint(count + 1);
    } else {
      prefix.putInt(count);
    }
    ByteBuf head =
        Unpooled.buffer().writeInt(0).writeBytes(beforeBrokers).writeBytes(prefix.flip());
    for (MetadataResponseData.MetadataResponseBroker broker : response.brokers()) {
      head.writeBytes(MessageUtil.toByteBufferAccessor(broker, version).buffer());
    }
    return head.setInt(0, Math.addExact(originalSize, head.readableBytes() - originalBytes()));
  }

  private boolean isFlexible() {
    return version >= FIRST_FLEXIBLE_VERSION;
  }
}
