package io.recordcache.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.RecordAddress;
import io.recordcache.RecordCache;
import io.recordcache.pipeline.WriteException.Reason;
import io.recordcache.pipeline.internal.support.AdminCalls;
import io.recordcache.pipeline.internal.write.NonBlockingProducer;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A writer whose broker answers. */
class RecordWriterTest {
  private final KafkaCluster cluster = KafkaCluster.shared();

  static WriteException failureOf(
      CompletableFuture<RecordAddress> write, Reason reason, boolean certainlyUnwritten) {
    Throwable failure =
        write.handle((address, thrown) -> thrown).orTimeout(90, TimeUnit.SECONDS).join();
    assertThat(failure).isInstanceOf(WriteException.class);
    WriteException typed = (WriteException) failure;
    assertThat(typed.reason()).as(typed.getMessage()).isEqualTo(reason);
    assertThat(typed.isCertainlyUnwritten()).as(typed.getMessage()).isEqualTo(certainlyUnwritten);
    return typed;
  }

  private RecordWriterBuilder writer(String topic, Map<String, ?> overrides) {
    Map<String, Object> config = cluster.clientConfig();
    config.putAll(overrides);
    return RecordWriter.builder(config, topic).writeTimeout(Duration.ofSeconds(60));
  }

  private RecordWriterBuilder writer(String topic) {
    return writer(topic, Map.of());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachAddressIsReadableAtOnce(boolean pipelined) {
    String topic = cluster.topics().create(2);
    RecordWriterBuilder builder = writer(topic, Map.of("linger.ms", 0));
    try (RecordWriter writer = (pipelined ? builder.pipelined() : builder).build();
        RecordCache cache = RecordCache.builder(cluster.clientConfig()).build()) {
      for (int n = 0; n < 60; n++) {
        byte[] value = ("value-" + n).getBytes(UTF_8);
        RecordAddress at = writer.write(n % 2, null, value).join();
        assertThat(at).isEqualTo(new RecordAddress(new TopicPartition(topic, n % 2), n / 2));
        assertThat(cache.get(at.partition(), at.offset()).orElseThrow().value()).isEqualTo(value);
      }
    }
  }

  @Test
  void writesWholeRecordsToAnyTopicAndClosingWaitsForThem() {
    TopicPartition home = cluster.topics().createPartition();
    TopicPartition other = cluster.topics().createPartition();
    ProducerRecord<byte[], byte[]> full =
        new ProducerRecord<>(
            other.topic(), 0, System.currentTimeMillis() - 1_000, new byte[] {1}, (byte[]) null);
    full.headers().add("trace", new byte[] {2});
    RecordWriter writer = writer(home.topic()).build();
    List<CompletableFuture<RecordAddress>> writes =
        writer.writeAll(List.of(Records.of(home, "a", "1"), full, Records.of(home, "b", "2")));
    writer.close();
    assertThat(writes)
        .extracting(write -> write.getNow(null))
        .containsExactly(
            new RecordAddress(home, 0), new RecordAddress(other, 0), new RecordAddress(home, 1));
    try (RecordCache cache = RecordCache.builder(cluster.clientConfig()).build()) {
      ConsumerRecord<byte[], byte[]> read = cache.get(other, 0).orElseThrow();
      assertThat(read.timestamp()).isEqualTo(full.timestamp());
      assertThat(read.headers()).containsExactlyElementsOf(full.headers());
      assertThat(read.value()).isNull();
    }
    writer.close();
    assertThatThrownBy(() -> writer.write(0, null, null)).hasMessageContaining("closed");
  }

  @Test
  void aRecordThatIsTooLargeNamesTheLimitThatRefusedIt() {
    TopicPartition partition =
        cluster.topics().createPartition(Map.of("max.message.bytes", "3000000"));
    try (RecordWriter writer = writer(partition.topic()).build();
        RecordWriter small = writer(partition.topic()).maxBufferedBytes(1_000).build()) {
      assertThat(failureOf(writer.write(0, null, new byte[17 << 20]), Reason.TOO_LARGE, true))
          .hasMessageContaining("max.request.size");
      assertThat(failureOf(writer.write(0, null, new byte[4 << 20]), Reason.TOO_LARGE, true))
          .hasMessageContaining("max.message.bytes");
      assertThat(failureOf(small.write(0, null, new byte[1_000]), Reason.TOO_LARGE, true))
          .hasMessageContaining("maxBufferedBytes");
      assertThat(writer.write(0, null, new byte[2 << 20]).join().offset()).isZero();
      assertThat(writer.stats().failures(Reason.TOO_LARGE)).isEqualTo(2);
      assertThat(writer.stats().bufferedBytes()).isZero();
    }
  }

  @Test
  void anUnknownPartitionOrTopicIsNamedAndNotCreated() {
    String topic = cluster.topics().create(2);
    TopicPartition missing = new TopicPartition(Topics.uniqueName("missing"), 0);
    try (RecordWriter writer = writer(topic).build()) {
      CompletableFuture<RecordAddress> beyond = writer.write(2, null, null);
      CompletableFuture<RecordAddress> nowhere = writer.write(Records.of(missing, "k", "v"));
      assertThat(writer.write(1, null, null).join().offset()).isZero();
      assertThat(failureOf(beyond, Reason.UNKNOWN_PARTITION, true))
          .hasMessageContaining(topic + "-2")
          .hasMessageContaining("0 to 1");
      assertThat(failureOf(nowhere, Reason.UNKNOWN_PARTITION, true))
          .hasMessageContaining("does not exist");
      assertThat(cluster.topics().exists(missing.topic())).isFalse();
      assertThat(writer.stats().bufferedBytes()).isZero();

      AdminCalls.await(
          cluster.admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all());
      Group.await().until(() -> cluster.topics().describe(topic).partitions().size() == 3);
      assertThat(writer.write(2, null, null).join().offset()).isZero();
    }
  }

  @Test
  void aRecordThatTheBrokerRefusesIsCertainlyUnwritten() {
    TopicPartition partition =
        cluster.topics().createPartition(Map.of("cleanup.policy", "compact"));
    try (RecordWriter writer = writer(partition.topic()).build()) {
      failureOf(writer.write(0, null, new byte[1]), Reason.REJECTED, true);
      assertThat(writer.write(0, new byte[1], new byte[1]).join().offset()).isZero();
    }
  }

  @Test
  void createsATopicOnlyIfItIsMissing() {
    String topic = Topics.uniqueName("created");
    for (int partitions : new int[] {3, 5}) {
      try (RecordWriter writer =
          writer(topic).createIfMissing(new NewTopic(topic, partitions, (short) 1)).build()) {
        assertThat(writer.write(2, null, null).join().partition())
            .isEqualTo(new TopicPartition(topic, 2));
      }
      assertThat(cluster.topics().describe(topic).partitions()).hasSize(3);
    }
  }

  @Test
  void countsWhatTheLogHolds() {
    TopicPartition partition = cluster.topics().createPartition();
    RecordWriter writer =
        writer(partition.topic(), Map.of("compression.type", "lz4", "linger.ms", 200)).build();
    try (writer) {
      for (int call = 0; call < 3; call++) {
        writer
            .writeAll(Collections.nCopies(100, Records.of(partition, "key", "v".repeat(497))))
            .get(99)
            .join();
      }
    }
    ByteBuffer log = ByteBuffer.wrap(cluster.broker(0).logBytes(partition));
    int batches = 0;
    for (int at = 0; at < log.limit(); at += 12 + log.getInt(at + 8)) {
      batches++;
    }
    WriterStats stats = writer.stats();
    assertThat(stats.records()).isEqualTo(300);
    assertThat(stats.batches()).isEqualTo(batches);
    assertThat(stats.uncompressedBytes()).isEqualTo(300 * 500);
    assertThat(stats.compressedBytes())
        .isEqualTo(log.limit())
        .isLessThan(stats.uncompressedBytes() / 5);
  }

  @Test
  void threadsWithMegabytesInFlightEachKeepTheirOrder() {
    TopicPartition partition = cluster.topics().createPartition();
    try (RecordWriter writer = writer(partition.topic()).build()) {
      Supplier<List<Long>> burst =
          () ->
              writer
                  .writeAll(
                      Collections.nCopies(2_000, Records.of(partition, null, "v".repeat(1_000))))
                  .stream()
                  .map(write -> write.join().offset())
                  .toList();
      List<List<Long>> offsets =
          Stream.generate(
                  () -> CompletableFuture.supplyAsync(burst, task -> new Thread(task).start()))
              .limit(3)
              .toList()
              .stream()
              .map(CompletableFuture::join)
              .toList();
      assertThat(offsets).allSatisfy(ofThread -> assertThat(ofThread).isSorted());
      assertThat(offsets.stream().flatMap(List::stream).sorted())
          .isEqualTo(LongStream.range(0, 6_000).boxed().toList());
      assertThat(writer.stats().bufferedBytes()).isZero();
    }
  }

  @Test
  void aCallbackThatBlocksHoldsUpNoOtherWrite() {
    TopicPartition partition = cluster.topics().createPartition();
    try (RecordWriter writer = writer(partition.topic(), Map.of("linger.ms", 200)).build()) {
      CompletableFuture<RecordAddress> nested =
          writer.write(0, null, null).thenApply(first -> writer.write(0, null, null).join());
      assertThat(nested)
          .succeedsWithin(Duration.ofSeconds(90))
          .isEqualTo(new RecordAddress(partition, 1));
    }
  }

  @Test
  void callbacksThatCloseTheWriterDoNotWaitForEachOther() {
    TopicPartition missing = new TopicPartition(Topics.uniqueName("missing"), 0);
    RecordWriter writer = writer(missing.topic()).build();
    try (writer) {
      List<CompletableFuture<RecordAddress>> closers =
          writer.writeAll(Collections.nCopies(10_000, Records.of(missing, null, null))).stream()
              .map(write -> write.whenComplete((at, failure) -> writer.close()))
              .toList();
      Group.await().until(() -> closers.stream().allMatch(CompletableFuture::isDone));
      assertThatThrownBy(() -> writer.write(0, null, null)).hasMessageContaining("closed");
    }
    assertThat(writer.stats().failures(Reason.UNKNOWN_PARTITION)).isEqualTo(10_000);
    assertThat(writer.stats().bufferedBytes()).isZero();
  }

  @Test
  void slowCallbacksFillTheBufferInsteadOfPilingUpBehindIt() {
    TopicPartition partition = cluster.topics().createPartition();
    int room = 200;
    Thread caller = Thread.currentThread();
    CompletableFuture<Void> gate = new CompletableFuture<>();
    List<CompletableFuture<RecordAddress>> writes = new ArrayList<>();
    RecordWriter writer =
        writer(partition.topic(), Map.of("linger.ms", 100))
            .maxBufferedBytes((long) room * NonBlockingProducer.RECORD_OVERHEAD_BYTES)
            .build();
    try (writer) {
      try {
        for (int call = 0; call < 4; call++) {
          for (CompletableFuture<RecordAddress> write :
              writer.writeAll(Collections.nCopies(room, Records.of(partition, null, null)))) {
            writes.add(write);
            var unused =
                write.thenApply(at -> Thread.currentThread() == caller ? null : gate.join());
          }
          Group.await().until(() -> outcomes(writer.stats()) == writes.size());
          assertThat(writes.stream().filter(write -> !write.isDone()).count())
              .isLessThanOrEqualTo(2L * room);
        }
      } finally {
        gate.complete(null);
      }
    }
    assertThat(writes).allMatch(CompletableFuture::isDone);
    assertThat(writer.stats().bufferedBytes()).isZero();
  }

  private static long outcomes(WriterStats stats) {
    return stats.records() + stats.failures(Reason.BUFFER_FULL);
  }

  @Test
  void aCallWithABadRecordWritesNothing() {
    TopicPartition partition = cluster.topics().createPartition();
    try (RecordWriter writer = writer(partition.topic()).build()) {
      assertThatThrownBy(
              () ->
                  writer.writeAll(
                      List.of(
                          Records.of(partition, "k", "v"),
                          new ProducerRecord<>(partition.topic(), new byte[0]))))
          .hasMessageContaining("names no partition");
      assertThatThrownBy(() -> writer.write(-1, null, null)).hasMessageContaining("-1");
      assertThat(writer.writeAll(List.of())).isEmpty();
      assertThat(writer.write(0, null, null).join().offset()).isZero();
    }
  }

  @Test
  void isIdempotentUnlessPipelinedAndRefusesSettingsThatBreakItsPromises() {
    assertThat(writer("orders").producerSettings())
        .containsEntry("acks", "all")
        .containsEntry("enable.idempotence", true)
        .containsEntry("max.request.size", 16 << 20);
    assertThat(writer("orders").pipelined().producerSettings())
        .containsEntry("enable.idempotence", false)
        .containsEntry("linger.ms", 50)
        .containsEntry("max.in.flight.requests.per.connection", 20);
    Map.of(
            "acks",
            1,
            "retries",
            0,
            "max.block.ms",
            5,
            "transactional.id",
            "id",
            "linger.ms",
            70_000,
            "request.timeout.ms",
            60_000)
        .forEach(
            (name, value) ->
                assertThatThrownBy(writer("orders", Map.of(name, value))::build)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining(name));
    assertThatThrownBy(() -> writer("no such")).hasMessageContaining("'no such'");
    assertThatThrownBy(() -> writer("orders").writeTimeout(Duration.ZERO))
        .hasMessageContaining("writeTimeout");
  }
}
