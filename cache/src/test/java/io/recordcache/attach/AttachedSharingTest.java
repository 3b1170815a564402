package io.recordcache.attach;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordCache;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Consumers share downloads, and never depend on one another to make progress. */
class AttachedSharingTest extends ConsumerFixture {
  private static final int COUNT = 1500;
  private static final int VALUE_BYTES = 2000;
  private static final long TOPIC_BYTES = 4L * COUNT * VALUE_BYTES;

  /**
   * A download that is overdue is repeated by design, as happens on a busy machine. As in any long
   * read, one fetch must therefore be a small part of the whole.
   */
  private static final Map<String, Integer> MANY_FETCHES =
      Map.of("max.partition.fetch.bytes", 64 << 10);

  private static List<TopicPartition> partitions;

  @BeforeAll
  static void write() {
    partitions = partitionsOf(kafka.topics().create(4), 4);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (TopicPartition each : partitions) {
      for (int n = 0; n < COUNT; n++) {
        records.add(
            new ProducerRecord<>(each.topic(), each.partition(), null, value(each.partition(), n)));
      }
    }
    kafka.records().write(Map.of(), records);
  }

  private static byte[] value(int partition, long offset) {
    return ByteBuffer.allocate(VALUE_BYTES).putInt(partition).putLong(offset).array();
  }

  /** Checks that a consumer delivers every record once and in order. */
  private static final class Reader {
    final KafkaConsumer<byte[], byte[]> consumer;
    final long[] next = new long[4];

    Reader(KafkaConsumer<byte[], byte[]> consumer) {
      this.consumer = consumer;
    }

    void step() {
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(BRIEFLY)) {
        byte[] expected = value(record.partition(), next[record.partition()]++);
        assertThat(Arrays.equals(record.value(), expected)).isTrue();
      }
    }

    boolean isDone() {
      return Arrays.stream(next).allMatch(offset -> offset == COUNT);
    }

    Reader finish() {
      repeat(this::step, this::isDone);
      return this;
    }
  }

  private Reader newGroupMember(RecordCache cache, String protocol) {
    var consumer = cache.attach(consumer(protocol, newGroup(protocol), MANY_FETCHES));
    consumer.subscribe(List.of(partitions.get(0).topic()));
    return new Reader(consumer);
  }

  @BothProtocols
  void aSecondGroupDownloadsUnderOnePercent(String protocol) {
    RecordCache cache = cache();
    newGroupMember(cache, protocol).finish().consumer.close();
    assertThat(relay.traffic().recordBytes()).isGreaterThan(TOPIC_BYTES);
    relay.resetCounters();

    newGroupMember(cache, protocol).finish();

    assertThat(relay.traffic().bytesDown()).isLessThan(TOPIC_BYTES / 100);
  }

  @BothProtocols
  void fourGroupsStartedTogetherDownloadLittleMoreThanOne(String protocol) throws Exception {
    RecordCache cache = cache();
    CyclicBarrier together = new CyclicBarrier(4);
    List<Callable<Reader>> groups = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      Reader reader = newGroupMember(cache, protocol);
      groups.add(
          () -> {
            together.await();
            return reader.finish();
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(4);
    afterTest(threads::shutdownNow);

    for (Future<Reader> group : threads.invokeAll(groups)) {
      assertThat(group.get().isDone()).isTrue();
    }

    assertThat(relay.traffic().recordBytes()).isBetween(TOPIC_BYTES, TOPIC_BYTES * 12 / 10);
  }

  /** A classic consumer that has sent for the first batches, which no one will now take in. */
  private Reader stuckInADownload(RecordCache cache) {
    Reader reader = new Reader(cache.attach(consumer("classic")));
    reader.consumer.assign(partitions);
    partitions.forEach(reader.consumer::position);
    long fetches = relay.traffic().fetches();
    relay.stallResponses();
    repeat(reader::step, () -> relay.traffic().fetches() > fetches);
    relay.resume();
    return reader;
  }

  @BothProtocols
  void aConsumerDoesNotWaitForOneThatIsNotBeingPolled(String protocol) {
    RecordCache cache = cache();
    Reader stuck = stuckInADownload(cache);

    Reader other = new Reader(fromStart(cache.attach(consumer(protocol)), partitions));

    assertThat(other.finish().isDone()).isTrue();
    assertThat(stuck.finish().isDone()).isTrue();
  }

  @Test
  void aGetDoesNotWaitForTheConsumerThatCallsIt() {
    RecordCache cache = cache();
    Reader stuck = stuckInADownload(cache);

    assertThat(cache.get(partitions.get(2), 0).orElseThrow().value()).isEqualTo(value(2, 0));
    assertThat(stuck.finish().isDone()).isTrue();
  }

  @BothProtocols
  void oneThreadCanPollTwoConsumersAndGetWhatTheyAreAboutToRead(String protocol) {
    RecordCache cache = cache();
    Reader one = new Reader(fromStart(cache.attach(consumer(protocol)), partitions));
    Reader two = new Reader(fromStart(cache.attach(consumer(protocol)), partitions));

    repeat(
        () -> {
          one.step();
          two.step();
          long ahead = Math.min(one.next[1], COUNT - 1);
          assertThat(cache.get(partitions.get(1), ahead).orElseThrow().value())
              .isEqualTo(value(1, ahead));
        },
        () -> one.isDone() && two.isDone());
  }
}
