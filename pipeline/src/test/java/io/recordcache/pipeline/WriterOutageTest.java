package io.recordcache.pipeline;

import static io.recordcache.pipeline.RecordWriterTest.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordAddress;
import io.recordcache.pipeline.WriteException.Reason;
import io.recordcache.pipeline.internal.write.NonBlockingProducer;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** A writer whose broker is gone, silent or coming and going. */
@ResourceLock(Group.RELAY)
class WriterOutageTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);
  private static final int VALUE_BYTES = 1_000 - NonBlockingProducer.RECORD_OVERHEAD_BYTES;

  private final KafkaCluster cluster = KafkaCluster.shared();
  private final Relay relay = cluster.relay();
  private final TopicPartition partition = cluster.topics().createPartition();

  @AfterEach
  void endOutage() {
    relay.reset();
  }

  /** A writer with room for a hundred of the records that {@link #assertBounded} writes. */
  static RecordWriter smallWriter(Map<String, Object> config, TopicPartition partition) {
    return RecordWriter.builder(config, partition.topic())
        .maxBufferedBytes(100_000)
        .writeTimeout(TIMEOUT)
        .build();
  }

  /** Writes until a write succeeds, which on a busy machine may take longer than one timeout. */
  static void awaitWritable(RecordWriter writer) {
    Group.await()
        .ignoreExceptionsInstanceOf(CompletionException.class)
        .until(() -> writer.write(0, null, null).join() != null);
  }

  /** Overfills the buffer of a writer that gets no answers, and checks how every write ends. */
  static void assertBounded(
      RecordWriter writer, TopicPartition partition, boolean certainlyUnwritten) {
    ProducerRecord<byte[], byte[]> record = Records.of(partition, null, "v".repeat(VALUE_BYTES));
    long timedOutBefore = writer.stats().failures(Reason.TIMED_OUT);
    List<CompletableFuture<RecordAddress>> admitted =
        new ArrayList<>(writer.writeAll(Collections.nCopies(99, record)));
    List<CompletableFuture<RecordAddress>> refused =
        new ArrayList<>(writer.writeAll(List.of(record, record)));
    admitted.add(writer.write(record));
    long lastAdmittedAt = System.nanoTime();
    refused.add(writer.write(record));
    assertThat(refused).as("refused before the call returns").allMatch(CompletableFuture::isDone);
    assertThat(writer.stats().bufferedBytes()).isEqualTo(100_000);

    long lastEndedAt =
        CompletableFuture.allOf(admitted.toArray(CompletableFuture<?>[]::new))
            .handle((none, failure) -> System.nanoTime())
            .join();
    assertThat(Duration.ofNanos(lastEndedAt - lastAdmittedAt)).isLessThan(TIMEOUT.plusSeconds(1));
    refused.forEach(write -> failureOf(write, Reason.BUFFER_FULL, true));
    admitted.forEach(write -> failureOf(write, Reason.TIMED_OUT, certainlyUnwritten));
    assertThat(writer.stats().bufferedBytes()).isZero();
    assertThat(writer.stats().failures(Reason.BUFFER_FULL)).isEqualTo(3);
    assertThat(writer.stats().failures(Reason.TIMED_OUT)).isEqualTo(timedOutBefore + 100);
  }

  @Test
  void writesThatNeverLeftAreCertainlyUnwrittenAndStaySoWhenTheBrokerReturns() {
    relay.refuse();
    try (RecordWriter writer = smallWriter(relay.clientConfig(), partition)) {
      assertBounded(writer, partition, true);
      relay.resume();
      awaitWritable(writer);
    }
    assertThat(cluster.broker(0).logBytes(partition).length).isLessThan(VALUE_BYTES);
  }

  @Test
  void writesWithoutAnAnswerAreUnknownAndALateAnswerReleasesNothingTwice() {
    RecordWriter writer = smallWriter(relay.clientConfig(), partition);
    try (writer) {
      awaitWritable(writer);
      relay.stallResponses();
      assertBounded(writer, partition, false);
      relay.resume();
      awaitWritable(writer);
    }
    assertThat(cluster.broker(0).logBytes(partition).length).isGreaterThan(VALUE_BYTES);
    assertThat(writer.stats().bufferedBytes()).isZero();
  }

  @Test
  void retriesNeitherRepeatNorReorder() {
    List<CompletableFuture<RecordAddress>> writes = new ArrayList<>();
    try (RecordWriter writer =
        RecordWriter.builder(relay.clientConfig(), partition.topic())
            .writeTimeout(Duration.ofSeconds(90))
            .build()) {
      for (int outage = 0; outage < 3; outage++) {
        writes.add(writer.write(0, null, null));
        writes.get(writes.size() - 1).join();
        long confirmed = writes.size();
        relay.stallResponses();
        writes.addAll(
            writer.writeAll(
                Collections.nCopies(200, Records.of(partition, null, "v".repeat(VALUE_BYTES)))));
        Group.await().until(() -> cluster.topics().endOffset(partition) > confirmed);
        relay.dropConnections();
        relay.resume();
      }
    }
    for (int n = 0; n < writes.size(); n++) {
      assertThat(writes.get(n).join().offset()).isEqualTo(n);
    }
    assertThat(cluster.topics().endOffset(partition)).isEqualTo(writes.size());
  }
}
