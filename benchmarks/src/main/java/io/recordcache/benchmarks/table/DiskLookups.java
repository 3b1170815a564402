package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.KafkaCluster;
import java.util.List;
import java.util.stream.Stream;

/**
 * Uniform lookups in more records than the heap holds, by a cache of which only the storage is
 * chosen. Every system gets the same keys and values, and its files are in the page cache.
 */
public final class DiskLookups {
  private static final int KEYS = 4_000_000;
  private static final int BATCH_BYTES = Dataset.DEFAULT_BATCH_BYTES;
  private static final String ROCKS = "RocksDB";

  private final Table table = Table.comparison();

  private DiskLookups() {}

  /** zstd, by key and by offset, against each peer at its defaults and at its best. */
  public static Table againstPeers(KafkaCluster kafka) throws Exception {
    DiskLookups lookups = new DiskLookups();
    try (ScratchDirectory directory = new ScratchDirectory()) {
      KeyedTopic topic = KeyedTopic.write(kafka, Scale.of(KEYS), "zstd", BATCH_BYTES);
      Cost before;
      long lmdbBytes;
      try (RecordCache cache = topic.onDisk(directory.path())) {
        lmdbBytes =
            Math.min(
                lookups.compare(topic, cache, Keying.KEY),
                lookups.compare(topic, cache, Keying.OFFSET));
        before = Keying.KEY.uniform(topic, cache).time(Keying.KEY.of(topic, cache)).get(0);
      }
      List<Cost> after = RestartedLookups.measure(topic, directory.path());
      lookups.table.compare("First 10,000 in a new JVM", after.get(0), "before", before);
      lookups.table.compare("After 100,000", after.get(1), "before", before);
      try (RecordCache cache = topic.onDisk(directory.path())) {
        lookups.table.compare(
            "Disk, with the index",
            Cost.bytes(cache.stats().sizeInBytes()),
            "LMDB",
            Cost.bytes(lmdbBytes));
      }
    }
    return lookups.table;
  }

  /** Returns the size of LMDB's file. */
  private long compare(KeyedTopic topic, RecordCache cache, Keying keying) throws Exception {
    try (RocksTable plain = RocksTable.atDefaults(topic, keying);
        RocksTable tuned = RocksTable.tuned(topic, keying);
        LmdbTable lmdb = new LmdbTable(topic, keying)) {
      plain.rocks.db.compactRange();
      tuned.rocks.prepareForLookups();
      List<Cost> costs =
          time(topic, cache, keying, plain::get, tuned::get, lmdb::get, lmdb::getInKeptTransaction);
      List<String> peers = List.of(ROCKS, "tuned RocksDB", "LMDB", "tuned LMDB");
      for (int i = 0; i < peers.size(); i++) {
        if (keying == Keying.KEY && i != 2) {
          table.headline("`get` by key, from disk", costs.get(0), peers.get(i), costs.get(i + 1));
        } else {
          String work = keying == Keying.OFFSET && i == 0 ? "By offset" : "The same";
          table.compare(work, costs.get(0), peers.get(i), costs.get(i + 1));
        }
      }
      return lmdb.sizeInBytes();
    }
  }

  /** By key, from the other kinds of batch, against RocksDB at its defaults. */
  public static Table ofOtherBatches(KafkaCluster kafka) throws Exception {
    return byKey(
        kafka,
        KEYS,
        new Batches("lz4", "lz4", BATCH_BYTES),
        new Batches("snappy", "snappy", BATCH_BYTES),
        new Batches("gzip", "gzip", BATCH_BYTES),
        new Batches("Uncompressed", "none", BATCH_BYTES),
        new Batches("1 MiB batches", "lz4", 1 << 20));
  }

  /** The same for five times the keys, whose index needs a larger heap. */
  public static Table ofTwentyMillionKeys(KafkaCluster kafka) throws Exception {
    return byKey(kafka, 5 * KEYS, new Batches("20 million keys", "zstd", BATCH_BYTES));
  }

  private record Batches(String label, String codec, int bytes) {
    KeyedTopic write(KafkaCluster kafka, int keys) {
      return KeyedTopic.write(kafka, Scale.of(keys), codec, bytes);
    }
  }

  private static Table byKey(KafkaCluster kafka, int keys, Batches... kinds) throws Exception {
    Table table = Table.comparison();
    KeyedTopic first = kinds[0].write(kafka, keys);
    try (RocksTable plain = RocksTable.atDefaults(first, Keying.KEY)) {
      plain.rocks.db.compactRange();
      for (int i = 0; i < kinds.length; i++) {
        KeyedTopic topic = i == 0 ? first : kinds[i].write(kafka, keys);
        try (ScratchDirectory directory = new ScratchDirectory();
            RecordCache cache = topic.onDisk(directory.path())) {
          List<Cost> costs = time(topic, cache, Keying.KEY, plain::get);
          table.compare(kinds[i].label(), costs.get(0), ROCKS, costs.get(1));
        }
      }
    }
    return table;
  }

  /** The cache's cost once it has its pages, and then the peers'. Fails if the cache downloads. */
  static List<Cost> time(
      KeyedTopic topic, RecordCache cache, Keying keying, Gets.Contender... peers) {
    Gets.Contender ours = keying.of(topic, cache);
    Gets gets = keying.uniform(topic, cache);
    gets.settle(cache, ours);
    System.gc();
    long downloaded = cache.stats().bytesFromBrokers();
    List<Cost> costs =
        gets.time(Stream.concat(Stream.of(ours), Stream.of(peers)).toArray(Gets.Contender[]::new));
    if (cache.stats().bytesFromBrokers() > downloaded || cache.stats().errors() > 0) {
      throw new IllegalStateException("The cache was not warm: " + cache.stats());
    }
    return costs;
  }
}
