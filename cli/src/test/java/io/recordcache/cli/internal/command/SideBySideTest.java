package io.recordcache.cli.internal.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.ErrorLine;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SideBySideTest {
  private static final List<Integer> PARTITIONS = IntStream.range(0, 100).boxed().toList();

  @Test
  void jobsOverlapAndTheirResultsKeepTheOrder() {
    CountDownLatch together = new CountDownLatch(8);

    var results =
        SideBySide.all(
            PARTITIONS,
            partition -> {
              together.countDown();
              return await(together) ? partition : -1;
            });

    assertThat(results.values()).containsExactlyElementsOf(PARTITIONS);
  }

  @Test
  void aFailureEndsTheOtherJobsBeforeItIsThrown() {
    CountDownLatch secondStarted = new CountDownLatch(1);
    Set<Integer> interrupted = ConcurrentHashMap.newKeySet();

    assertThatThrownBy(
            () ->
                SideBySide.all(
                    List.of(0, 1),
                    partition -> {
                      if (partition == 0 && await(secondStarted)) {
                        throw new CommandException("gone");
                      }
                      secondStarted.countDown();
                      return await(new CountDownLatch(1)) || interrupted.add(partition);
                    }))
        .satisfies(failure -> assertThat(ErrorLine.describe(failure)).isEqualTo("gone"));
    assertThat(interrupted).containsExactly(1);
  }

  /** False if interrupted. */
  private static boolean await(CountDownLatch latch) {
    try {
      latch.await();
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
