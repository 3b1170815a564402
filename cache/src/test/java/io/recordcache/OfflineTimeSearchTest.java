package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Seeds;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** An offline search by time is exact, and needs little more than the batches around its answer. */
class OfflineTimeSearchTest extends OnSharedBroker {
  private final AtomicLong bytesLoaded = new AtomicLong();

  @Test
  void aWindowThatWasFoundOnlineIsFoundWithNothingElseCached() {
    TopicPartition partition = write(2000, 20, 1000, n -> 10L * n);
    try (RecordCache cache = open(false)) {
      cache.offsets(partition);
      cache.warm(partition, at(cache, partition, 8005), at(cache, partition, 9995));
      assertThat(cache.offsetAt(partition, Instant.ofEpochMilli(50_000))).isEmpty();
    }

    try (RecordCache cache = open(true)) {
      assertThat(at(cache, partition, 8005)).isEqualTo(801);
      assertThat(at(cache, partition, 9000)).isEqualTo(900);
      assertThat(at(cache, partition, 9992)).isEqualTo(1000);
      assertThat(at(cache, partition, 9995)).isEqualTo(1000);
      assertThat(cache.offsetAt(partition, Instant.ofEpochMilli(60_000))).isEmpty();
      // An earlier record might be the answer, since timestamps have no order.
      assertThatThrownBy(() -> at(cache, partition, 8004)).isInstanceOf(NotCachedException.class);
    }
  }

  @Test
  void aWholeLogIsSearchedByHalving() {
    TopicPartition partition = write(12_000, 10, 1000, n -> 10L * n + (n % 70 == 0 ? 300 : 0));
    try (RecordCache cache = open(false)) {
      cache.warm(partition, 0, Long.MAX_VALUE);
    }

    try (RecordCache cache = open(true)) {
      bytesLoaded.set(0);
      assertThat(at(cache, partition, 111_500)).isEqualTo(11_130);
      assertThat(cache.offsetAt(partition, Instant.ofEpochMilli(200_000))).isEmpty();
      assertThat(bytesLoaded.get()).isLessThan(downloaded() / 10);
    }
  }

  @Test
  void timestampsOutOfOrderGiveTheFirstRecordWhateverWasCachedFirst() {
    Random random = new Random(Seeds.forTest(getClass()));
    for (int disorder : new int[] {1, 200, 3000}) {
      TopicPartition partition =
          write(600, 1 + random.nextInt(6), 300, n -> 10L * n + random.nextInt(disorder));
      List<RecordSnapshot> log = kafka.records().read(partition, IsolationLevel.READ_COMMITTED);
      try (RecordCache cache = open(false)) {
        for (int i = 0; i < 15; i++) {
          cache.get(partition, random.nextInt(log.size()));
          cache.offsetAt(partition, Instant.ofEpochMilli(random.nextInt(i + 1) * 500L));
        }
        cache.warm(partition, 0, Long.MAX_VALUE);
      }

      try (RecordCache cache = open(true)) {
        for (long time = 0; time < 6100 + disorder; time += 1 + random.nextInt(30)) {
          long wanted = time;
          OptionalLong first =
              log.stream()
                  .filter(record -> record.timestamp() >= wanted)
                  .mapToLong(RecordSnapshot::offset)
                  .findFirst();
          assertThat(cache.offsetAt(partition, Instant.ofEpochMilli(time)))
              .as("time %s, disorder %s", time, disorder)
              .isEqualTo(first);
        }
      }
    }
  }

  private static long at(RecordCache cache, TopicPartition partition, long time) {
    return cache.offsetAt(partition, Instant.ofEpochMilli(time)).orElseThrow();
  }

  private TopicPartition write(int records, int perBatch, int valueBytes, IntToLongFunction time) {
    TopicPartition partition = kafka.topics().createPartition(Map.of("retention.ms", "-1"));
    byte[] value = new byte[valueBytes];
    SampleLog.append(
        Map.of(),
        perBatch,
        IntStream.range(0, records)
            .mapToObj(
                n ->
                    new ProducerRecord<byte[], byte[]>(
                        partition.topic(), 0, time.applyAsLong(n), null, value))
            .toList());
    return partition;
  }

  private RecordCache open(boolean offline) {
    RecordStorage disk = RecordStorage.onDisk(scratch, 1 << 30);
    Object counting =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {RecordStorage.class},
            (proxy, method, arguments) -> {
              Object result = method.invoke(disk, arguments);
              bytesLoaded.addAndGet(result instanceof Run run ? run.length() : 0);
              return result;
            });
    return Caches.on(relay).storage((RecordStorage) counting).offline(offline).build();
  }
}
