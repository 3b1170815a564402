package io.recordcache.proxy.internal.frame;

import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.RecordsSend;

/** One partition's batches in several heap buffers. Only {@link OutgoingFrame} can write them. */
public record ScatteredRecords(List<ByteBuffer> buffers) implements BaseRecords {

  @Override
  public int sizeInBytes() {
    int size = 0;
    for (ByteBuffer buffer : buffers) {
      size += buffer.remaining();
    }
    return size;
  }

  @Override
  public RecordsSend<? extends BaseRecords> toSend() {
    throw new UnsupportedOperationException("Kafka's own network layer never sees these");
  }
}
