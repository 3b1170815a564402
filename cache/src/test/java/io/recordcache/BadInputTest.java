package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.Topics;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each mistake gets a clear error long before the timeout, and harms nothing that is cached. */
class BadInputTest extends OnSharedBroker {
  private final SampleLog small = SampleLog.small();
  private final RecordCache cache =
      Caches.on(relay, Map.of("default.api.timeout.ms", 3_600_000)).build();

  @BeforeEach
  void fillTheCache() {
    small.assertReplays(cache);
  }

  @AfterEach
  void whatWasCachedIsStillServed() {
    try (cache) {
      relay.resume();
      assertThat(downloadedBy(() -> small.assertReplays(cache))).isZero();
    }
  }

  @Test
  void anUnknownTopicIsAnErrorAndIsNotCreated() {
    String topic = Topics.uniqueName("absent");
    var listing = inBackground(() -> cache.partitions(topic));

    assertEveryCallFails(
        cache, new TopicPartition(topic, 0), UnknownTopicOrPartitionException.class, topic);

    assertThat(failureOf(listing)).isInstanceOf(UnknownTopicOrPartitionException.class);
    assertThat(kafka.topics().exists(topic)).isFalse();
  }

  @Test
  void anUnknownPartitionIsAnErrorThatNamesTheKnownOnes() {
    TopicPartition beyond = new TopicPartition(small.partition.topic(), 1);

    assertEveryCallFails(
        cache, beyond, UnknownTopicOrPartitionException.class, "partitions 0 to 0");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "..", "two words", "../../up"})
  void anIllegalTopicNameIsAnError(String topic) {
    assertEveryCallFails(cache, new TopicPartition(topic, 0), InvalidTopicException.class, topic);
  }

  @Test
  void negativeNumbersAndReversedRangesAreRefusedBeforeAnyRequest() {
    TopicPartition partition = small.partition;
    relay.stall();

    assertEveryCallFails(
        cache, new TopicPartition(partition.topic(), -1), IllegalArgumentException.class, "-1");
    for (ThrowingCallable call :
        List.<ThrowingCallable>of(
            () -> cache.get(partition, -2),
            () -> cache.getAsync(partition, -2).join(),
            () -> cache.getAll(List.of(new RecordAddress(partition, -2))),
            () -> cache.read(partition, -2, 5),
            () -> cache.read(partition, 5, -2),
            () -> cache.read(partition, 5, 2),
            () -> cache.readBackward(partition, -2),
            () -> cache.warm(partition, -2, 5),
            () -> cache.warm(partition, 5, 2))) {
      assertThatIllegalArgumentException()
          .isThrownBy(call)
          .withMessageContaining(partition.toString())
          .withMessageMatching(".*(negative: -2|reversed range \\[5, -?2\\)).*");
    }
  }

  @Test
  void aBrokerThatWasNeverReachedIsNamedLongBeforeTheDefaultTimeout() {
    relay.refuse();
    try (RecordCache unreachable = Caches.on(relay).build()) {
      var lookup = unreachable.getAsync(small.partition, 0);

      assertEveryCallFails(
          unreachable, small.partition, TimeoutException.class, relay.bootstrapServers());

      assertThat(failureOf(lookup))
          .hasMessageContaining("bootstrap.servers")
          .hasMessageNotContaining("after 60");
      relay.resume();
      eventually()
          .ignoreException(TimeoutException.class)
          .untilAsserted(() -> small.assertGets(unreachable, 0));
    }
  }

  @Test
  void aBrokerThatStaysSilentTimesOutAsConfigured() {
    relay.stall();
    try (RecordCache hasty = Caches.on(relay, Map.of("default.api.timeout.ms", 100)).build()) {
      assertEveryCallFails(
          hasty, small.partition, TimeoutException.class, "default.api.timeout.ms");
    }
  }

  @Test
  void aCorruptBatchFailsItsOwnRecordsAndIsNotCached() {
    SampleLog log = SampleLog.write(5, 10, 100);
    List<Consumer<ByteBuffer>> damages =
        List.of(batch -> batch.put(200, (byte) '!'), batch -> batch.putInt(57, 9));
    for (Consumer<ByteBuffer> damage : damages) {
      log.overwrite(2, damage);
      cache.invalidate(log.partition);
      long errors = cache.stats().errors();

      try (RecordReader forward = cache.read(log.partition);
          RecordReader backward = cache.readBackward(log.partition, 50)) {
        log.assertContinues(forward, 0, 20);
        assertCorrupt(log, forward::next);
        for (long offset = 49; offset >= 30; offset--) {
          log.assertContinues(backward, offset, offset + 1);
        }
        assertCorrupt(log, backward::next);
      }
      assertCorrupt(log, () -> cache.get(log.partition, 25));
      assertCorrupt(log, () -> cache.warm(log.partition, 0, 50));
      assertCorrupt(log, () -> log.doors.read(cache, Door.FETCH, 0, 50));
      assertThat(cache.stats().errors()).isGreaterThanOrEqualTo(errors + 5);

      log.overwrite(2, unchanged -> {});
      log.doors.check(cache);
    }
  }

  private static void assertCorrupt(SampleLog log, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOf(CorruptRecordException.class)
        .hasMessageContainingAll(log.partition.toString(), "CRC")
        .hasMessageFindingMatch("offset 2\\d");
  }

  private static void assertEveryCallFails(
      RecordCache cache, TopicPartition partition, Class<?> error, String words) {
    List<Call> calls = List.of(Call.values());
    atOnce(
        calls.size(),
        number ->
            assertThatThrownBy(() -> calls.get(number).on(cache, partition))
                .as("%s", calls.get(number))
                .isInstanceOf(error)
                .hasMessageContainingAll(partition.topic(), words));
  }
}
