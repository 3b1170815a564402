package io.recordcache.proxy.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;

class PartialAnswerTest {
  private static final int BATCH = batch(0).sizeInBytes();

  private static Slice batch(long offset) {
    SimpleRecord record = new SimpleRecord(0, new byte[100]);
    byte[] bytes =
        Utils.toArray(MemoryRecords.withRecords(offset, Compression.NONE, record).buffer());
    return new Slice(bytes, 0, bytes.length, offset, offset + 1, Slice.NONE_ABORTED, null);
  }

  private static Reply reply(long logEnd, long... offsets) {
    return Reply.of(
        new Watermarks(0, logEnd, logEnd),
        LongStream.of(offsets).mapToObj(PartialAnswerTest::batch).toList());
  }

  /** For two partitions from offset 0: at least 4 batches, at most 3 of each and 5 in all. */
  private static PartialAnswer answer(Reply first, Reply second) {
    return new PartialAnswer(
        new Fetch(0, List.of(part(0), part(1)), true, 500, 4 * BATCH, 5 * BATCH, false),
        List.of(first, second));
  }

  private static Fetch.Part part(int partition) {
    PartitionKey key = new PartitionKey("cluster", "topic", new UUID(1, 1), partition);
    return new Fetch.Part(new Route(key, 0, 0, 2), 0, 3 * BATCH);
  }

  @Test
  void onlyTooFewRecordsAtTheEndOfEveryLogAreHeldBack() {
    Reply refused = Reply.failed(new TopicAuthorizationException("no"));

    assertThat(answer(reply(1, 0), reply(0)).awaitsNewRecords()).isTrue();
    assertThat(answer(reply(2, 0), reply(0)).awaitsNewRecords()).isFalse();
    assertThat(answer(reply(2, 0, 1), reply(2, 0, 1)).awaitsNewRecords()).isFalse();
    assertThat(answer(reply(1, 0), refused).awaitsNewRecords()).isFalse();
    assertThat(answer(reply(0), reply(0)).awaitsNewRecords()).isFalse();
  }

  @Test
  void theRestStartsAfterTheHitsWithWhatTheyLeaveOfTheLimits() {
    List<Fetch.Part> parts = List.of(new Fetch.Part(part(0).route(), 1, 2 * BATCH), part(1));

    assertThat(answer(reply(1, 0), reply(0)).rest(70))
        .isEqualTo(new Fetch(0, parts, true, 70, 3 * BATCH, 4 * BATCH, false));
  }

  @Test
  void furtherBatchesStayWithinBothLimits() {
    List<Reply> joined =
        answer(reply(1, 0), reply(0)).plus(List.of(reply(9, 1, 2, 3), reply(9, 0, 1, 2))).replies();

    assertThat(joined.get(0).slices()).extracting(Slice::from).containsExactly(0L, 1L, 2L);
    assertThat(joined.get(1).slices()).extracting(Slice::from).containsExactly(0L, 1L);
    assertThat(joined).allMatch(each -> each.watermarks().high() == 9);
  }

  @Test
  void anErrorReplacesEarlierBatchesAndSilenceKeepsThem() {
    Reply refused = Reply.failed(new TopicAuthorizationException("no"));
    Reply hit = reply(1, 0);

    assertThat(answer(hit, hit).plus(List.of(refused, Reply.empty(Watermarks.UNKNOWN))).replies())
        .containsExactly(refused, hit);
  }
}
