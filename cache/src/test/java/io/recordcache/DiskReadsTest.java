package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.testkit.KafkaCluster;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A warm read of many partitions loads each batch from disk about once. */
class DiskReadsTest {
  private static final KafkaCluster KAFKA = KafkaCluster.shared();
  private static final int PARTITIONS = 40;
  private static final int PARTITION_BYTES = 600_000;

  private final AtomicLong loadedBytes = new AtomicLong();
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(ints = {15_000, 300_000})
  void whetherByATableOrAnAttachedConsumer(int batchBytes) {
    String topic = KAFKA.topics().create(PARTITIONS);
    int count = PARTITIONS * (PARTITION_BYTES / batchBytes);
    byte[] value = new byte[batchBytes];
    KAFKA
        .records()
        .write(
            Map.of("batch.size", 0),
            IntStream.range(0, count)
                .mapToObj(
                    n ->
                        new ProducerRecord<>(
                            topic, n % PARTITIONS, ("key-" + n).getBytes(UTF_8), value))
                .toList());
    long topicBytes = (long) count * batchBytes;
    try (RecordCache cache = open()) {
      consume(cache, topic, count);
    }

    try (RecordCache cache = open()) {
      consume(cache, topic, count);
      assertThat(loadedBytes.get()).as("a consumer").isBetween(topicBytes, topicBytes * 13 / 10);
    }
    try (RecordCache cache = open();
        RecordTable<byte[], byte[]> table = cache.table(topic)) {
      assertThat(table.size()).isEqualTo(count);
      assertThat(loadedBytes.get()).as("a table").isBetween(topicBytes, topicBytes * 13 / 10);
    }
  }

  private static void consume(RecordCache cache, String topic, int count) {
    try (KafkaConsumer<byte[], byte[]> consumer =
        cache.attach(KAFKA.consumer(Map.of("fetch.max.bytes", 1 << 20)))) {
      consumer.assign(cache.partitions(topic));
      AtomicLong records = new AtomicLong();
      await()
          .pollInSameThread()
          .pollInterval(Duration.ofMillis(1))
          .atMost(Duration.ofMinutes(1))
          .until(() -> records.addAndGet(consumer.poll(Duration.ofMillis(100)).count()) == count);
    }
  }

  private RecordCache open() {
    loadedBytes.set(0);
    RecordStorage disk = RecordStorage.onDisk(directory, 1 << 30);
    InvocationHandler counting =
        (proxy, method, arguments) -> {
          Object result = method.invoke(disk, arguments);
          if (result instanceof Run run) {
            loadedBytes.addAndGet(run.length());
          }
          return result;
        };
    return RecordCache.builder(KAFKA.clientConfig())
        .storage(
            (RecordStorage)
                Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {RecordStorage.class}, counting))
        .build();
  }
}
