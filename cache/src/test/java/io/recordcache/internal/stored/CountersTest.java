package io.recordcache.internal.stored;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class CountersTest {
  @Test
  void tenThousandTopicsHaveABoundedNumberOfCountsThatAddUpToTheTotals() {
    Counters counters = new Counters();
    List<TopicCount> counts = new ArrayList<>();
    var unused = counters.watch(counts::add);
    for (int n = 0; n < 10_000; n++) {
      TopicCounters topic = counters.of("topic-" + n);
      topic.hit(3);
      topic.downloaded(5);
      topic.miss(MissReason.EVICTED);
    }

    assertThat(counts.stream().map(TopicCount::topic).distinct())
        .hasSize(Counters.MAX_TOPICS + 1)
        .contains("topic-0", "other");
    assertThat(
            counts.stream()
                .collect(
                    Collectors.groupingBy(
                        TopicCount::kind, Collectors.summingLong(count -> count.value().sum()))))
        .containsEntry(TopicCount.Kind.SERVED_BYTES, 30_000L)
        .containsEntry(TopicCount.Kind.DOWNLOADED_BYTES, 50_000L)
        .containsEntry(TopicCount.Kind.MISSES, 10_000L);
    assertThat(counters.bytesFromCache()).isEqualTo(30_000);
  }

  @Test
  void theLatestReasonForAnOffsetCountsAndALongReplayForgetsNone() {
    MissReasons reasons = new MissReasons();
    reasons.expect(0, 100, MissReason.EVICTED);
    reasons.expect(0, 100, MissReason.COMPACTED);
    for (int offset = 0; offset < 50; offset++) {
      reasons.expect(offset, offset + 1, MissReason.EVICTED);
    }

    assertThat(List.of(0, 49, 50, 100))
        .map(offset -> reasons.at(offset))
        .containsExactly(
            MissReason.EVICTED, MissReason.EVICTED, MissReason.COMPACTED, MissReason.NEVER_STORED);
  }
}
