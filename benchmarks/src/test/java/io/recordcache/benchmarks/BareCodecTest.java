package io.recordcache.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.benchmarks.workload.Events;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BareCodecTest {
  @ParameterizedTest
  @ValueSource(strings = {"lz4", "zstd", "snappy", "gzip"})
  void decompressesEveryBlockOfBatchAfterBatch(String name) throws IOException {
    try (BareCodec codec = new BareCodec(name)) {
      for (int records : new int[] {1_000, 1, 150}) {
        byte[] plain = batch(Compression.NONE, records);

        int size = codec.decompress(batch(Compression.of(name).build(), records));

        assertThat(Arrays.copyOf(codec.output(), size))
            .isEqualTo(Arrays.copyOfRange(plain, BatchHeader.SIZE, plain.length));
      }
    }
  }

  private static byte[] batch(Compression compression, int count) {
    SplittableRandom random = new SplittableRandom(1);
    SimpleRecord[] records = new SimpleRecord[count];
    Arrays.setAll(records, i -> new SimpleRecord(i, Events.key(i), Events.value(i, random)));
    ByteBuffer buffer = MemoryRecords.withRecords(compression, records).buffer();
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }
}
