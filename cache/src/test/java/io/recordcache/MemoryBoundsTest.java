package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.serialization.Deserializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Caches at default settings, each in a JVM of its own that ends if its small heap runs out. */
class MemoryBoundsTest extends OnSharedBroker {
  private static final int MIB = 1 << 20;
  private static final int VALUE_BYTES = 10_000;

  @Test
  void hundredsOfReadersThatOneThreadAdvancesInTurnFitIn64MiB() throws Exception {
    readInTurns(64, 4, 2500, 200);
  }

  @Test
  @Tag("soak")
  void fiveHundredReadersOverFiveGigabytesFitIn256MiB() throws Exception {
    readInTurns(256, 50, 10_000, 500);
  }

  private void readInTurns(int heapMib, int partitions, int recordsEach, int readers)
      throws Exception {
    String topic = kafka.topics().create(partitions);
    try (KafkaProducer<byte[], byte[]> producer =
        kafka.producer(Map.of("batch.size", 64 << 10, "linger.ms", 100))) {
      for (int i = 0; i < partitions * recordsEach; i++) {
        var unused =
            producer.send(new ProducerRecord<>(topic, i % partitions, null, new byte[VALUE_BYTES]));
      }
    }
    run(heapMib, InTurns.class, topic, partitions, recordsEach, readers);
  }

  /** Each reader has a stretch of its own. Every other one reads backward. */
  static final class InTurns {
    public static void main(String[] args) {
      int partitions = Integer.parseInt(args[2]);
      int count = Integer.parseInt(args[4]);
      long each = Long.parseLong(args[3]) / (count / partitions);
      try (RecordCache cache = open(args)) {
        List<RecordReader> readers = new ArrayList<>();
        for (int i = 0; i < count; i++) {
          TopicPartition partition = new TopicPartition(args[1], i % partitions);
          long from = i / partitions * each;
          readers.add(
              i % 2 == 0
                  ? cache.read(partition, from, from + each)
                  : cache.readBackward(partition, from + each));
        }
        for (long step = 0; step < each; step++) {
          for (int i = 0; i < count; i++) {
            RecordReader reader = readers.get(i);
            long expected = i / partitions * each + (i % 2 == 0 ? step : each - 1 - step);
            if (!reader.next()
                || reader.offset() != expected
                || reader.value().remaining() != VALUE_BYTES) {
              throw new AssertionError("Reader " + i + " lacks offset " + expected);
            }
          }
        }
      }
    }
  }

  @Test
  void lookupsOfLargeBatchesAfterSmallOnesFitIn128MiBThoughUserCodeStalls() throws Exception {
    String topic = kafka.topics().create(1);
    SampleLog.append(Map.of(), 1, zeros(topic, 0, 50, 100));
    SampleLog.append(Map.of(), 1, zeros(topic, 0, 200, 900_000));
    run(128, Stalled.class, topic);
  }

  static final class Stalled {
    public static void main(String[] args) {
      TopicPartition partition = new TopicPartition(args[1], 0);
      List<RecordAddress> all =
          LongStream.range(0, 250).mapToObj(n -> new RecordAddress(partition, n)).toList();
      Deserializer<Integer> keys = (topic, key) -> 0;
      try (RecordCache cache = open(args)) {
        assertThat(cache.getAll(all, keys, stalling(cache))).hasSize(250);

        cache.invalidate(partition);
        Deserializer<Integer> values = stalling(cache);
        all.stream()
            .map(address -> cache.getAsync(partition, address.offset(), keys, values))
            .toList()
            .forEach(found -> assertThat(found.join()).isPresent());

        cache.invalidate(partition);
        Deserializer<Integer> shared = stalling(cache);
        atOnce(
            10,
            thread ->
                assertThat(
                        cache.getAll(all.subList(50 + 20 * thread, 70 + 20 * thread), keys, shared))
                    .hasSize(20));
      }
    }

    /** Holds up every thread that meets a large value, until downloads have come to rest. */
    private static Deserializer<Integer> stalling(RecordCache cache) {
      AtomicBoolean released = new AtomicBoolean();
      return (topic, value) -> {
        if (value.length > 100 && !released.get()) {
          awaitSteady(() -> cache.stats().bytesFromBrokers());
          released.set(true);
        }
        return value.length;
      };
    }
  }

  @Test
  void aBatchTooLargeForTheHeapIsRefusedAndOneThatFitsIsRead() throws Exception {
    List<String> codecs = List.of("gzip", "snappy", "lz4", "zstd");
    String topic = kafka.topics().create(5, Map.of("max.message.bytes", "20000000"));
    for (int i = 0; i < codecs.size(); i++) {
      oneBatch(codecs.get(i), topic, i, 40);
      oneBatch(codecs.get(i), topic, i, 100);
    }
    oneBatch("zstd", topic, 4, 260);
    run(128, Bombs.class, topic);
  }

  /** A producer closes a batch when it has taken in {@code batch.size} uncompressed bytes. */
  private static void oneBatch(String codec, String topic, int partition, int mebibytes) {
    int bytes = (mebibytes + mebibytes / 8) * MIB;
    SampleLog.append(
        Map.of(
            "compression.type", codec,
            "batch.size", bytes,
            "buffer.memory", bytes,
            "max.request.size", bytes),
        mebibytes,
        zeros(topic, partition, mebibytes, MIB));
  }

  static final class Bombs {
    public static void main(String[] args) {
      try (RecordCache cache = open(args)) {
        for (int codec = 0; codec < 4; codec++) {
          TopicPartition partition = new TopicPartition(args[1], codec);
          try (RecordReader reader = cache.read(partition)) {
            IntStream.range(0, 40).forEach(n -> assertThat(reader.next()).isTrue());
            assertThatThrownBy(reader::next)
                .isInstanceOf(RecordTooLargeException.class)
                .hasMessageContaining("offset 40 of " + partition, "-Xmx");
          }
          assertThatThrownBy(() -> cache.get(partition, 139))
              .isInstanceOf(RecordTooLargeException.class);
          atOnce(3, thread -> assertThat(cache.get(partition, 39 - thread)).isPresent());
        }
        assertThatThrownBy(() -> cache.get(new TopicPartition(args[1], 4), 0))
            .isInstanceOf(RecordTooLargeException.class)
            .hasMessageContaining("maxBatchBytes");
      }
    }
  }

  private static List<ProducerRecord<byte[], byte[]>> zeros(
      String topic, int partition, int count, int bytes) {
    return Collections.nCopies(
        count, new ProducerRecord<>(topic, partition, null, new byte[bytes]));
  }

  private static RecordCache open(String[] args) {
    return RecordCache.builder(Map.of("bootstrap.servers", args[0])).build();
  }

  /** Runs a program on a topic, and deletes that. */
  private void run(int heapMib, Class<?> main, String topic, Object... more) throws Exception {
    List<String> arguments = new ArrayList<>(List.of(kafka.bootstrapServers(), topic));
    List.of(more).forEach(each -> arguments.add(each.toString()));
    try {
      ForkedJvm.run(
          List.of("-Xmx" + heapMib + "m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
          main,
          arguments.toArray(String[]::new));
    } finally {
      kafka.topics().delete(topic);
    }
  }
}
