package io.recordcache.internal.pages;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.recordcache.ForkedJvm;
import io.recordcache.internal.cursor.Codec;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.cursor.LogSource;
import io.recordcache.internal.cursor.Logs;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.storage.RecordStorage;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/**
 * Weighs the pages on a full heap by what the collector cannot free, in a JVM that does nothing
 * else.
 */
class HeapPagesSizeTest {
  private static final long LIMIT = 4 << 20;

  @Test
  void pagesTakeTheirLimitWhateverTheyHold() throws Exception {
    // By default a full collection leaves some garbage in regions that are nearly all alive.
    List<String> options = List.of("-Xmx128m", "-XX:+UseG1GC", "-XX:MarkSweepDeadRatio=0");
    System.out.print(ForkedJvm.run(options, HeapPagesSizeTest.class));
  }

  public static void main(String[] args) {
    weigh("events", Logs.batch(Codec.LZ4, 0, 150), 150, 1);
    weigh("events of many topics", Logs.batch(Codec.LZ4, 0, 20), 20, 500);
    weigh("batches of one record", Logs.batch(Codec.NONE, 0, 1), 1, 1);
    weigh("a large batch", Logs.batch(Codec.LZ4, 0, 10_000), 10_000, 1);
    weigh("random values", randomValues(100, 200), 100, 1);
    weigh("large random values", randomValues(9, 100_000), 9, 1);
  }

  /** Offers the batch, as that of ever more partitions, until much has been evicted. */
  private static void weigh(String name, byte[] batch, int records, int topics) {
    Slice slice = LogSource.whole(batch);
    Decoder decoder = new Decoder(8 << 20, 1, new MemoryAccount());
    PagedLogs logs =
        new PagedLogs(decoder, LIMIT, RecordStorage.inMemory(24 << 20), Integer.MAX_VALUE);
    long offered = 0;
    for (int partition = 0; offered < 3 * LIMIT / 2; partition++) {
      TopicPartition owner = new TopicPartition("topic-" + partition % topics, partition);
      Slice stored = logs.store(owner, slice, 1);
      Page last = null;
      for (long offset = 0; offset < records; offset++) {
        while (logs.page(owner, offset) == null) {
          logs.find(owner, stored, offset);
        }
        Page page = logs.page(owner, offset);
        offered += page == last ? 0 : page.heapBytes();
        last = page;
      }
      logs.storage.delete(PagedLogs.key(owner));
    }
    long full = liveHeap();
    logs.pages.close();
    long pages = full - liveHeap();
    logs.close();
    decoder.close();
    System.out.printf("%s: %.3f of decodedBytes%n", name, (double) pages / LIMIT);
    assertThat(pages).as(name).isCloseTo(LIMIT, withinPercentage(10));
  }

  private static byte[] randomValues(int count, int bytes) {
    Random random = new Random(1);
    List<Entry> entries =
        LongStream.range(0, count).mapToObj(i -> new Entry(i, 0, null, new byte[bytes])).toList();
    entries.forEach(entry -> random.nextBytes(entry.value));
    return Logs.batch(Codec.NONE, 0, entries);
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
