package io.recordcache.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordAddress;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class LookupQueueTest {
  private static final int MIB = 1 << 20;

  /** Lookups may take 40 MiB of it. */
  private final MemoryAccount account = new MemoryAccount(32 * MIB);

  private final LookupQueue<String> queue = new LookupQueue<>(account, 2 * MIB);

  @Test
  void theAccountBoundsAllQueuesTogetherButEachGetsOneBatch() {
    LookupQueue<String> other = new LookupQueue<>(account, 0);
    add(queue, "a", 0, 100);
    add(other, "a", 0, 100);

    var begun = letOut(queue);
    assertThat(begun).hasSize(40);
    assertThat(letOut(other)).hasSize(1);

    begun.subList(0, 2).forEach(queue::end);
    assertThat(letOut(queue)).extracting(each -> each.address.offset()).containsExactly(40L);
  }

  @Test
  void smallBatchesWidenTheWindowForTheirOwnTopicAlone() {
    add(queue, "a", 0, 3000);
    for (int window : new int[] {40, LookupQueue.WINDOW, 3000 - 40 - LookupQueue.WINDOW}) {
      var begun = letOut(queue);
      assertThat(begun).hasSize(window);
      begun.forEach(lookup -> queue.landed(lookup, chunk(100)));
      begun.forEach(queue::end);
    }
    add(queue, "b", 0, 3000);

    assertThat(letOut(queue)).hasSize(40);
  }

  @Test
  void batchesFarLargerThanGuessedAreDroppedAndAskedForAgainWithRoom() {
    add(queue, "a", 0, 301);
    var first = queue.next();
    queue.landed(first, chunk(100));
    queue.end(first);
    Chunk large = chunk(MIB);

    var begun = letOut(queue);
    var dropped = begun.stream().filter(lookup -> queue.landed(lookup, large) == null).toList();

    assertThat(begun).hasSize(300);
    assertThat(dropped.size()).isBetween(260, 270);
    assertThat(account.usedBytes()).isLessThanOrEqualTo(40 * MIB);
    begun.stream().filter(lookup -> !dropped.contains(lookup)).forEach(queue::end);
    dropped.forEach(queue::retry);
    assertThat(letOut(queue)).hasSize(40).allMatch(each -> queue.landed(each, large) != null);
  }

  @Test
  void partitionsTakeTurns() {
    add(queue, "a", 0, 3);
    add(queue, "a", 1, 2);

    assertThat(letOut(queue))
        .extracting(each -> each.address)
        .containsExactly(at("a", 0, 0), at("a", 1, 0), at("a", 0, 1), at("a", 1, 1), at("a", 0, 2));
  }

  @Test
  void aStalledPartitionThatFillsTheAccountDoesNotHoldUpAnother() {
    add(queue, "a", 0, 100);
    letOut(queue);
    add(queue, "a", 1, 100);

    assertThat(letOut(queue)).extracting(each -> each.address).containsExactly(at("a", 1, 0));
  }

  @Test
  void aFailureTakesWithItOnlyThoseOfItsPartitionThatWaitedAllAlong() {
    add(queue, "a", 0, 3);
    add(queue, "a", 1, 1);
    var failed = queue.next();
    queue.add(at("a", 0, 9), "");

    assertThat(queue.abandon(failed))
        .extracting(each -> each.address)
        .containsExactly(at("a", 0, 1), at("a", 0, 2));
    assertThat(letOut(queue))
        .extracting(each -> each.address)
        .containsExactly(at("a", 1, 0), at("a", 0, 9));
  }

  private static void add(LookupQueue<String> queue, String topic, int partition, int count) {
    for (int offset = 0; offset < count; offset++) {
      queue.add(at(topic, partition, offset), "");
    }
  }

  private static List<LookupQueue<String>.Lookup> letOut(LookupQueue<String> queue) {
    return Stream.generate(queue::next).takeWhile(Objects::nonNull).toList();
  }

  private static Chunk chunk(int bytes) {
    Slice slice = new Slice(new byte[bytes], 0, bytes, 0, 1, Slice.NONE_ABORTED, null);
    return new Chunk(
        new PartitionKey("c", "a", new UUID(0, 1), 0), 0, Watermarks.UNKNOWN, List.of(slice));
  }

  private static RecordAddress at(String topic, int partition, long offset) {
    return new RecordAddress(new TopicPartition(topic, partition), offset);
  }
}
