package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.pipeline.Group.Protocol;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Virtual partitions whose real partitions change hands. */
class RebalanceTest {
  private static final int PARTITIONS = 4;

  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();

  @ParameterizedTest
  @CsvSource({"CLASSIC, false", "CLASSIC, true", "CONSUMER, false"})
  void keysKeepTheirOrderAndNothingStalls(Protocol protocol, boolean cooperative) {
    Group group = new Group(protocol, PARTITIONS);
    if (cooperative) {
      group.config.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
    }
    Set<TopicPartition> steadyHandled = ConcurrentHashMap.newKeySet();
    try (KeyOrder order = new KeyOrder(group, PARTITIONS);
        VirtualPartitions<String, String> steady = start(group, order, steadyHandled)) {
      // A member that joins and then leaves makes two.
      for (int rebalances = Group.SOAK ? 1_000 : 6; rebalances > 0; rebalances -= 2) {
        writeUntilHandled(order, steadyHandled, PARTITIONS);
        Set<TopicPartition> visitorHandled = ConcurrentHashMap.newKeySet();
        try (VirtualPartitions<String, String> visitor = start(group, order, visitorHandled)) {
          writeUntilHandled(order, visitorHandled, PARTITIONS / 2);
          assertThat(visitor.termination()).isNotDone();
        }
      }
      writeUntilHandled(order, steadyHandled, PARTITIONS);
      order.assertAllHandledInOrder();
      assertThat(steady.termination()).isNotDone();
    }
    assertThat(failures).allMatch(failure -> "injected".equals(failure.getMessage()));
  }

  private VirtualPartitions<String, String> start(
      Group group, KeyOrder order, Set<TopicPartition> handled) {
    return Group.quick(group.source().build())
        .maxPartitions(4)
        .drainTimeout(Duration.ofSeconds(60))
        .onFailure((partition, failure) -> failures.add(failure))
        .start(
            () ->
                partition -> {
                  order.handle(partition);
                  handled.add(partition.topicPartition());
                });
  }

  private static void writeUntilHandled(
      KeyOrder order, Set<TopicPartition> handled, int partitions) {
    handled.clear();
    Group.await()
        .pollInterval(Group.TICK)
        .until(
            () -> {
              order.write();
              return handled.size() >= partitions;
            });
  }

  @ParameterizedTest
  @EnumSource
  void aRevocationStopsWaitingForAStuckHandlerCommitsThePrefixAndIgnoresTheRest(Protocol protocol) {
    Group group = new Group(protocol, 2).write(2, 10, 1);
    ObservedStore store = new ObservedStore();
    CountDownLatch stuck = new CountDownLatch(2);
    CountDownLatch released = new CountDownLatch(1);
    Map<Integer, Boolean> lateMarks = new ConcurrentHashMap<>();
    try (VirtualPartitions<String, String> running =
            VirtualPartitions.over(group.source().marks(store).build())
                .commitInterval(Duration.ofDays(1))
                .drainTimeout(Duration.ofMillis(300))
                .start(
                    () ->
                        partition -> {
                          if (partition.records().get(0).offset() == 0) {
                            partition.markAsConsumed(partition.records().get(3));
                            stuck.countDown();
                          }
                          released.await();
                          lateMarks.putIfAbsent(
                              partition.topicPartition().partition(),
                              partition.markAsConsumedSync(
                                  partition.records().get(partition.records().size() - 1)));
                        });
        Source<String, String> other = group.source().marks(store).build()) {
      Group.await().until(() -> stuck.getCount() == 0);
      ConsumerRecord<String, String> taken = Group.read(other, 1).get(0);
      assertThat(taken.offset()).isEqualTo(4);
      released.countDown();
      Group.await()
          .until(
              () ->
                  store.offsetOf(group.partition(1 - taken.partition())) == 9
                      && lateMarks.size() == 2);
      assertThat(lateMarks).containsEntry(taken.partition(), false);
      assertThat(store.offsetOf(group.partition(taken.partition()))).isEqualTo(3);
      assertThat(running.termination()).isNotDone();
    }
  }

  @ParameterizedTest
  @EnumSource
  void closingDrainsTheRunningRoundWhileServingItsCommits(Protocol protocol) throws Exception {
    Group group = new Group(protocol, 1).write(1, 10, 1);
    CountDownLatch entered = new CountDownLatch(1);
    CountDownLatch closing = new CountDownLatch(1);
    List<Long> seen = new CopyOnWriteArrayList<>();
    VirtualPartitions<String, String> running =
        VirtualPartitions.over(group.source().build())
            .manualMarking()
            .commitInterval(Duration.ofDays(1))
            .drainTimeout(Duration.ofSeconds(90))
            .start(
                () ->
                    partition -> {
                      entered.countDown();
                      closing.await();
                      for (ConsumerRecord<String, String> record :
                          partition.records().subList(0, 5)) {
                        partition.markAsConsumedSync(record);
                        seen.add(group.committed());
                      }
                      partition.markAsConsumed(partition.records().get(7));
                    });
    entered.await();
    Thread closer = new Thread(running::close);
    closer.start();
    Group.await().until(() -> closer.getState() == Thread.State.WAITING);
    closing.countDown();
    closer.join();
    assertThat(seen).containsExactly(1L, 2L, 3L, 4L, 5L);
    assertThat(group.committed()).isEqualTo(8);
    assertThat(running.termination()).isCompleted();
  }
}
