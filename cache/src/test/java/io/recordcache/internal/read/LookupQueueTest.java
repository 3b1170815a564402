package io.recordcache.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordAddress;
import java.util.ArrayList;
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
  @CsvSource({"0, 1", "64, 8", "100000, 128"})
  void theHeapAndACeilingBoundWhatIsUnderWayAndEachEndLetsOneMoreOut(long mebibytes, int window) {
    List<RecordAddress> addresses = LongStream.range(0, 5000).mapToObj(n -> at(0, n)).toList();
    LookupQueue queue = new LookupQueue(addresses, mebibytes << 20, false);

    assertThat(letOut(queue)).isEqualTo(addresses.subList(0, window));
    queue.end(at(0, 0).partition(), 0);
    assertThat(letOut(queue)).containsExactly(at(0, window));
  }

  @Test
  void smallBatchesWidenTheWindowForTheirOwnTopicAlone() {
    TopicPartition other = new TopicPartition("other", 0);
    List<RecordAddress> addresses = new ArrayList<>();
    LongStream.range(0, 3000).forEach(n -> addresses.add(at(0, n)));
    LongStream.range(1, 3000).forEach(n -> addresses.add(new RecordAddress(other, n)));
    LookupQueue queue = new LookupQueue(addresses, 64 << 20, false);

    for (int window : new int[] {8, LookupQueue.WINDOW, 3000 - 8 - LookupQueue.WINDOW}) {
      List<RecordAddress> begun = letOut(queue);
      assertThat(begun).hasSize(window);
      begun.forEach(address -> queue.end(address.partition(), 100));
    }

    assertThat(letOut(queue)).hasSize(8).allMatch(address -> address.partition().equals(other));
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
