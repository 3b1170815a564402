package io.recordcache.benchmarks.compare;

import static io.recordcache.benchmarks.contender.Trait.ATTACHED;
import static io.recordcache.benchmarks.contender.Trait.CONSUMER;
import static io.recordcache.benchmarks.contender.Trait.COPY;
import static io.recordcache.benchmarks.contender.Trait.DEFAULTS;
import static io.recordcache.benchmarks.contender.Trait.DISK;
import static io.recordcache.benchmarks.contender.Trait.HALF_FITS;
import static io.recordcache.benchmarks.contender.Trait.LARGE_FETCHES;
import static io.recordcache.benchmarks.contender.Trait.LARGE_POLLS;
import static io.recordcache.benchmarks.contender.Trait.LINK;
import static io.recordcache.benchmarks.contender.Trait.ONE_THREAD;
import static io.recordcache.benchmarks.contender.Trait.QUERY;
import static io.recordcache.benchmarks.contender.Trait.ROCKSDB;
import static io.recordcache.benchmarks.contender.Trait.TWO_DECODERS;
import static io.recordcache.benchmarks.workload.Dataset.GZIP;
import static io.recordcache.benchmarks.workload.Dataset.LARGE_BATCHES;
import static io.recordcache.benchmarks.workload.Dataset.LZ4;
import static io.recordcache.benchmarks.workload.Dataset.MANY_PARTITIONS;
import static io.recordcache.benchmarks.workload.Dataset.NONE;
import static io.recordcache.benchmarks.workload.Dataset.PROSE;
import static io.recordcache.benchmarks.workload.Dataset.SNAPPY;
import static io.recordcache.benchmarks.workload.Dataset.TINY_BATCHES;
import static io.recordcache.benchmarks.workload.Dataset.ZSTD;

import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.suite.ColdBenchmark;
import io.recordcache.benchmarks.suite.StorageBenchmark;
import io.recordcache.benchmarks.suite.WarmBenchmark;
import io.recordcache.benchmarks.workload.Dataset;
import java.util.List;

/** The rows of each group that JMH measures. Each suite's Javadoc gives the method. */
public final class Rows {
  private static final String PLAIN = "consumer";
  private static final String LARGE = "16 MiB fetches";
  private static final String ROCKS = "RocksDB";
  private static final Fork REPLAY = Fork.of(WarmBenchmark.class, "replay", Reading.PASS);

  private Rows() {}

  public static List<Row> lookups() {
    Fork get = Fork.of(WarmBenchmark.class, "get", Reading.LATENCY);
    Fork two = Fork.of(WarmBenchmark.class, "getOnThreads", Reading.RATE).onThreads(2);
    Job ours = get.job(LZ4, DEFAULTS);
    String tuned = "tuned " + ROCKS;
    return List.of(
        new Row("`get` by offset, nothing set", ours, tuned, get.job(LZ4, ROCKSDB)).asHeadline(),
        new Row("The same", ours, PLAIN, get.job(LZ4, CONSUMER)),
        new Row("1 KB of prose", get.job(PROSE, DEFAULTS), tuned, get.job(PROSE, ROCKSDB)),
        new Row("Two threads", two.job(LZ4, DEFAULTS), "one", two.job(LZ4, DEFAULTS, ONE_THREAD)));
  }

  public static List<Row> replays() {
    Job consumer = REPLAY.job(LZ4, CONSUMER);
    Fork codec = REPLAY.inGroup("codec");
    Fork shape = REPLAY.inGroup("shape");
    Fork link = REPLAY.inGroup("link");
    Job ofMany = shape.job(MANY_PARTITIONS, CONSUMER, LARGE_POLLS);
    Job distant = link.job(LZ4, CONSUMER, LINK, LARGE_FETCHES);
    return List.of(
        new Row("Warm replay with `read`", REPLAY.job(LZ4), PLAIN, consumer).asHeadline(),
        new Row("With `copy()`", REPLAY.job(LZ4, COPY), PLAIN, consumer),
        new Row("From disk", REPLAY.job(LZ4, DISK), PLAIN, consumer),
        againstConsumer("zstd", codec, ZSTD),
        againstConsumer("zstd, `decodeThreads(2)`", codec, ZSTD, TWO_DECODERS),
        againstConsumer("snappy", codec, SNAPPY),
        againstConsumer("gzip", codec, GZIP),
        againstConsumer("Uncompressed", codec, NONE),
        againstConsumer("1 MiB batches", shape, LARGE_BATCHES),
        againstConsumer("70-byte batches", shape, TINY_BATCHES),
        new Row("1,000 partitions, one query", shape.job(MANY_PARTITIONS, QUERY), PLAIN, ofMany),
        new Row("A reader for each", shape.job(MANY_PARTITIONS), PLAIN, ofMany),
        againstConsumer("Warm attached consumer", REPLAY, LZ4, ATTACHED).asHeadline(),
        new Row("Over a 20 ms link", link.job(LZ4, ATTACHED, LINK), LARGE, distant));
  }

  public static List<Row> misses() {
    Fork mean = Fork.of(WarmBenchmark.class, "get", Reading.MEAN);
    Fork get = Fork.of(ColdBenchmark.class, "get", Reading.DURATION);
    Fork getAll = Fork.of(ColdBenchmark.class, "getAll", Reading.DURATION);
    Fork replay = Fork.of(ColdBenchmark.class, "replay", Reading.PASS);
    Job scan = getAll.job(LZ4, CONSUMER, LINK, LARGE_FETCHES);
    return List.of(
        againstConsumer("Cold `get`", get, LZ4).asHeadline(),
        new Row("`getAll` of 1,000, 20 ms link", getAll.job(LZ4, LINK), LARGE, scan),
        againstConsumer("Replay into disk", replay, LZ4, DISK),
        againstConsumer("Attached consumer", replay.inGroup("attached"), LZ4, ATTACHED),
        againstConsumer("Mean `get`, half fits", mean, LZ4, HALF_FITS),
        againstConsumer("Looping replay, half fits", REPLAY, LZ4, HALF_FITS));
  }

  public static List<Row> storage() {
    Fork load = Fork.of(StorageBenchmark.class, "load", Reading.DURATION);
    Fork store = Fork.of(StorageBenchmark.class, "store", Reading.SINGLE_SHOTS);
    Job disk = load.job(LZ4, DISK);
    return List.of(
        new Row("Read one batch", disk, ROCKS, load.job(LZ4, ROCKSDB)),
        new Row("The same", disk, "iterator kept", load.job(LZ4, ROCKSDB, Trait.KEPT_ITERATOR)),
        new Row(
            "Store, unsynced",
            store.job(LZ4, DISK),
            "plain writes",
            store.job(LZ4, Trait.PLAIN_FILE)));
  }

  private static Row againstConsumer(String work, Fork fork, Dataset dataset, Trait... traits) {
    return new Row(work, fork.job(dataset, traits), PLAIN, fork.job(dataset, CONSUMER));
  }
}
