package io.recordcache.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.junit.jupiter.api.Test;

class MinBytesBufferTest {
  private static final int BATCH = 100;

  /** For two partitions from offset 0: at least 4 batches, at most 3 of each and 5 in all. */
  private static final Fetch FETCH =
      new Fetch(0, List.of(part(0), part(1)), true, 500, 4 * BATCH, 5 * BATCH, false);

  private static final Reply REFUSED = Reply.failed(new TopicAuthorizationException("no"));

  private final MinBytesBuffer gathered = new MinBytesBuffer(FETCH);

  private static Fetch.Part part(int partition) {
    PartitionKey key = new PartitionKey("cluster", "topic", new UUID(1, 1), partition);
    return new Fetch.Part(new Route(key, 0, 0, 2), 0, 3 * BATCH);
  }

  /** Only the base offset, the length after it, the leader epoch and the format are filled in. */
  private static Slice batch(long offset) {
    ByteBuffer bytes =
        ByteBuffer.allocate(BATCH).putLong(offset).putInt(BATCH - 12).putInt(0).put((byte) 2);
    return new Slice(bytes.array(), 0, BATCH, offset, offset + 1, Slice.NONE_ABORTED, null);
  }

  private static Reply reply(long logEnd, long... offsets) {
    return Reply.of(
        new Watermarks(0, logEnd, logEnd),
        LongStream.of(offsets).mapToObj(MinBytesBufferTest::batch).toList());
  }

  private List<Long> offsets(int part) {
    return gathered.replies().get(part).slices().stream().map(Slice::from).toList();
  }

  @Test
  void onlyBatchesAtTheEndOfEveryLogReachTheEnds() {
    assertThat(MinBytesBuffer.reachTheEnds(FETCH, List.of(reply(1, 0), reply(0)))).isTrue();
    assertThat(MinBytesBuffer.reachTheEnds(FETCH, List.of(reply(1, 0), reply(2, 0)))).isFalse();
    assertThat(MinBytesBuffer.reachTheEnds(FETCH, List.of(reply(0), reply(0)))).isFalse();
  }

  @Test
  void theRestStartsAfterTheBatchesWithWhatTheyLeaveOfTheLimits() {
    List<Fetch.Part> parts = List.of(new Fetch.Part(part(0).route(), 1, 2 * BATCH), part(1));

    assertThat(gathered.add(List.of(reply(1, 0), reply(0)), 70))
        .isEqualTo(new Fetch(0, parts, true, 70, 3 * BATCH, 4 * BATCH, false));
  }

  @Test
  void enoughBytesAnErrorOrTheDeadlineEndTheWait() {
    assertThat(new MinBytesBuffer(FETCH).add(List.of(reply(2, 0, 1), reply(2, 0, 1)), 70)).isNull();
    assertThat(new MinBytesBuffer(FETCH).add(List.of(reply(1, 0), REFUSED), 70)).isNull();
    assertThat(new MinBytesBuffer(FETCH).add(List.of(reply(1, 0), reply(0)), 0)).isNull();
  }

  @Test
  void furtherBatchesStayWithinBothLimits() {
    assertThat(gathered.add(List.of(reply(1, 0), reply(0)), 70)).isNotNull();
    assertThat(gathered.add(List.of(reply(9, 1, 2, 3), reply(9, 0, 1, 2)), 60)).isNull();

    assertThat(offsets(0)).containsExactly(0L, 1L, 2L);
    assertThat(offsets(1)).containsExactly(0L, 1L);
    assertThat(gathered.replies()).allMatch(each -> each.watermarks().high() == 9);
  }

  @Test
  void anErrorReplacesEarlierBatchesAndSilenceKeepsThem() {
    Reply hit = reply(1, 0);

    assertThat(gathered.add(List.of(hit, hit), 70)).isNotNull();
    assertThat(gathered.add(List.of(REFUSED, Reply.empty(Watermarks.UNKNOWN)), 60)).isNull();

    assertThat(gathered.replies()).containsExactly(REFUSED, hit);
  }

  @Test
  void aBatchThatOverlapsThoseBeforeItIsLeftOut() {
    assertThat(gathered.add(List.of(reply(2, 0, 1), reply(0)), 70)).isNotNull();
    assertThat(gathered.add(List.of(reply(2, 1), reply(0)), 60)).isNull();

    assertThat(offsets(0)).containsExactly(0L, 1L);
  }
}
