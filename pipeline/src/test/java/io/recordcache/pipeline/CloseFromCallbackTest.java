package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.pipeline.Group.Protocol;
import io.recordcache.pipeline.internal.rounds.SimulatedPartition;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Closing virtual partitions from the code that they call, which must not wait for itself. */
class CloseFromCallbackTest {
  enum Caller {
    HANDLER,
    HANDLER_THROUGH_SOURCE,
    SUPPLIER,
    ON_FAILURE,
    DEAD_LETTER
  }

  @ParameterizedTest
  @CsvSource({
    "HANDLER, 0, 1",
    "HANDLER, 1, 1",
    "HANDLER, -1, 1",
    "HANDLER_THROUGH_SOURCE, -1, 1",
    "SUPPLIER, -1, 1",
    "ON_FAILURE, -1, -1",
    "DEAD_LETTER, -1, 1"
  })
  void doesNotWaitForTheDrainTimeoutStartsNoOtherRoundAndCommitsTheCallersOwn(
      Caller caller, int threads, long committed) {
    Group group = new Group(Protocol.CONSUMER, 1).write(5);
    CompletableFuture<VirtualPartitions<String, String>> running = new CompletableFuture<>();
    Source<String, String> source = group.source().build();
    Consumer<Caller> closeIf =
        at -> {
          if (at == caller) {
            if (at == Caller.HANDLER_THROUGH_SOURCE) {
              source.close();
            } else {
              running.join().close();
            }
          }
        };
    List<Long> handled = new CopyOnWriteArrayList<>();
    ExecutorService pool = Executors.newSingleThreadExecutor();
    VirtualPartitionsBuilder<String, String> builder =
        Group.quick(source)
            .maxPartitions(1)
            .maxQueuedBytes(1) // One record in each round.
            .drainTimeout(Group.TIMEOUT.multipliedBy(2))
            .onFailure((partition, failure) -> closeIf.accept(Caller.ON_FAILURE))
            .deadLetter(
                caller == Caller.DEAD_LETTER ? 1 : 2,
                (record, cause) -> closeIf.accept(Caller.DEAD_LETTER));
    if (threads >= 0) {
      builder.executor(threads == 0 ? Runnable::run : pool);
    }
    running.complete(
        builder.start(
            () -> {
              closeIf.accept(Caller.SUPPLIER);
              return partition -> {
                handled.addAll(SimulatedPartition.offsets(partition));
                closeIf.accept(Caller.HANDLER);
                closeIf.accept(Caller.HANDLER_THROUGH_SOURCE);
                if (caller == Caller.ON_FAILURE || caller == Caller.DEAD_LETTER) {
                  throw new IOException("injected");
                }
              };
            }));
    try {
      assertThat(running.join().termination()).succeedsWithin(Group.TIMEOUT);
    } finally {
      pool.shutdown();
    }
    assertThat(handled).containsExactly(0L);
    assertThat(group.committed()).isEqualTo(committed);
  }
}
