package io.recordcache.internal.pages;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.cursor.Codec;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.KafkaReference;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.cursor.LogSource;
import io.recordcache.internal.cursor.Logs;
import io.recordcache.internal.cursor.Row;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.pages.fsst.SymbolTrainer;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Seeds;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PagesTest {
  private static final byte[] BATCH = Logs.batch(Codec.ZSTD, 0, 10);
  private static final byte[] LARGER_BATCH = Logs.batch(Codec.LZ4, 0, 200);

  /** The batch of one page. Its bytes serve for any partition. */
  private static final Slice ONE_PAGE = LogSource.whole(Logs.batch(Codec.LZ4, 0, 16));

  private final MemoryAccount account = new MemoryAccount();
  @AutoClose private final Decoder decoder = new Decoder(8 << 20, 1, account);
  private final Map<TopicPartition, Slice> onePages = new HashMap<>();
  @AutoClose private PagedLogs logs = new PagedLogs(decoder, 2 << 20);

  @Test
  void oneLookupKeepsAllOfAStoredBatchWhileThereIsRoom() {
    byte[] batch = Logs.batch(Codec.GZIP, 50, 500);
    logs.find(PARTITION, store(batch, 1), 300);

    for (Row row : KafkaReference.decode(batch).rows()) {
      assertThat(paged(row.offset())).isEqualTo(row);
    }
    assertThat(logs.page(PARTITION, 49)).isNull();
    assertThat(logs.page(PARTITION, 500)).isNull();
    assertThat(logs.page(new TopicPartition("orders", 4), 300)).isNull();
    assertThat(logs.page(new TopicPartition("other", 3), 300)).isNull();
  }

  @Test
  void nothingIsKeptOfDownloadsOrAbortedBatches() {
    Slice aborted = logs.store(PARTITION, LogSource.whole(BATCH, 0, 10), 1);
    assertThat(logs.find(PARTITION, aborted, 3)).isNull();
    Slice uncommitted = aborted.with(Slice.NONE_ABORTED, aborted.origin());
    assertThat(logs.find(PARTITION, uncommitted, 3)).isNotNull();

    store(BATCH, 2);
    Slice passedThrough = LogSource.whole(BATCH);
    Slice downloaded =
        passedThrough.with(Slice.NONE_ABORTED, new LogSource.Origin(7, 5, 1000, true, 0));
    assertThat(logs.find(PARTITION, passedThrough, 3)).isNotNull();
    assertThat(logs.find(PARTITION, downloaded, 3)).isNotNull();

    assertThat(logs.page(PARTITION, 3)).isNull();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2 << 20})
  void aPageGivesWayToANewerCopyOfItsBatch(int heapBytes) {
    open(heapBytes, 64 << 20, 0);
    logs.find(PARTITION, store(LARGER_BATCH, 1), 0);
    assertThat(logs.page(PARTITION, 0).fetchedAtMs()).isEqualTo(1);

    logs.find(PARTITION, store(LARGER_BATCH, 2), 0);
    assertThat(logs.page(PARTITION, 0).fetchedAtMs()).isEqualTo(2);
    assertThat(logs.page(PARTITION, 199).fetchedAtMs()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2 << 20})
  void aDownloadThatLacksRecordsEndsTheirPagesWithoutALookup(int heapBytes) {
    open(heapBytes, 64 << 20, 0);
    Slice both = store(Logs.concat(LARGER_BATCH, Logs.batch(Codec.LZ4, 200, 400)), 1);
    logs.find(PARTITION, both, 0);
    logs.find(PARTITION, both, 200);

    store(Logs.batch(Codec.LZ4, 0, List.of(Logs.entry(199))), 2);

    assertThat(LongStream.range(0, 200)).allMatch(offset -> logs.page(PARTITION, offset) == null);
    assertThat(logs.page(PARTITION, 200)).isNotNull();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2 << 20})
  void pagesOfAnyShapeReadAsKafkaReadsTheirBatches(int heapBytes) {
    open(heapBytes, 256 << 20, 0);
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
      Slice whole = LogSource.whole(batch);
      Slice stored =
          logs.store(
              PARTITION,
              new Slice(
                  whole.array(), whole.start(), whole.end(), base, next, whole.aborted(), null),
              1);
      for (long offset = base; offset < next; offset++) {
        Page page = logs.page(PARTITION, offset);
        encoded += page != null && page.symbols != null ? 1 : 0;
        assertThat(Row.of(logs.get(PARTITION, stored, offset))).isEqualTo(rows.get(offset));
      }
      base = next;
    }
    assertThat(encoded).isPositive();
  }

  @Test
  void valuesThatDoNotCompressStayPlain() {
    Random random = new Random(1);
    for (int partition = 0; partition < 20; partition++) {
      List<Entry> entries = new ArrayList<>();
      for (long offset = 0; offset < 64; offset++) {
        entries.add(new Entry(offset, 0, null, new byte[1000]));
        random.nextBytes(entries.get(entries.size() - 1).value);
      }
      TopicPartition owner = new TopicPartition("orders", partition);
      logs.find(
          owner, logs.store(owner, LogSource.whole(Logs.batch(Codec.NONE, 0, entries)), 1), 0);

      Page page = logs.page(owner, 0);
      assertThat(page.symbols).isNull();
      assertThat(page.heapBytes()).isLessThan((int) page.to() * 1010 + 200);
    }
  }

  @Test
  void aRecreatedTopicsPagesHaveNoPiecesOfTheOldOnesRecords() {
    PageStore store = new PageStore();
    PartitionKey old = PagedLogs.key(PARTITION);
    SymbolTrainer trainer = store.trainer(old);

    assertThat(store.trainer(new PartitionKey("cluster", old.topic(), old.topicId(), 9)))
        .isSameAs(trainer);
    assertThat(store.trainer(new PartitionKey("cluster", old.topic(), new UUID(2, 2), 9)))
        .isNotSameAs(trainer);
    store.forget(old.topic());
    assertThat(store.trainer(old)).isNotSameAs(trainer);
  }

  @Test
  void laterPagesHaveNoPiecesOfABatchThatWasInvalidatedDuringItsBuild() {
    RecordStorage memory = RecordStorage.inMemory(64 << 20);
    List<TopicPartition> toForget = new ArrayList<>();
    InvocationHandler forgetsAfterALoad =
        (proxy, method, arguments) -> {
          Object result = method.invoke(memory, arguments);
          if (method.getName().equals("load") && !toForget.isEmpty()) {
            logs.pages.forget(toForget.remove(0));
          }
          return result;
        };
    Class<?>[] types = {RecordStorage.class};
    Object storage = Proxy.newProxyInstance(types[0].getClassLoader(), types, forgetsAfterALoad);
    logs.close();
    logs = new PagedLogs(decoder, 8 << 20, (RecordStorage) storage, 0);
    Slice enoughToTrain = store(Logs.batch(Codec.LZ4, 0, 20_000), 1);
    toForget.add(PARTITION);
    logs.find(PARTITION, enoughToTrain, 0);

    logs.find(PARTITION, store(Logs.batch(Codec.LZ4, 20_000, 20_200), 2), 20_000);

    assertThat(toForget).isEmpty();
    assertThat(logs.page(PARTITION, 20_000).symbols).isNull();
  }

  @Test
  void aBatchWaitsForOneBuildHoweverOftenItIsLookedUp() {
    Slice stored = store(LARGER_BATCH, 1);
    List<Runnable> tasks = new ArrayList<>();
    logs.builds = tasks::add;
    for (int offset = 0; offset < 200; offset++) {
      assertThat(logs.find(PARTITION, stored, offset)).isNotNull();
    }
    assertThat(logs.page(PARTITION, 0)).isNull();

    tasks.remove(0).run();
    assertThat(tasks).isEmpty();
    assertThat(logs.page(PARTITION, 0)).isNotNull();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLargeBatchGetsPagesOnlyIfTheMemoryAccountHasRoomForIt(boolean hasRoom) {
    List<Entry> entries =
        LongStream.range(0, 4000).mapToObj(n -> new Entry(n, 0, null, new byte[1000])).toList();
    Slice stored = store(Logs.batch(Codec.ZSTD, 0, entries), 1);
    Reservation others = account.newReservation();
    others.resize(hasRoom ? 0 : account.limitBytes());

    assertThat(logs.find(PARTITION, stored, 7).value()).hasSize(1000);
    assertThat(logs.page(PARTITION, 7) != null).isEqualTo(hasRoom);

    others.close();
    logs.nanoTime += TimeUnit.MINUTES.toNanos(1);
    logs.find(PARTITION, stored, 7);
    assertThat(logs.page(PARTITION, 7)).isNotNull();
  }

  @Test
  void aRecordTooLargeForAPageIsTriedOnce() {
    Entry large = new Entry(0, 0, null, new byte[1 << 20]);
    Slice stored = store(Logs.batch(Codec.LZ4, 0, List.of(large)), 1);
    logs.find(PARTITION, stored, 0);
    List<Runnable> tasks = new ArrayList<>();
    logs.builds = tasks::add;

    assertThat(logs.get(PARTITION, stored, 0).value()).hasSize(1 << 20);
    assertThat(tasks).isEmpty();
  }

  @Test
  void aStorageGetsPagesOnlyWhileItHasRoomToSpare() {
    open(0, 2 << 20, 0);
    List<TopicPartition> filling = new ArrayList<>();
    Slice stored = store(LARGER_BATCH, 1);
    while (logs.storage.stats().sizeInBytes() < 1900 << 10) {
      filling.add(new TopicPartition("other", filling.size()));
      logs.store(filling.get(filling.size() - 1), LogSource.whole(LARGER_BATCH), 1);
    }
    logs.find(PARTITION, stored, 0);
    assertThat(logs.page(PARTITION, 0)).isNull();

    filling.forEach(partition -> logs.storage.delete(PagedLogs.key(partition)));
    logs.nanoTime += TimeUnit.SECONDS.toNanos(1);
    logs.find(PARTITION, stored, 0);
    assertThat(logs.page(PARTITION, 0)).isNotNull();
  }

  @Test
  void aFullHeapAdmitsFewOfUniformLookups() {
    Random random = new Random(1);
    openHeapOf(250);
    IntStream.range(0, 300).forEach(this::lookUp);
    long admitted = random.ints(20_000, 0, 3000).filter(this::lookUp).count();

    assertThat(admitted).isBetween(1L, 20_000L / 50);
  }

  @Test
  void aLoopThatFitsReplacesAnOldHotSetAndOutlastsAScan() {
    openHeapOf(260);
    for (int first : new int[] {0, 1000}) {
      IntStream.range(0, 600 * 200).forEach(i -> lookUp(first + i % 200));
      assertThat(kept(first, first + 200)).isEqualTo(200);
    }
    IntStream.range(2000, 12_000).forEach(this::lookUp);
    assertThat(kept(1000, 1200)).isEqualTo(200);
  }

  @Test
  void concurrentLookupsUnderEvictionGetTheirOwnRecords() {
    open(20_000, 64 << 20, 0);
    byte[] log = Logs.log(Codec.LZ4, 40, 20);
    List<Row> rows = KafkaReference.decode(log).rows();
    Slice stored = store(log, 1);
    LongStream wrong =
        new Random(Seeds.forTest(getClass()))
            .longs(20_000, 0, rows.size())
            .parallel()
            .filter(i -> !rows.get((int) i).equals(Row.of(logs.get(PARTITION, stored, i))));
    assertThat(wrong).isEmpty();
  }

  private void open(long heapBytes, long storageBytes, int minStoredBatchBytes) {
    logs.close();
    logs =
        new PagedLogs(
            decoder, heapBytes, RecordStorage.inMemory(storageBytes), minStoredBatchBytes);
  }

  /** Room for so many of {@link #ONE_PAGE} on the heap, and none in the storage. */
  private void openHeapOf(int pages) {
    logs.find(PARTITION, logs.store(PARTITION, ONE_PAGE, 1), 0);
    open((long) pages * logs.page(PARTITION, 0).heapBytes(), 64 << 20, Integer.MAX_VALUE);
  }

  private Slice store(byte[] log, long fetchedAtMs) {
    return logs.store(PARTITION, LogSource.whole(log), fetchedAtMs);
  }

  private Row paged(long offset) {
    return Row.of(logs.page(PARTITION, offset).record(PARTITION, offset));
  }

  /** Returns whether the lookup put its page on the heap. */
  private boolean lookUp(int page) {
    TopicPartition partition = new TopicPartition("orders", page);
    boolean missing = logs.page(partition, 0) == null;
    logs.get(partition, onePages.computeIfAbsent(partition, it -> logs.store(it, ONE_PAGE, 1)), 0);
    return missing && logs.page(partition, 0) != null;
  }

  private long kept(int from, int to) {
    return IntStream.range(from, to)
        .filter(page -> logs.page(new TopicPartition("orders", page), 0) != null)
        .count();
  }
}
