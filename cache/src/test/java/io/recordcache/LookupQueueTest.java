package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LookupQueueTest {
  @ParameterizedTest
  @CsvSource({"0, 1", "8, 8", "100000, 2048"})
  void theHeapBoundsWhatIsUnderWayAndEachEndLetsOneMoreOut(long mebibytes, int window) {
    List<RecordAddress> addresses = LongStream.range(0, 5000).mapToObj(n -> at(0, n)).toList();
    LookupQueue queue = new LookupQueue(addresses, mebibytes << 20, false);

    assertThat(letOut(queue)).isEqualTo(addresses.subList(0, window));
    queue.end(null);
    assertThat(letOut(queue)).containsExactly(at(0, window));
  }

  @Test
  void partitionsTakeTurnsInLogOrderUntilOneIsAbandoned() {
    LookupQueue queue =
        new LookupQueue(
            List.of(at(0, 3), at(0, 1), at(1, 9), at(0, 2), at(1, 8), at(0, 1)),
            Long.MAX_VALUE,
            true);

    assertThat(List.of(queue.next(), queue.next())).containsExactly(at(0, 1), at(1, 8));
    assertThat(queue.abandon(at(0, 1).partition())).containsExactly(at(0, 2), at(0, 3));
    assertThat(letOut(queue)).containsExactly(at(1, 9));
  }

  private static List<RecordAddress> letOut(LookupQueue queue) {
    return Stream.generate(queue::next).takeWhile(Objects::nonNull).toList();
  }

  private static RecordAddress at(int partition, long offset) {
    return new RecordAddress(new TopicPartition("topic", partition), offset);
  }
}
