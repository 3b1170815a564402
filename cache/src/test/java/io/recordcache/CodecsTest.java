package io.recordcache;

import static io.recordcache.SampleLog.HEADER_BYTES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.io.ByteArrayOutputStream;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Batches in each codec are kept as the broker has them, and read as a consumer reads them. */
class CodecsTest extends OnSharedBroker {
  @ParameterizedTest
  @CsvSource({"none, 0", "gzip, 1", "snappy, 2", "lz4, 3", "zstd, 4"})
  void everyDoorReadsWhatAConsumerReadsAndTheStorageHasTheBrokersBytes(String codec, int id) {
    TopicPartition partition = kafka.topics().createPartition();
    SampleLog.append(Map.of("compression.type", codec), 70, varied(partition, 500));
    SampleLog log = new SampleLog(partition);
    assertThat(log.records()).hasSize(500);
    assertThat(log.bytes[22] & 7).as("the first batch's codec").isEqualTo(id);

    log.doors.checkColdWarmAndReopened(scratch);

    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache = Caches.on(relay).storage(storage.open()).decodeThreads(3).build()) {
      log.doors.check(cache, Door.READ);
      assertThat(downloadedBy(() -> log.doors.check(cache))).isZero();
    }
    assertThat(storedBytes(storage.open(), log.end())).isEqualTo(log.bytes);
  }

  @Test
  void snappyWithLittleEndianVersionsDecodes() {
    SampleLog written = threeBatches("snappy");
    written.forge(
        1,
        batch ->
            batch
                .duplicate()
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(HEADER_BYTES + 8, 1)
                .putInt(HEADER_BYTES + 12, 1));
    SampleLog log = new SampleLog(written.partition);
    assertThat(log.bytes).isNotEqualTo(written.bytes);
    assertThat(log.records()).isEqualTo(written.records());

    log.doors.checkColdWarmAndReopened(scratch);
  }

  @Test
  void lz4WithLinkedBlocksFailsSayingSo() {
    SampleLog log = threeBatches("lz4");
    int flags = HEADER_BYTES + 4;
    log.forge(1, batch -> batch.put(flags, (byte) (batch.get(flags) & ~0x20)));

    try (RecordCache cache = Caches.on(relay).build()) {
      assertOnlyTheSecondBatchFails(cache, log, InvalidRecordException.class, "linked blocks");
    }
  }

  @Test
  void zstdAtMaxBatchBytesDecodesAndOneByteOverNamesTheSetting() {
    TopicPartition partition = kafka.topics().createPartition();
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    long now = System.currentTimeMillis();
    for (int n = 0; n < 30; n++) {
      byte[] value = new byte[n / 10 == 1 ? 50_000 : 10];
      records.add(new ProducerRecord<>(partition.topic(), 0, now, null, value));
    }
    SampleLog.append(Map.of("compression.type", "zstd"), 10, records);
    // The large batch again, uncompressed, to learn its size.
    SampleLog.append(Map.of(), 10, records.subList(10, 20));
    SampleLog log = new SampleLog(partition);
    int decompressed = log.size(3, 4) - HEADER_BYTES;

    try (RecordCache cache = Caches.on(relay).maxBatchBytes(decompressed).build()) {
      log.doors.check(cache);
    }
    try (RecordCache cache = Caches.on(relay).maxBatchBytes(decompressed - 1).build()) {
      assertOnlyTheSecondBatchFails(cache, log, RecordTooLargeException.class, "maxBatchBytes");
    }
  }

  private SampleLog threeBatches(String codec) {
    TopicPartition partition = kafka.topics().createPartition();
    SampleLog.append(partition, Map.of("compression.type", codec), 3, 10, 100);
    return new SampleLog(partition);
  }

  private static void assertOnlyTheSecondBatchFails(
      RecordCache cache, SampleLog log, Class<?> error, String reason) {
    for (Door door : List.of(Door.GET, Door.READ, Door.READ_BACKWARD, Door.FETCH)) {
      assertThatThrownBy(() -> log.doors.read(cache, door, 0, 30))
          .isInstanceOf(error)
          .hasMessageContainingAll(reason, log.partition.toString(), "offset 10");
    }
    log.doors.check(cache, Door.READ, 0, 10);
    log.doors.check(cache, Door.READ, 20, 30);
    log.assertGets(cache, 20);
  }

  /** Binary and text values of many sizes, with headers and timestamps that go back and forth. */
  private static List<ProducerRecord<byte[], byte[]>> varied(TopicPartition partition, int count) {
    Random random = new Random(1);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int n = 0; n < count; n++) {
      byte[] value = ("value-" + n).repeat(n == 100 ? 20_000 : random.nextInt(30)).getBytes(UTF_8);
      if (n % 5 == 1) {
        random.nextBytes(value);
      }
      byte[] key = n % 7 == 0 ? null : ("key-" + n).getBytes(UTF_8);
      long timestamp = System.currentTimeMillis() - random.nextInt(1_000_000);
      var record =
          new ProducerRecord<>(partition.topic(), 0, timestamp, key, n % 11 == 0 ? null : value);
      for (int header = 0; header < n % 4; header++) {
        record.headers().add("header-" + header, key);
      }
      records.add(record);
    }
    return records;
  }

  private static byte[] storedBytes(RecordStorage storage, long end) {
    PartitionKey key = storage.partitions().get(0);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (long offset = 0; offset < end; ) {
      Run run = storage.load(key, storage.readState(key).generation(), offset, 1 << 20);
      bytes.write(run.array(), run.offset(), run.length());
      offset = run.to();
    }
    return bytes.toByteArray();
  }
}
