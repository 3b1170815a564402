package io.recordcache.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.Test;

class ProtocolTapTest {
  private final TrafficMeter meter = new TrafficMeter();
  private final ProtocolTap tap = new ProtocolTap(meter);

  @Test
  void countsRecordBytesInEveryFetchVersionFedByteByByte() {
    for (short version = 4; version <= ApiKeys.FETCH.latestVersion(); version++) {
      meter.reset();
      feed(true, fetchRequest(version));
      feed(false, fetchResponse(version));

      assertThat(meter.read().fetches()).isEqualTo(1);
      assertThat(meter.read().recordBytes()).as("version %d", version).isEqualTo(2 * 300);
    }
  }

  @Test
  void aResponseThatCannotBeParsedFailsTheCountInsteadOfLoweringIt() {
    feed(true, fetchRequest((short) 12));
    feed(false, ByteBuffer.allocate(9).putInt(5).putInt(42).array());

    assertThatThrownBy(meter::read).hasMessageContaining("could not parse");
  }

  private void feed(boolean up, byte[] frame) {
    for (int i = 0; i < frame.length; i++) {
      tap.observe(up, ByteBuffer.wrap(frame, i, 1));
    }
  }

  private static byte[] fetchRequest(short version) {
    return ByteBuffer.allocate(14)
        .putInt(10)
        .putShort(ApiKeys.FETCH.id)
        .putShort(version)
        .putInt(42)
        .array();
  }

  private static byte[] fetchResponse(short version) {
    FetchResponseData response = new FetchResponseData();
    for (String topic : List.of("a", "b")) {
      var full =
          new FetchResponseData.PartitionData()
              .setAbortedTransactions(List.of(new FetchResponseData.AbortedTransaction()))
              .setRecords(MemoryRecords.readableRecords(ByteBuffer.allocate(300)));
      var empty =
          new FetchResponseData.PartitionData()
              .setAbortedTransactions(null)
              .setRecords(MemoryRecords.EMPTY);
      if (version >= 12) {
        empty.setDivergingEpoch(new FetchResponseData.EpochEndOffset().setEpoch(3));
      }
      response
          .responses()
          .add(
              new FetchResponseData.FetchableTopicResponse()
                  .setTopic(topic)
                  .setTopicId(Uuid.randomUuid())
                  .setPartitions(List.of(empty, full)));
    }
    ObjectSerializationCache cache = new ObjectSerializationCache();
    int header = version >= 12 ? 5 : 4;
    int size = header + response.size(cache, version);
    ByteBuffer frame = ByteBuffer.allocate(4 + size).putInt(size).putInt(42).position(4 + header);
    response.write(new ByteBufferAccessor(frame), cache, version);
    return frame.array();
  }
}
