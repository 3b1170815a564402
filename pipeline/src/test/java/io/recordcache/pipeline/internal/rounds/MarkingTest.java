package io.recordcache.pipeline.internal.rounds;

import static io.recordcache.pipeline.internal.rounds.SimulatedPartition.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.pipeline.FencedException;
import io.recordcache.pipeline.Group;
import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.VirtualPartition;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What marks mean, alone and inside transactions. */
class MarkingTest {
  private final SimulatedPartition partition = new SimulatedPartition();
  private final Map<Integer, VirtualPartition<String, String>> shares = new HashMap<>();
  private final Map<Long, ConsumerRecord<String, String>> records = new HashMap<>();
  private final List<String> calls = new ArrayList<>();
  private final Deque<RuntimeException> commitFailures = new ArrayDeque<>();

  private final Producer<?, ?> producer =
      (Producer<?, ?>)
          Proxy.newProxyInstance(
              Producer.class.getClassLoader(),
              new Class<?>[] {Producer.class},
              (proxy, method, arguments) -> {
                if (arguments != null
                    && ((Map<?, ?>) arguments[0]).get(PARTITION)
                        instanceof OffsetAndMetadata next) {
                  calls.add("offset " + next.offset() + next.metadata());
                } else {
                  calls.add(method.getName().replace("Transaction", ""));
                }
                if (method.getName().startsWith("commit") && !commitFailures.isEmpty()) {
                  throw commitFailures.remove();
                }
                return null;
              });

  private void deliver(String round) {
    if (partition.work == null) {
      partition.manual = true;
      partition.start(
          share -> {
            shares.put(share.index(), share);
            share.records().forEach(record -> records.put(record.offset(), record));
          });
    }
    partition.add(round);
    partition.runRound();
  }

  private boolean mark(int share, long offset) {
    return shares.get(share).markAsConsumed(records.get(offset));
  }

  @Test
  void theMarkIsTheEndOfTheUnbrokenPrefixOfDeliveredRecords() {
    deliver("A10 B11 A13 A15 B16");
    assertThat(partition.through()).isEqualTo(-1);
    mark(0, 15);
    assertThat(partition.through()).isEqualTo(10);
    mark(1, 11);
    assertThat(partition.through()).isEqualTo(15);
    mark(1, 16);
    assertThat(partition.through()).isEqualTo(16);
    assertThat(partition.work.queuedBytes()).isZero();
  }

  @Test
  void aGapIsDoneWhenTheRecordsBeforeItAre() {
    deliver("A10 B13");
    partition.addGap(20);
    assertThat(partition.through()).isEqualTo(-1);
    mark(0, 10);
    assertThat(partition.through()).isEqualTo(12);
    shares.get(1).markAsConsumed(records.get(13L), "note");
    assertThat(partition.through()).isEqualTo(20);
    partition.addGap(25);
    deliver("A26");
    assertThat(partition.committable()).isEqualTo(Mark.of(PARTITION, 25).withMetadata("note"));
  }

  @Test
  void nothingToCommitYetIsStillOwned() {
    deliver("A10 B11");
    assertThat(mark(1, 11)).isTrue();
    assertThat(shares.get(1).markAsConsumedSync(records.get(11L))).isTrue();
    assertThat(partition.through()).isEqualTo(-1);
  }

  @Test
  void aMarkCoversEarlierRoundsOfItsVirtualPartition() {
    deliver("A1 B2");
    deliver("A3 B4");
    mark(0, 3);
    assertThat(partition.through()).isEqualTo(1);
    mark(1, 4);
    assertThat(partition.through()).isEqualTo(4);
  }

  @Test
  void anothersRecordIsRefusedAndMarksNothing() {
    deliver("A10 B11 A13");
    assertThatThrownBy(() -> mark(0, 11)).hasMessageContaining("orders-0@11");
    assertThatThrownBy(
            () -> shares.get(0).markAsConsumed(new ConsumerRecord<>("orders", 1, 10, "", "")))
        .hasMessageContaining("orders-1@10");
    assertThat(partition.through()).isEqualTo(-1);
  }

  @Test
  void marksOfAnEarlierAssignmentAreIgnored() {
    deliver("A10");
    partition.tenure.end();
    assertThat(mark(0, 10)).isFalse();
    assertThat(shares.get(0).markAsConsumedSync(records.get(10L))).isFalse();
    assertThat(partition.through()).isEqualTo(-1);
  }

  @ParameterizedTest
  @CsvSource({"false, of 11", "true, of 13"})
  void commitsTheLatestMetadataOrTheCommittedRecordsOwn(boolean exact, String expected) {
    partition.exactMetadata = exact;
    deliver("B11 A13");
    shares.get(0).markAsConsumed(records.get(13L), "of 13");
    shares.get(1).markAsConsumed(records.get(11L), "of 11");
    assertThat(partition.committable()).isEqualTo(Mark.of(PARTITION, 13).withMetadata(expected));
  }

  @Test
  void aSynchronousMarkEndsWithTheCommitItsFailureOrTheAssignment() {
    deliver("A1 A2 A3");
    PartitionProgress<String, String> progress = partition.work.progress();

    CompletableFuture<Boolean> first = markSyncElsewhere(1);
    progress.committed(progress.uncommitted());
    assertThat(first.join()).isTrue();

    CompletableFuture<Boolean> second = markSyncElsewhere(2);
    progress.commitFailed(new TimeoutException("no coordinator"));
    assertThatThrownBy(second::join).hasRootCauseMessage("no coordinator");

    CompletableFuture<Boolean> third = markSyncElsewhere(3);
    partition.work.retire();
    assertThat(third.join()).isFalse();
  }

  private CompletableFuture<Boolean> markSyncElsewhere(long offset) {
    CompletableFuture<Boolean> result =
        CompletableFuture.supplyAsync(
            () -> shares.get(0).markAsConsumedSync(records.get(offset)),
            task -> new Thread(task).start());
    Group.await().until(partition.work.progress()::isCommitAwaited);
    assertThat(result).isNotDone();
    return result;
  }

  @Test
  void whenSplitATransactionsMarksApplyAfterItCommits() {
    deliver("A1 B2");
    shares
        .get(0)
        .transaction(
            producer,
            () -> {
              assertThat(mark(0, 1)).isTrue();
              assertThat(partition.through()).isEqualTo(-1);
            });
    assertThat(calls).containsExactly("begin", "commit");
    assertThat(partition.through()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({"false, -1", "true, 5"})
  void whenCollapsedTheOffsetIsInTheTransactionAndOnlyAStoreNeedsItAgain(
      boolean hasStore, long leftToCommit) {
    partition.maxPartitions = 1;
    partition.hasStore = hasStore;
    deliver("A1 A4 A6");
    shares
        .get(0)
        .transaction(producer, () -> shares.get(0).markAsConsumedSync(records.get(4L), "!"));
    assertThat(calls).containsExactly("begin", "offset 6!", "commit");
    assertThat(partition.through()).isEqualTo(leftToCommit);
  }

  @Test
  void marksOfATransactionThatFailsDoNotCount() {
    deliver("A1 B2");
    assertThatThrownBy(
            () ->
                shares
                    .get(0)
                    .transaction(
                        producer,
                        () -> {
                          mark(0, 1);
                          throw new IOException("in the body");
                        }))
        .hasMessage("in the body");
    commitFailures.add(new KafkaException("in the commit"));
    assertThatThrownBy(() -> shares.get(0).transaction(producer, () -> mark(0, 1)))
        .hasMessage("in the commit");
    assertThatThrownBy(
            () ->
                shares
                    .get(0)
                    .transaction(producer, () -> shares.get(0).transaction(producer, () -> {})))
        .hasMessageContaining("already open");
    assertThat(calls)
        .containsExactly("begin", "abort", "begin", "commit", "abort", "begin", "abort");
    assertThat(partition.through()).isEqualTo(-1);
  }

  @Test
  void aCommitThatTimesOutIsAskedForAgain() {
    deliver("A1 B2");
    commitFailures.add(new TimeoutException("slow"));
    shares.get(0).transaction(producer, () -> mark(0, 1));
    assertThat(calls).containsExactly("begin", "commit", "commit");
    assertThat(partition.through()).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void aTransactionThrowsOnceTheAssignmentIsLost(int maxPartitions) {
    partition.maxPartitions = maxPartitions;
    deliver("A1");
    assertThatThrownBy(() -> shares.get(0).transaction(producer, partition.tenure::end))
        .isInstanceOf(FencedException.class);
    assertThatThrownBy(() -> shares.get(0).transaction(producer, () -> {}))
        .isInstanceOf(FencedException.class);
    assertThat(calls).containsExactly("begin", "abort");
  }

  @Test
  void theVirtualPartitionsOfAPartitionShareOneLock() throws InterruptedException {
    deliver("A1 B2");
    Thread other = new Thread(() -> shares.get(1).synchronize(() -> calls.add("second")));
    shares
        .get(0)
        .synchronize(
            () -> {
              other.start();
              Group.await().until(() -> other.getState() == Thread.State.WAITING);
              calls.add("first");
            });
    other.join();
    assertThat(calls).containsExactly("first", "second");
  }
}
