package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tables at default settings in a JVM with a 64 MiB heap, which ends if that runs out. */
class TableHeapTest extends OnSharedBroker {
  /** A quarter of the heap has room for some 390,000. */
  private static final int KEYS = 380_000;

  private static final int VALUE_BYTES = 60;

  @Test
  @Tag("soak")
  void anIndexJustWithinItsLimitFitsBesideAFullCacheAndOnePastItFailsClearly() throws Exception {
    String fitting = write(KEYS, VALUE_BYTES);
    String tooLarge = write(KEYS + 40_000, 0);
    runInSmallHeap(Reads.class, fitting, tooLarge);
  }

  @Test
  void aClosedReaderDoesNotKeepTheIndexOfItsClosedTable() throws Exception {
    String topic = write(150_000, 0);
    runInSmallHeap(KeepsReaders.class, topic);
  }

  /** Twelve such indexes are more than the heap. */
  static final class KeepsReaders {
    public static void main(String[] args) {
      List<RecordReader> kept = new ArrayList<>();
      try (RecordCache cache = defaultCache(args[0])) {
        while (kept.size() < 12) {
          try (RecordTable<byte[], byte[]> table = cache.table(args[1]);
              RecordReader reader = table.read()) {
            assertThat(reader.next()).isTrue();
            kept.add(reader);
          }
        }
      }
      kept.forEach(reader -> assertThatThrownBy(reader::next).hasMessageContaining("closed"));
    }
  }

  @Test
  @Tag("slow")
  void aFollowerWhoseKeysDoNotFitFailsAloneAndClearly() throws Exception {
    String large = write(300_000, VALUE_BYTES, TableHeapTest::longKey);
    String small = write(30_000, 0, TableHeapTest::longKey);
    runInSmallHeap(Follows.class, large, small);
  }

  /** One follower that is too large, and then as many small ones as fit, beside a full storage. */
  static final class Follows {
    public static void main(String[] args) {
      try (RecordCache cache = defaultCache(args[0]);
          RecordTable<byte[], byte[]> large = cache.table(args[1]);
          RecordTable<byte[], byte[]> small = cache.table(args[2])) {
        assertThat(large.size()).isEqualTo(300_000);
        assertThatThrownBy(() -> followToEnd(large)).hasMessageContaining("followBytes");

        List<RecordReader> kept = new ArrayList<>();
        assertThatThrownBy(
                () -> {
                  while (kept.size() < 100) {
                    kept.add(followToEnd(small));
                  }
                })
            .hasMessageContaining("followBytes");
        for (int offset = 0; offset < 300_000; offset += 64) {
          assertThat(large.get(longKey(offset)).orElseThrow().offset()).isEqualTo(offset);
        }
        assertThat(kept).hasSizeGreaterThan(2).noneMatch(reader -> reader.next(Duration.ZERO));
      }
    }

    private static RecordReader followToEnd(RecordTable<?, ?> table) {
      RecordReader reader = table.follow();
      for (long left = table.size(); left > 0; left--) {
        assertThat(reader.next()).isTrue();
      }
      return reader;
    }
  }

  /** Runs a main class on the bootstrap servers and these topics, and then deletes the topics. */
  private void runInSmallHeap(Class<?> main, String... topics) throws Exception {
    List<String> arguments = new ArrayList<>(List.of(topics));
    arguments.add(0, kafka.bootstrapServers());
    try {
      ForkedJvm.run(
          List.of("-Xmx64m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
          main,
          arguments.toArray(String[]::new));
    } finally {
      List.of(topics).forEach(kafka.topics()::delete);
    }
  }

  private static RecordCache defaultCache(String bootstrapServers) {
    return RecordCache.builder(Map.of("bootstrap.servers", bootstrapServers)).build();
  }

  private static byte[] longKey(long offset) {
    return new UUID(0, offset).toString().getBytes(UTF_8);
  }

  private String write(int keys, int valueBytes) {
    return write(keys, valueBytes, TableHeapTest::key);
  }

  private String write(int keys, int valueBytes, LongFunction<byte[]> key) {
    String topic = kafka.topics().create(1);
    Random random = new Random(keys);
    try (KafkaProducer<byte[], byte[]> producer =
        kafka.producer(Map.of("batch.size", 64 << 10, "linger.ms", 100))) {
      for (int i = 0; i < keys; i++) {
        byte[] value = new byte[valueBytes];
        random.nextBytes(value);
        var unused = producer.send(new ProducerRecord<>(topic, 0, key.apply(i), value));
      }
    }
    return topic;
  }

  private static byte[] key(long offset) {
    return Long.toString(offset).getBytes(UTF_8);
  }

  static final class Reads {
    public static void main(String[] args) {
      try (RecordCache cache = defaultCache(args[0])) {
        try (RecordTable<byte[], byte[]> table = cache.table(args[1])) {
          assertThat(table.size()).isEqualTo(KEYS);
          for (int offset = 0; offset < KEYS; offset += 16) {
            assertThat(table.get(key(offset)).orElseThrow().offset()).isEqualTo(offset);
          }
          getAsynchronously(cache, new TopicPartition(args[1], 0));
        }
        try (RecordTable<byte[], byte[]> table = cache.table(args[2])) {
          assertThatThrownBy(table::size)
              .isInstanceOf(KafkaException.class)
              .hasMessageContaining("indexBytes");
        }
      }
    }

    /** The first offsets were looked up while the heap had room for pages. */
    private static void getAsynchronously(RecordCache cache, TopicPartition partition) {
      List<RecordAddress> addresses =
          LongStream.range(0, 2000).mapToObj(at -> new RecordAddress(partition, at)).toList();
      for (int call = 0; call < 50; call++) {
        cache
            .getAllAsync(addresses)
            .forEach(
                (address, found) ->
                    assertThat(found.join().orElseThrow().key()).isEqualTo(key(address.offset())));
      }
    }
  }
}
