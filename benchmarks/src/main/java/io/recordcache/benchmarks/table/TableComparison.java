package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Heap;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.kafka.common.utils.Bytes;

/** A table beside its peers, all in one JVM and with one broker. */
public final class TableComparison {
  /** Whatever is timed from its start has first run on a topic of so many keys, for the JIT. */
  private static final int REHEARSED_KEYS = 100_000;

  private static final int KEYS = 1_000_000;
  private static final int RESTARTS = 3;
  private static final String ROCKS = "tuned RocksDB";

  private final Table table = Table.comparison();
  private final KeyedTopic rehearsal;
  private final KeyedTopic topic;

  private TableComparison(KafkaCluster kafka) {
    rehearsal = KeyedTopic.write(kafka, Scale.of(REHEARSED_KEYS));
    topic = KeyedTopic.write(kafka, Scale.of(KEYS));
  }

  public static Table measure(KafkaCluster kafka) throws Exception {
    return new TableComparison(kafka).compareAll();
  }

  private Table compareAll() throws Exception {
    Cost firstStart = compareRestart();
    long heapPerKey = heapPerKey();
    Starts.globalTable(rehearsal);
    Cost globalTable = Cost.time((double) Starts.globalTable(topic));
    RocksTable.tuned(rehearsal, Keying.KEY).close();
    long start = System.nanoTime();
    try (RocksTable copy = RocksTable.tuned(topic, Keying.KEY)) {
      Objects.requireNonNull(copy.get(topic.lastKey()));
      Cost filling = Cost.time((double) (System.nanoTime() - start));
      table.headline("A table's first start", firstStart, "filling RocksDB", filling);
      table.compare("The same", firstStart, "`GlobalKTable`", globalTable);
      copy.rocks.prepareForLookups();
      try (RecordCache defaults = topic.cache().build()) {
        compareGets(defaults, copy);
      }
    }
    table.row("Heap for each key", heapPerKey + " B");
    return table;
  }

  /** Returns the time of the first start, which also writes the topic to a disk storage. */
  private Cost compareRestart() throws IOException {
    restart(rehearsal, new Samples());
    restart(rehearsal, new Samples());
    Samples restarts = new Samples();
    Cost first = restart(topic, restarts);
    table.compare("Restart", restarts.time(), "first start", first);
    return first;
  }

  private static Cost restart(KeyedTopic topic, Samples restarts) throws IOException {
    try (ScratchDirectory directory = new ScratchDirectory()) {
      Cost first = Cost.time((double) Starts.table(topic, directory.path()));
      for (int i = 0; i < RESTARTS; i++) {
        System.gc(); // A new process would not find the last index on its heap.
        restarts.add((double) Starts.table(topic, directory.path()));
      }
      return first;
    }
  }

  /** All that a table adds to the heap of a cache that keeps no batch. */
  private long heapPerKey() {
    try (RecordCache cache = topic.cache().topics(Pattern.compile("")).build()) {
      cache.partitions(topic.name());
      long before = Heap.liveBytes();
      long keys = cache.table(topic.name()).size();
      return Math.round((double) (Heap.liveBytes() - before) / keys);
    }
  }

  private void compareGets(RecordCache defaults, RocksTable copy) {
    Map<Bytes, byte[]> map = new HashMap<>();
    topic.consume(all -> all.forEach(record -> map.put(Bytes.wrap(record.key()), record.value())));
    List<Cost> present =
        DiskLookups.time(topic, defaults, Keying.KEY, copy::get, key -> map.get(Bytes.wrap(key)));
    table.compare("`get`", present.get(0), ROCKS, present.get(1));
    table.compare("The same", present.get(0), "`HashMap`", present.get(2));

    // An absent key sorts among the others, so that no range of keys rules it out.
    SplittableRandom random = new SplittableRandom(1);
    Supplier<byte[]> absentKeys =
        () -> {
          byte[] key = Events.key(random.nextInt(topic.keys()));
          return Arrays.copyOf(key, key.length + 1);
        };
    List<Cost> absent = new Gets(absentKeys, false).time(Keying.KEY.of(topic, defaults), copy::get);
    table.compare("Absent key", absent.get(0), ROCKS, absent.get(1));
  }
}
