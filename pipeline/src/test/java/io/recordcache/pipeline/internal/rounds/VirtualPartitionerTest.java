package io.recordcache.pipeline.internal.rounds;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.pipeline.internal.group.PolledPartition;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;

class VirtualPartitionerTest {
  @Test
  void keysThatKafkaPutInOnePartitionStillSpread() {
    int[] counts = new int[16];
    IntStream.range(0, 256_000)
        .mapToObj(n -> ("key-" + n).getBytes(UTF_8))
        .filter(key -> Utils.toPositive(Utils.murmur2(key)) % 16 == 3)
        .forEach(key -> counts[VirtualPartitioner.bucket(key, 16)]++);
    assertThat(IntStream.of(counts)).allMatch(count -> count > 850 && count < 1_150);
  }

  @Test
  void equalContentFallsInOneBucket() {
    List<Supplier<Object>> keys =
        List.of(
            () -> new byte[] {1, 2},
            () -> new long[] {1, 2},
            () -> new String[] {"a"},
            () -> ByteBuffer.wrap(new byte[] {1, 2}),
            () -> List.of(1, "a"));
    for (Supplier<Object> key : keys) {
      assertThat(VirtualPartitioner.hashesContent(key.get())).isTrue();
      assertThat(VirtualPartitioner.bucket(key.get(), 1 << 20))
          .isEqualTo(VirtualPartitioner.bucket(key.get(), 1 << 20));
    }
  }

  @Test
  void aKeyClassWithoutHashCodeIsSplitByItsBytes() {
    SimulatedPartition partition = new SimulatedPartition();
    ProcessingOptions<Object, Object> options =
        new ProcessingOptions<>(
            null,
            ConsumerRecord::key,
            1 << 20,
            null,
            false,
            false,
            1,
            1,
            0,
            0,
            0,
            0,
            1,
            null,
            null);
    Deserializer<Object> opaque = (topic, bytes) -> new Object();
    List<Delivery<Object, Object>> deliveries =
        new DeliveryPreparer<>(partition.tenure, new RecordDecoder<>(opaque, opaque), options)
            .prepare(
                new PolledPartition(
                    partition.tenure,
                    null,
                    List.of(
                        SimulatedPartition.raw(1, "same", ""),
                        SimulatedPartition.raw(2, "same", "")),
                    null));
    assertThat(deliveries)
        .allMatch(
            delivery ->
                delivery.index == VirtualPartitioner.bucket("same".getBytes(UTF_8), 1 << 20));
  }
}
