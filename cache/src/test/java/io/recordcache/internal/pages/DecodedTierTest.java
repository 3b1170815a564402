package io.recordcache.internal.pages;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.cursor.Codec;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.KafkaReference;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.cursor.LogSource;
import io.recordcache.internal.cursor.LogSource.Origin;
import io.recordcache.internal.cursor.Logs;
import io.recordcache.internal.cursor.Row;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.testkit.Seeds;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DecodedTierTest {
  @AutoClose private static final Decoder DECODER = new Decoder(8 << 20, 1, new MemoryAccount());
  private static final byte[] BATCH = Logs.batch(Codec.ZSTD, 0, 10);

  /** One page of 64 records. Its bytes serve for any partition, each a page of its own. */
  private static final Slice ONE_PAGE = stored(Logs.batch(Codec.LZ4, 0, 64));

  @AutoClose private final Pages pages = new Pages(DECODER, 2 << 20);

  @Test
  void oneLookupKeepsAllOfAStoredBatchWhileThereIsRoom() {
    byte[] batch = Logs.batch(Codec.GZIP, 50, 500);
    pages.find(PARTITION, stored(batch), 300);

    for (Row row : KafkaReference.decode(batch).rows()) {
      assertThat(paged(pages, row.offset())).isEqualTo(row);
    }
    assertThat(pages.page(PARTITION, 49)).isNull();
    assertThat(pages.page(PARTITION, 500)).isNull();
    assertThat(pages.page(new TopicPartition("orders", 4), 300)).isNull();
    assertThat(pages.page(new TopicPartition("other", 3), 300)).isNull();
  }

  @Test
  void nothingIsKeptOfDownloadsOrAbortedBatchesOrWithoutRoom() {
    Slice passedThrough = LogSource.whole(BATCH);
    Slice downloaded = passedThrough.with(Slice.NONE_ABORTED, new Origin(7, 5, 1000, true, 0));
    Slice aborted = LogSource.stored(LogSource.whole(BATCH, 0, 10), 7);
    try (Pages off = new Pages(DECODER, 0);
        Pages tiny = new Pages(DECODER, 100)) {
      for (int offset = 0; offset < 10; offset++) {
        assertThat(pages.find(PARTITION, passedThrough, offset)).isNotNull();
        assertThat(pages.find(PARTITION, downloaded, offset)).isNotNull();
        assertThat(pages.find(PARTITION, aborted, offset)).isNull();
        assertThat(off.find(PARTITION, stored(BATCH), offset)).isNotNull();
        assertThat(tiny.find(PARTITION, stored(BATCH), offset)).isNotNull();
      }
      assertThat(List.of(pages, off, tiny)).allMatch(each -> each.page(PARTITION, 3) == null);
    }
  }

  @Test
  void aPageGivesWayToABatchOfAnyOtherProvenance() {
    Slice compacted = LogSource.whole(Logs.batch(Codec.ZSTD, 0, List.of(Logs.entry(9))));
    for (Origin other :
        List.of(
            new Origin(8, 5, 1000, false, 0),
            new Origin(7, 6, 1000, false, 0),
            new Origin(7, 5, 1001, false, 0))) {
      pages.find(PARTITION, stored(BATCH), 0);
      assertThat(paged(pages, 0)).isNotNull();

      assertThat(pages.find(PARTITION, compacted.with(Slice.NONE_ABORTED, other), 0)).isNull();
      assertThat(pages.page(PARTITION, 0)).isNull();
      assertThat(pages.page(PARTITION, 9).isFrom(other)).isTrue();
    }
  }

  @Test
  void pagesOfAnyShapeReadAsKafkaReadsTheirBatches() {
    Random random = new Random(Seeds.forTest(getClass()));
    int encoded = 0;
    for (long base = random.nextLong(1L << 50), i = 0; i < 150; i++) {
      List<Entry> entries = new ArrayList<>();
      int spread = 1 << random.nextInt(5);
      int mix = 1 + random.nextInt(30);
      long next = base;
      for (int n = 1 + random.nextInt(1 << random.nextInt(10)); n > 0; n--) {
        next += random.nextInt(spread);
        entries.add(
            random.nextInt(mix) == 0 ? Logs.randomEntry(random, next++, 2) : Logs.entry(next++));
      }
      byte[] batch = Logs.batch(Codec.withId(random.nextInt(5)), base, entries);
      Map<Long, Row> rows = new HashMap<>();
      KafkaReference.decode(batch).rows().forEach(row -> rows.put(row.offset(), row));
      Slice slice = stored(batch);
      for (long offset = base; offset < next; offset++) {
        Page page = pages.page(PARTITION, offset);
        encoded += page != null && page.symbols != null ? 1 : 0;
        assertThat(
                page == null ? Row.of(pages.find(PARTITION, slice, offset)) : paged(pages, offset))
            .isEqualTo(rows.get(offset));
      }
      base = next;
    }
    assertThat(encoded).isPositive();
  }

  @Test
  void valuesThatDoNotCompressTakeNoMoreThanTheirPlainSize() {
    Random random = new Random(1);
    for (long base = 0; base < 20 * 64; base += 64) {
      List<Entry> entries = new ArrayList<>();
      for (long offset = base; offset < base + 64; offset++) {
        entries.add(new Entry(offset, 0, null, new byte[1000]));
        random.nextBytes(entries.get(entries.size() - 1).value);
      }
      byte[] batch = Logs.batch(Codec.NONE, base, entries);
      pages.find(PARTITION, stored(batch), base);

      assertThat(pages.page(PARTITION, base).symbols).isNull();
      assertThat(pages.page(PARTITION, base).heapBytes()).isLessThan(batch.length + 400);
    }
  }

  @Test
  void aFullTierAdmitsFewOfUniformLookups() {
    Random random = new Random(1);
    try (Pages small = new Pages(DECODER, 2_000_000)) {
      IntStream.range(0, 300).forEach(page -> lookUp(small, page));
      long admitted = random.ints(20_000, 0, 3000).filter(page -> lookUp(small, page)).count();

      assertThat(admitted).isBetween(1L, 20_000L / 50);
    }
  }

  @Test
  void aLoopThatFitsReplacesAnOldHotSetAndOutlastsAScan() {
    try (Pages small = new Pages(DECODER, 2_000_000)) {
      for (int first : new int[] {0, 1000}) {
        IntStream.range(0, 600 * 200).forEach(i -> lookUp(small, first + i % 200));
        assertThat(kept(small, first, first + 200)).isEqualTo(200);
      }
      IntStream.range(2000, 12_000).forEach(page -> lookUp(small, page));
      assertThat(kept(small, 1000, 1200)).isEqualTo(200);
    }
  }

  @Test
  void concurrentLookupsUnderEvictionGetTheirOwnRecords() {
    byte[] log = Logs.log(Codec.LZ4, 40, 20);
    List<Row> rows = KafkaReference.decode(log).rows();
    Slice batches = stored(log);
    try (Pages small = new Pages(DECODER, 20_000)) {
      LongStream wrong =
          new Random(Seeds.forTest(getClass()))
              .longs(20_000, 0, rows.size())
              .parallel()
              .filter(i -> !rows.get((int) i).equals(Row.of(small.find(PARTITION, batches, i))));
      assertThat(wrong).isEmpty();
    }
  }

  private static Slice stored(byte[] log) {
    return LogSource.stored(LogSource.whole(log), 7);
  }

  private static Row paged(Pages pages, long offset) {
    return Row.of(pages.page(PARTITION, offset).record(PARTITION, offset));
  }

  /** Returns whether the lookup put its page in the tier. */
  private static boolean lookUp(Pages pages, int page) {
    TopicPartition partition = new TopicPartition("orders", page);
    boolean missing = pages.page(partition, 0) == null;
    pages.find(partition, ONE_PAGE, 0);
    return missing && pages.page(partition, 0) != null;
  }

  private static long kept(Pages pages, int from, int to) {
    return IntStream.range(from, to)
        .filter(page -> pages.page(new TopicPartition("orders", page), 0) != null)
        .count();
  }
}
