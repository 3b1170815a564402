package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.RecordTable;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.Units;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.utils.Bytes;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/**
 * Prints a table's figures beside its peers', all from one JVM and one broker.
 *
 * <p>The arguments are the number of keys and, to run only some parts, their names with commas
 * between them. Give it 1 GB of heap for each million keys.
 */
public final class TableComparison {
  private static final List<String> PARTS =
      List.of("start", "rocksdb", "streams", "get", "hashmap", "write");

  /** Whatever is timed from its start has first run on a topic of so many keys, for the JIT. */
  private static final int REHEARSED_KEYS = 100_000;

  private static final int RESTARTS = 3;

  private final KafkaCluster kafka;
  private final List<String> parts;
  private final KeyedTopic rehearsal;
  private final KeyedTopic topic;
  private double coldStartNanos = Double.NaN;

  private TableComparison(KafkaCluster kafka, int keys, List<String> parts) {
    this.kafka = kafka;
    this.parts = parts;
    rehearsal = KeyedTopic.write(kafka, Math.min(keys, REHEARSED_KEYS));
    topic = KeyedTopic.write(kafka, keys);
  }

  public static void main(String[] arguments) throws IOException, RocksDBException {
    int keys = arguments.length == 0 ? 1_000_000 : Integer.parseInt(arguments[0]);
    List<String> parts = arguments.length < 2 ? PARTS : List.of(arguments[1].split(",", -1));
    if (keys < 1 || !PARTS.containsAll(parts)) {
      throw new IllegalArgumentException("Give a number of keys, and optionally some of " + PARTS);
    }
    try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().start()) {
      System.out.printf(Locale.ROOT, "%,d keys%n", keys);
      new TableComparison(kafka, keys, parts).run();
    }
  }

  private void run() throws IOException, RocksDBException {
    if (parts.contains("start")) {
      compareRestart();
    }
    if (parts.contains("streams")) {
      Starts.globalTable(rehearsal);
      print("cold start", coldStartNanos, "GlobalKTable", (double) Starts.globalTable(topic));
    }
    try (RecordCache defaults = topic.cache().build()) {
      if (parts.contains("rocksdb")) {
        new RocksTable(rehearsal).close();
        long start = System.nanoTime();
        try (RocksTable rocks = new RocksTable(topic)) {
          Objects.requireNonNull(rocks.get(topic.lastKey()));
          print(
              "cold start",
              coldStartNanos,
              "consumer and RocksDB",
              (double) (System.nanoTime() - start));
          compareGets(defaults, rocks);
        }
      } else {
        compareGets(defaults, null);
      }
      if (parts.contains("write")) {
        compareWrites(defaults);
      }
    }
  }

  private void compareRestart() throws IOException {
    double[] restarts = new double[RESTARTS];
    for (KeyedTopic each : List.of(rehearsal, rehearsal, topic)) {
      try (ScratchDirectory directory = new ScratchDirectory()) {
        coldStartNanos = (double) Starts.table(each, directory.path());
        for (int i = 0; i < restarts.length; i++) {
          System.gc(); // A new process would not find the last index on its heap.
          restarts[i] = (double) Starts.table(each, directory.path());
        }
      }
    }
    print("restart", Gets.median(restarts), "cold start", coldStartNanos);
    printHeap();
  }

  /** All that a table adds to the heap of a cache that keeps no batch. */
  private void printHeap() {
    try (RecordCache cache = topic.cache().topics(Pattern.compile("")).build()) {
      cache.partitions(topic.name());
      long before = heapInUse();
      long keys = cache.table(topic.name()).size();
      System.out.printf(
          Locale.ROOT, "heap: %.1f bytes a key%n", (double) (heapInUse() - before) / keys);
    }
  }

  private static long heapInUse() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private void compareGets(RecordCache defaults, @Nullable RocksTable rocks)
      throws RocksDBException {
    if (!parts.contains("get")) {
      return;
    }
    Map<String, Gets.Contender> peers = new LinkedHashMap<>();
    if (rocks != null) {
      rocks.prepareForLookups();
      peers.put("RocksDB", rocks::get);
    }
    if (parts.contains("hashmap")) {
      Map<Bytes, byte[]> map = new HashMap<>();
      topic.consume(
          all -> all.forEach(record -> map.put(Bytes.wrap(record.key()), record.value())));
      peers.put("HashMap", key -> map.get(Bytes.wrap(key)));
    }
    long room = 300L * topic.keys() + (64 << 20);
    try (RecordCache roomy =
        topic.cache().storage(RecordStorage.inMemory(room)).decodedBytes(room).build()) {
      Gets.Contender withRoom = contender(roomy);
      // A batch is decoded on its second use, and holds some fifty of one partition's keys.
      for (int n = 0; n < topic.keys(); n += 3) {
        Objects.requireNonNull(withRoom.get(Events.key(n)));
      }
      Gets.Contender byDefault = contender(defaults);
      byDefault.get(topic.lastKey());
      System.gc();
      compare("get, with room", true, withRoom, peers);
      compare("get, absent key", false, withRoom, peers);
      peers.remove("HashMap");
      compare("get, default settings", true, byDefault, peers);
    }
  }

  private Gets.Contender contender(RecordCache cache) {
    RecordTable<byte[], byte[]> table = cache.table(topic.name());
    return key -> table.get(key).map(ConsumerRecord::value).orElse(null);
  }

  private void compare(
      String work, boolean present, Gets.Contender table, Map<String, Gets.Contender> peers) {
    List<Gets.Contender> all = new ArrayList<>(List.of(table));
    all.addAll(peers.values());
    double[] nanos = Gets.time(topic, present, all);
    int index = 1;
    for (String peer : peers.keySet()) {
      print(work, nanos[0], peer, nanos[index++]);
    }
  }

  private void compareWrites(RecordCache cache) {
    Visibility seen = new Visibility(kafka, topic, cache.table(topic.name()));
    for (int percentile : List.of(50, 99)) {
      int at = seen.table.length * percentile / 100;
      System.out.printf(
          Locale.ROOT,
          "acknowledged to seen, p%d: table %d us, tailing consumer %d us%n",
          percentile,
          seen.table[at] / 1000,
          seen.consumer[at] / 1000);
    }
  }

  private static void print(String work, double tableNanos, String peer, double peerNanos) {
    System.out.printf(
        Locale.ROOT,
        "%s: table %s, %s %s, %.2fx%n",
        work,
        Double.isNaN(tableNanos) ? "not run" : Units.time(tableNanos),
        peer,
        Units.time(peerNanos),
        peerNanos / tableNanos);
  }
}
