package io.recordcache.benchmarks.runner;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SamplesTest {
  @Test
  void contendersAlternateAndTheirWarmUpIsLeftOut() throws Exception {
    AtomicInteger calls = new AtomicInteger();
    Callable<Double> next = () -> (double) calls.getAndIncrement();

    List<Samples> both = Samples.inTurns(2, 3, List.of(next, next));

    assertThat(both).extracting(each -> each.percentile(0)).containsExactly(4.0, 5.0);
    assertThat(both).extracting(Samples::median).containsExactly(6.0, 7.0);
    assertThat(both).extracting(each -> each.percentile(100)).containsExactly(8.0, 9.0);
  }
}
