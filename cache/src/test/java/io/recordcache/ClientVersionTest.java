package io.recordcache;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Security;
import io.recordcache.testkit.Transactions;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every request that the cache makes and every codec, over SCRAM and TLS, on any client. */
@Tag("clients")
class ClientVersionTest {
  private static final KafkaCluster KAFKA = KafkaCluster.sharedSecured();
  private static final TopicPartition LOG = KAFKA.topics().createPartition();

  @BeforeAll
  static void writeEveryCodecAndTransactions() {
    for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
      KAFKA
          .records()
          .write(
              Map.of("compression.type", codec),
              IntStream.range(0, 10).mapToObj(n -> Records.of(LOG, "k" + n, codec)).toList());
    }
    try (Transactions producer = KAFKA.records().transactions(LOG)) {
      producer.write("k", "first").commit().write("k", "undone").abort();
      producer.write("k", "last").commit();
    }
  }

  @ParameterizedTest
  @EnumSource(IsolationLevel.class)
  void everyDoorReadsWhatAConsumerReads(IsolationLevel isolation, @TempDir Path directory) {
    Doors doors = new Doors(KAFKA, LOG, isolation);
    assertThat(doors.expected()).hasSize(isolation == READ_COMMITTED ? 52 : 53);

    try (RecordCache cache = cache(isolation).storage(disk(directory)).build()) {
      doors.check(cache);
      assertThat(cache.stats().bytesFromBrokers()).isPositive();
    }
    try (RecordCache reopened = cache(isolation).storage(disk(directory)).build()) {
      doors.check(reopened);
      assertThat(reopened.stats().bytesFromBrokers()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void aConsumerFillsTheCacheAndTheNextIsServedFromIt(String protocol) {
    List<RecordSnapshot> expected = KAFKA.records().read(LOG, READ_COMMITTED);
    Map<String, Object> settings = login();
    settings.putAll(Caches.isolation(READ_COMMITTED));
    settings.putAll(Map.of("group.protocol", protocol, "fetch.max.wait.ms", 10));

    try (RecordCache cache = cache(READ_COMMITTED).build()) {
      for (int pass = 0; pass < 2; pass++) {
        try (KafkaConsumer<byte[], byte[]> consumer = cache.attach(KAFKA.consumer(settings))) {
          assertThat(Polls.upTo(Polls.at(consumer, LOG, 0), 56)).isEqualTo(expected);
        }
        assertThat(cache.stats().bytesFromBrokers())
            .isEqualTo(KAFKA.broker(0).logBytes(LOG).length);
      }
    }
  }

  @Test
  void findsPartitionsBoundsAndTimes() {
    RecordSnapshot wanted = KAFKA.records().read(LOG, READ_UNCOMMITTED).get(20);
    Instant time = Instant.ofEpochMilli(wanted.timestamp());

    try (RecordCache cache = cache(READ_COMMITTED).build()) {
      assertThat(cache.partitions(LOG.topic())).containsExactly(LOG);
      assertThat(cache.offsets(LOG)).isEqualTo(new OffsetRange(0, 56));
      assertThat(cache.offsetAt(LOG, time)).hasValue(20);
      assertThat(cache.offsetAt(LOG, time.plus(Duration.ofDays(1)))).isEmpty();
      assertThat(cache.getAsync(LOG, 20).join().map(RecordSnapshot::of)).contains(wanted);
    }
  }

  @Test
  void noticesDeletedRecordsAndADeletedTopic() {
    TopicPartition partition = KAFKA.topics().createPartition();
    KAFKA.records().write(partition, "value", 10);

    try (RecordCache cache = cache(READ_COMMITTED).maxStaleness(Duration.ZERO).build()) {
      assertThat(Caches.drain(cache.read(partition))).hasSize(10);
      KAFKA.topics().deleteRecordsBefore(partition, 5);
      assertThat(cache.get(partition, 4)).isEmpty();
      assertThatThrownBy(() -> cache.read(partition, 4, 10))
          .isInstanceOf(OffsetOutOfRangeException.class);

      KAFKA.topics().delete(partition.topic());
      assertThatThrownBy(() -> cache.get(partition, 5))
          .isInstanceOf(UnknownTopicOrPartitionException.class);
      assertThat(KAFKA.topics().exists(partition.topic())).isFalse();
    }
  }

  private static Map<String, Object> login() {
    return KAFKA.security().clientConfig(Access.SCRAM_SHA_256_OVER_TLS, Security.ADMIN);
  }

  private static RecordCacheBuilder cache(IsolationLevel isolation) {
    Map<String, Object> config = login();
    config.putAll(Caches.isolation(isolation));
    return RecordCache.builder(config);
  }

  private static RecordStorage disk(Path directory) {
    return RecordStorage.onDisk(directory, 64 << 20);
  }
}
