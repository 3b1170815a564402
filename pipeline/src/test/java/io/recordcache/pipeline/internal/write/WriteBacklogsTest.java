package io.recordcache.pipeline.internal.write;

import static io.recordcache.pipeline.internal.write.WriteBacklogs.IDLE_NANOS;
import static io.recordcache.pipeline.internal.write.WriteBacklogs.MAX_IDLE_PARTITIONS;
import static io.recordcache.pipeline.internal.write.WriteBacklogs.SWEEP_NANOS;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsResult;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.MockProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;

/** A write to a partition that is known goes straight to the producer, and any other waits. */
class WriteBacklogsTest {
  private static final String TOPIC = "wide";
  private static final int PARTITIONS = MAX_IDLE_PARTITIONS + 500;

  private final MockProducer<byte[], byte[]> producer =
      new MockProducer<>(true, null, new ByteArraySerializer(), new ByteArraySerializer());
  private final WriteOutcomes outcomes =
      new WriteOutcomes(
          (reason, unwritten, message, cause) -> {
            throw new AssertionError(message, cause);
          },
          () -> {});
  private final WriteBacklogs backlogs = new WriteBacklogs(producer, admin(), outcomes, 10_000);
  private long now = System.nanoTime();

  @Test
  void anIdlePartitionIsForgottenAndOneInUseIsNot() {
    write(0);
    write(1);
    backlogs.workOff();
    sweepAfter(SWEEP_NANOS);
    sweepAfter(IDLE_NANOS / 2);
    assertThat(write(1)).as("waits").isFalse();
    sweepAfter(IDLE_NANOS / 2);

    assertThat(write(0)).as("waits").isTrue();
    assertThat(write(1)).as("waits").isFalse();
    assertThat(backlogs.workOff()).isFalse();
    assertThat(sentTo()).containsExactlyInAnyOrder(0, 0, 1, 1, 1);
  }

  @Test
  void onlySoManyIdlePartitionsAreKnown() {
    IntStream.range(0, PARTITIONS).forEach(this::write);
    backlogs.workOff();
    sweepAfter(SWEEP_NANOS);
    sweepAfter(SWEEP_NANOS);

    assertThat(IntStream.range(0, PARTITIONS).filter(this::write).count())
        .isEqualTo(PARTITIONS - MAX_IDLE_PARTITIONS);
  }

  @Test
  void aPartitionWithWaitingWritesIsKeptSoThatLaterOnesQueueBehindThem() {
    write(0);
    sweepAfter(IDLE_NANOS);
    sweepAfter(IDLE_NANOS);

    assertThat(write(0)).as("begins another backlog").isFalse();
    backlogs.workOff();
    assertThat(sentTo()).containsExactly(0, 0);
  }

  private boolean write(int partition) {
    return backlogs.send(
        new PendingWrite(
            outcomes,
            new TopicPartition(TOPIC, partition),
            new ProducerRecord<>(TOPIC, partition, null, new byte[0])));
  }

  private void sweepAfter(long nanos) {
    now += nanos;
    backlogs.sweepIfDue(now);
  }

  private List<Integer> sentTo() {
    return producer.history().stream().map(ProducerRecord::partition).toList();
  }

  private static Admin admin() {
    TopicPartitionInfo any = new TopicPartitionInfo(0, null, List.of(), List.of());
    TopicDescription topic =
        new TopicDescription(TOPIC, false, Collections.nCopies(PARTITIONS, any));
    DescribeTopicsResult result =
        new DescribeTopicsResult(null, Map.of(TOPIC, KafkaFuture.completedFuture(topic))) {};
    return (Admin)
        Proxy.newProxyInstance(
            Admin.class.getClassLoader(),
            new Class<?>[] {Admin.class},
            (admin, method, arguments) -> result);
  }
}
