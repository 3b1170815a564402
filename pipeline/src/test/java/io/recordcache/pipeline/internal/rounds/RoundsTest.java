package io.recordcache.pipeline.internal.rounds;

import static io.recordcache.pipeline.internal.rounds.SimulatedPartition.GARBLED;
import static io.recordcache.pipeline.internal.rounds.SimulatedPartition.offsets;
import static io.recordcache.pipeline.internal.rounds.SimulatedPartition.raw;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.pipeline.VirtualPartition;
import io.recordcache.pipeline.VirtualPartitionHandler;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How records are gathered into rounds, split, retried and given up. */
class RoundsTest {
  private final SimulatedPartition partition = new SimulatedPartition();
  private final List<String> seen = new ArrayList<>();

  private void see(VirtualPartition<String, String> share) {
    seen.add((share.collapsed() ? "collapsed " : "") + offsets(share));
  }

  @Test
  void aRoundIsSplitByKeyAndMarkedWholeOnlyWhenAllOfItSucceeds() {
    partition.start(this::see).add("A1 B2 A3");
    partition.add("A4");
    partition.tasks.remove(0).run();
    assertThat(partition.through()).isEqualTo(-1);
    partition.tasks.remove(0).run();
    assertThat(partition.through()).isEqualTo(3);
    partition.runRound();
    assertThat(seen).containsExactly("[1, 3]", "[2]", "[4]");
  }

  @Test
  void eachVirtualPartitionKeepsItsHandlerUntilTheAssignmentEnds() {
    AtomicInteger made = new AtomicInteger();
    partition.startEach(
        () ->
            new VirtualPartitionHandler<>() {
              private final int number = made.incrementAndGet();

              @Override
              public void handle(VirtualPartition<String, String> share) {
                seen.add(number + " " + offsets(share));
              }

              @Override
              public void close() {
                seen.add(number + " closed");
              }
            });
    for (String round : List.of("A1", "B2", "A3")) {
      partition.add(round);
      partition.runRound();
    }
    partition.work.retire();
    partition.work.retire();
    assertThat(seen).containsExactly("1 [1]", "2 [2]", "1 [3]", "1 closed", "2 closed");
  }

  @Test
  void aFailureBacksOffThenRetriesCollapsedWithoutWhatWasMarked() {
    partition.start(
        share -> {
          see(share);
          if (seen.size() == 1) {
            share.markAsConsumed(share.records().get(0));
            throw new IOException("once");
          }
          if (share.failing()) {
            share.markAsConsumed(share.records().get(0));
          }
        });
    partition.add("A1 A2 B3 A4 B5");
    partition.add("A6 B7 A8");
    partition.runRound();
    assertThat(partition.through()).isEqualTo(1);

    partition.now += 99;
    partition.work.retryIfDue();
    assertThat(partition.tasks).isEmpty();
    partition.runAll();
    assertThat(seen).containsExactly("[1, 2, 4]", "[3, 5]", "collapsed [2, 4, 5]", "[6, 8]", "[7]");
    assertThat(partition.through()).isEqualTo(8);
    assertThat(partition.failures).singleElement().isInstanceOf(IOException.class);
  }

  @Test
  void theBackoffDoublesUpToItsLimitAndWithoutADeadLetterHandlerNeverEnds() {
    List<Long> attemptsAt = new ArrayList<>();
    partition.start(
        share -> {
          attemptsAt.add(partition.now);
          throw new AssertionError("always");
        });
    partition.add("A1");
    for (; partition.now <= 1_500; partition.now += 50) {
      partition.work.retryIfDue();
      partition.runRound();
    }
    assertThat(attemptsAt).containsExactly(0L, 100L, 300L, 700L, 1_100L, 1_500L);
    assertThat(partition.through()).isEqualTo(-1);
  }

  @Test
  void theHighestCollapseRequestWins() {
    partition.start(
        share -> {
          see(share);
          share.collapseUntil(share.collapsed() ? 0 : 5);
          share.collapseUntil(3);
        });
    for (String round : List.of("A1", "A2 B3", "B4 A5 A6 B7")) {
      partition.add(round);
      partition.runAll();
    }
    assertThat(seen).containsExactly("[1]", "collapsed [2, 3]", "collapsed [4]", "[5, 6]", "[7]");
  }

  @Test
  void onlyTheRecordToBlameIsGivenUpAndOnlyWhileCollapsed() {
    partition.deadLetters =
        (record, cause) -> seen.add("gave up " + record.offset() + ": " + cause.getMessage());
    partition.start(
        share -> {
          if (offsets(share).contains(2L)) {
            see(share);
            throw new IOException("poison");
          }
        });
    partition.add("A1 B2 A3");
    partition.runAll();
    assertThat(seen)
        .containsExactly(
            "[2]", "collapsed [1, 2, 3]", "collapsed [2]", "collapsed [2]", "gave up 2: poison");
    assertThat(partition.through()).isEqualTo(3);
  }

  @Test
  void aRecordThatDoesNotDeserializeFailsUntilItIsGivenUp() {
    AtomicBoolean deadLettersWork = new AtomicBoolean();
    partition.deadLetters =
        (record, cause) -> {
          if (!deadLettersWork.get()) {
            throw new IOException("the dead-letter topic is away");
          }
          seen.add(new String(record.value(), UTF_8) + " " + cause.getClass().getSimpleName());
        };
    partition
        .start(this::see)
        .add(List.of(raw(1, "k", "v"), raw(2, "k", GARBLED), raw(3, "k", "v")));
    for (int round = 0; round < 6; round++) {
      partition.runRound();
      partition.awaitRetry();
    }
    assertThat(partition.through()).isEqualTo(1);

    deadLettersWork.set(true);
    partition.runAll();
    assertThat(seen).containsExactly("[1]", "garbled RecordDeserializationException", "[3]");
    assertThat(partition.through()).isEqualTo(3);
  }

  @Test
  void whatWasPolledWhileADeserializerWasDownRunsSplitOnceItIsBack() {
    AtomicBoolean down = new AtomicBoolean(true);
    partition.values =
        (topic, bytes) ->
            SimulatedPartition.parse(topic, down.get() ? GARBLED.getBytes(UTF_8) : bytes);
    partition.start(this::see).add("A1 B2 A3 B4");
    partition.add("A5 B6 B7");
    partition.runRound();
    down.set(false);
    partition.runAll();
    assertThat(seen).containsExactly("collapsed [1]", "[2, 4, 6, 7]", "[3, 5]");
    assertThat(partition.failures).hasSize(1);
    assertThat(partition.through()).isEqualTo(7);
  }

  @Test
  void aPartitionerThatThrowsAnErrorCostsOnlyTheSplit() {
    partition.partitioner =
        record -> {
          throw new NoClassDefFoundError("Order");
        };
    partition.start(this::see).add("A1 B2");
    partition.runAll();
    assertThat(seen).containsExactly("collapsed [1, 2]");
    assertThat(partition.failures).singleElement().isInstanceOf(NoClassDefFoundError.class);
  }

  @Test
  void aRetryGetsRecordsThatTheFailedAttemptHasNotTouched() {
    partition.start(
        share -> {
          Headers headers = share.records().get(0).headers();
          seen.add(headers.toArray().length + " header");
          headers.remove("type");
          if (!share.collapsed()) {
            throw new IOException("once");
          }
        });
    ConsumerRecord<byte[], byte[]> record = raw(1, "k", "v");
    record.headers().add("type", new byte[1]);
    partition.add(List.of(record));
    partition.runAll();
    assertThat(seen).containsExactly("1 header", "1 header");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aPartitionerThatThrowsOrCannotBeHashedIsReportedAndItsRoundRunsUnsplit(boolean throwing) {
    partition.partitioner =
        record -> {
          if (record.offset() != 2) {
            return record.key();
          }
          return throwing ? Optional.empty().orElseThrow() : new Object();
        };
    partition.start(this::see).add("A1 B2 B3");
    partition.add("A4 A5 B6");
    partition.runAll();
    assertThat(seen).containsExactly("collapsed [1, 2, 3]", "[4, 5]", "[6]");
    assertThat(partition.failures).hasSize(1);
  }

  @Test
  void nullKeysAreSpreadEvenly() {
    partition.start(share -> seen.add("" + share.records().size()));
    partition.add(LongStream.range(0, 40).mapToObj(n -> raw(n * 4, null, "v")).toList());
    partition.runAll();
    assertThat(seen).containsExactly("10", "10", "10", "10");
  }

  @Test
  void aRejectedTaskIsRetriedAndBringsNoRecordCloserToBeingGivenUp() {
    AtomicInteger rejections = new AtomicInteger(10);
    partition.executor =
        task -> {
          if (rejections.getAndDecrement() > 0) {
            throw new RejectedExecutionException("full");
          }
          task.run();
        };
    partition.deadLetters = (record, cause) -> seen.add("gave up");
    partition.start(this::see).add("A1");
    IntStream.range(0, 10).forEach(attempt -> partition.awaitRetry());
    assertThat(seen).containsExactly("collapsed [1]");
    assertThat(partition.through()).isEqualTo(1);
  }

  @Test
  void roundsGrowUnderBacklogAsFarAsFitsInAQuarterOfTheDrainTimeout() {
    partition.minRoundRecords = 10;
    partition.start(
        share -> {
          seen.add("" + share.records().size());
          partition.now += share.records().size() * (seen.size() < 3 ? 8L : 500L);
        });
    partition.add(LongStream.range(0, 275).mapToObj(n -> raw(n, "k", "v")).toList());
    while (!partition.tasks.isEmpty()) {
      partition.runRound();
    }
    assertThat(seen).containsExactly("10", "125", "125", "10", "5");
  }

  @Test
  void aNewAssignmentWaitsForAHandlerOfTheOldOneAndIgnoresItsCompletion() {
    SimulatedPartition next = new SimulatedPartition();
    partition.start(
        share -> {
          partition.work.retire();
          next.predecessor = partition.work;
          next.start(this::see).add("A1");
          assertThat(next.tasks).isEmpty();
        });
    partition.add("A1");
    partition.runRound();
    assertThat(partition.through()).isEqualTo(-1);
    assertThat(next.through()).isEqualTo(-1);
    next.runRound();
    assertThat(next.through()).isEqualTo(1);
    assertThat(partition.failures).isEmpty();
  }

  @Test
  void drainingLetsTheRunningRoundEndAndStartsNoOther() {
    partition.start(this::see).add("A1");
    partition.add("A2");
    assertThat(partition.work.drain()).isFalse();
    partition.runAll();
    assertThat(partition.work.drain()).isTrue();
    assertThat(partition.through()).isEqualTo(1);
  }
}
