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
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** Weighs a full tier by what the collector cannot free, in a JVM that does nothing else. */
class DecodedTierHeapTest {
  private static final long LIMIT = 8 << 20;

  @Test
  void aFullTierTakesItsLimitWhateverItHolds() throws Exception {
    // By default a full collection leaves some garbage in regions that are nearly all alive.
    List<String> options = List.of("-Xmx128m", "-XX:+UseG1GC", "-XX:MarkSweepDeadRatio=0");
    System.out.print(ForkedJvm.run(options, DecodedTierHeapTest.class));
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
    Slice slice = LogSource.stored(LogSource.whole(batch), 7);
    Decoder decoder = new Decoder(8 << 20, 1, new MemoryAccount());
    Pages pages = new Pages(decoder, LIMIT);
    long offered = 0;
    for (int partition = 0; offered < 3 * LIMIT / 2; partition++) {
      TopicPartition owner = new TopicPartition("topic-" + partition % topics, partition);
      Page last = null;
      for (long offset = 0; offset < records; offset++) {
        while (pages.page(owner, offset) == null) {
          pages.find(owner, slice, offset);
        }
        Page page = pages.page(owner, offset);
        offered += page == last ? 0 : page.heapBytes();
        last = page;
      }
    }
    long full = liveHeap();
    decoder.close();
    decoder = null;
    pages.close();
    pages = null;
    // The batch, and a buffer to decompress it into, are not the tier's: both stay in the heap.
    long tier;
    try (Decoder without = new Decoder(8 << 20, 1, new MemoryAccount())) {
      without.find(Logs.PARTITION, slice, records - 1);
      tier = full - liveHeap();
      without.find(Logs.PARTITION, slice, 0);
    }
    System.out.printf("%s: %.3f of decodedBytes%n", name, (double) tier / LIMIT);
    assertThat(tier).as(name).isCloseTo(LIMIT, withinPercentage(10));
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
