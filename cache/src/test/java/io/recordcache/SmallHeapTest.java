package io.recordcache;

import static io.recordcache.SampleLog.HEADER_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.junit.jupiter.api.Test;

/** A cache in a JVM of its own with a 64 MiB heap, which ends if that runs out. */
class SmallHeapTest extends OnSharedBroker {
  private static final int MIB = 1 << 20;
  private static final int LONG_LOG_RECORDS = 1000;

  @Test
  void sizesPastTheLimitFailAndALogLargerThanTheHeapIsRead() throws Exception {
    String topic = kafka.topics().create(3);
    SampleLog.append(
        Map.of("compression.type", "zstd", "batch.size", 96 * MIB, "buffer.memory", 96 * MIB),
        800,
        zeros(topic, 0, 800));
    SampleLog.write(new TopicPartition(topic, 1), 1, 1, 100)
        .forge(0, batch -> batch.put(HEADER_BYTES, new byte[] {-2, -1, -1, -1, 0x0F}));
    SampleLog.append(Map.of(), 5, zeros(topic, 2, LONG_LOG_RECORDS));

    try {
      ForkedJvm.run(
          List.of("-Xmx64m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
          Reads.class,
          kafka.bootstrapServers(),
          topic);
    } finally {
      kafka.topics().delete(topic);
    }
  }

  private static List<ProducerRecord<byte[], byte[]>> zeros(
      String topic, int partition, int count) {
    return Collections.nCopies(
        count, new ProducerRecord<>(topic, partition, null, new byte[100_000]));
  }

  static final class Reads {
    public static void main(String[] args) {
      try (RecordCache cache =
          RecordCache.builder(Map.of("bootstrap.servers", args[0]))
              .maxBatchBytes(8 * MIB)
              .build()) {
        assertThat(cache.stats().maxBytes()).isEqualTo(Runtime.getRuntime().maxMemory() / 4);
        for (Call call : List.of(Call.READ, Call.READ_BACKWARD, Call.GET, Call.GET_ASYNC)) {
          assertThatThrownBy(() -> call.on(cache, new TopicPartition(args[1], 0)))
              .isInstanceOf(RecordTooLargeException.class)
              .hasMessageContaining("maxBatchBytes");
          assertThatThrownBy(() -> call.on(cache, new TopicPartition(args[1], 1)))
              .isInstanceOf(InvalidRecordException.class);
        }
        TopicPartition longLog = new TopicPartition(args[1], 2);
        assertThat(count(cache.read(longLog))).isEqualTo(LONG_LOG_RECORDS);
        assertThat(count(cache.readBackward(longLog, Long.MAX_VALUE))).isEqualTo(LONG_LOG_RECORDS);
        assertThat(cache.warm(longLog, 0, Long.MAX_VALUE).isComplete()).isFalse();
        List<RecordAddress> onePerBatch =
            LongStream.range(0, LONG_LOG_RECORDS / 5)
                .mapToObj(batch -> new RecordAddress(longLog, batch * 5))
                .toList();
        assertThat(cache.getAll(onePerBatch, (topic, key) -> 0, (topic, value) -> value.length))
            .hasSameSizeAs(onePerBatch);
        cache.invalidate(longLog);
        assertThat(cache.getAllAsync(onePerBatch, (t, key) -> 0, (t, value) -> value.length))
            .hasSameSizeAs(onePerBatch)
            .allSatisfy((address, found) -> assertThat(found.join()).isPresent());
      }
    }

    private static long count(RecordReader reader) {
      try (reader) {
        return reader.stream().filter(record -> record.value().length == 100_000).count();
      }
    }
  }
}
