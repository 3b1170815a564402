package io.recordcache.benchmarks.compare;

import static io.recordcache.benchmarks.contender.Trait.ATTACHED;
import static io.recordcache.benchmarks.contender.Trait.CODEC;
import static io.recordcache.benchmarks.contender.Trait.CONSUMER;
import static io.recordcache.benchmarks.contender.Trait.COPY;
import static io.recordcache.benchmarks.contender.Trait.DISK;
import static io.recordcache.benchmarks.contender.Trait.HALF_FITS;
import static io.recordcache.benchmarks.contender.Trait.HOT;
import static io.recordcache.benchmarks.contender.Trait.LARGE_FETCHES;
import static io.recordcache.benchmarks.contender.Trait.LARGE_POLLS;
import static io.recordcache.benchmarks.contender.Trait.LINK;
import static io.recordcache.benchmarks.contender.Trait.ONE_THREAD;
import static io.recordcache.benchmarks.contender.Trait.QUERY;
import static io.recordcache.benchmarks.contender.Trait.RELEASE;
import static io.recordcache.benchmarks.contender.Trait.ROCKSDB;
import static io.recordcache.benchmarks.contender.Trait.ROOM;
import static io.recordcache.benchmarks.contender.Trait.TENTH;
import static io.recordcache.benchmarks.contender.Trait.TWO_DECODERS;
import static io.recordcache.benchmarks.contender.Trait.ZIPF;
import static io.recordcache.benchmarks.workload.Dataset.GZIP;
import static io.recordcache.benchmarks.workload.Dataset.LARGE_BATCHES;
import static io.recordcache.benchmarks.workload.Dataset.LZ4;
import static io.recordcache.benchmarks.workload.Dataset.MANY_PARTITIONS;
import static io.recordcache.benchmarks.workload.Dataset.NONE;
import static io.recordcache.benchmarks.workload.Dataset.PROSE;
import static io.recordcache.benchmarks.workload.Dataset.SNAPPY;
import static io.recordcache.benchmarks.workload.Dataset.TINY_BATCHES;
import static io.recordcache.benchmarks.workload.Dataset.ZSTD;

import io.recordcache.benchmarks.contender.Contender;
import io.recordcache.benchmarks.contender.Trait;
import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.suite.ColdGetBenchmark;
import io.recordcache.benchmarks.suite.ColdReplayBenchmark;
import io.recordcache.benchmarks.suite.DiskStoreBenchmark;
import io.recordcache.benchmarks.suite.GetAllBenchmark;
import io.recordcache.benchmarks.suite.StorageLookupBenchmark;
import io.recordcache.benchmarks.suite.TailBenchmark;
import io.recordcache.benchmarks.suite.WarmBenchmark;
import io.recordcache.benchmarks.workload.Dataset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Every row of the comparison. Each suite's Javadoc gives the method. */
final class Rows {
  /** The rows that a user would choose by, which the table and the chart lead with. */
  static final List<String> LEADING =
      List.of(
          "get-lz4-rocksdb",
          "get-prose-rocksdb",
          "get-lz4-consumer",
          "get-default-consumer",
          "threads-room",
          "replay-lz4-consumer",
          "replay-copy",
          "replay-disk-consumer",
          "shape-many-partitions",
          "replay-attached",
          "link-attached-large",
          "cold-getall-large",
          "cold-get");

  private static final String TUNED = "tuned consumer";
  private static final String LARGE = "consumer, 16 MiB fetches";
  private static final String RELEASED = "the release";
  private static final String DEFAULTS = "Warm get at default settings, ";
  private static final Fork GET = Fork.of(WarmBenchmark.class, "get", Reading.LATENCY);
  private static final Fork REPLAY = Fork.of(WarmBenchmark.class, "replay", Reading.PASS);

  private final List<Row> rows = new ArrayList<>();

  /** The fork of the rows that are being added. Their ids begin with its group. */
  private Fork fork = GET;

  private Rows() {}

  static List<Row> all() {
    Rows table = new Rows();
    table.lookups();
    table.meanLookups();
    table.threads();
    table.replays();
    table.codecsAndShapes();
    table.cold();
    table.storage();
    return List.copyOf(table.rows);
  }

  private void lookups() {
    fork = GET.inGroup("get");
    for (Dataset set : List.of(LZ4, ZSTD, SNAPPY, GZIP, NONE, LARGE_BATCHES, PROSE)) {
      // The sets of events differ only in their batches, which RocksDB does not keep.
      Job rocks = job(set == PROSE ? PROSE : LZ4, ROCKSDB);
      String work = "Warm get with room, " + name(set);
      add(set.label() + "-rocksdb", work, job(set, ROOM), "RocksDB", rocks);
      add(set.label() + "-disk", work + ", disk", job(set, ROOM, DISK), "RocksDB", rocks);
      add(set.label() + "-consumer", work, job(set, ROOM), TUNED, job(set, CONSUMER));
    }
    add("default-consumer", DEFAULTS + "lz4", job(LZ4), TUNED, job(LZ4, CONSUMER));
    for (Dataset set : List.of(LZ4, ZSTD, LARGE_BATCHES)) {
      add("default-" + set.label(), DEFAULTS + name(set), job(set), "RocksDB", job(LZ4, ROCKSDB));
    }
  }

  private void meanLookups() {
    fork = Fork.of(WarmBenchmark.class, "get", Reading.MEAN).inGroup("mean");
    for (Dataset set : List.of(LZ4, ZSTD, NONE, LARGE_BATCHES)) {
      released(set.label(), DEFAULTS + name(set), set);
    }
    released("disk", DEFAULTS + "lz4, disk", LZ4, DISK);
    released("hot", "Warm get among 50,000 records, lz4", LZ4, HOT);
    released("zipf", "Zipf over ten times the decoded tier, zstd", ZSTD, TENTH, ZIPF);
    add("half", "Get, twice the data that fits", job(LZ4, HALF_FITS), TUNED, job(LZ4, CONSUMER));
  }

  private void threads() {
    fork =
        Fork.of(WarmBenchmark.class, "getOnThreads", Reading.RATE).onThreads(2).inGroup("threads");
    String work = "Warm get from two threads, ";
    add("room", work + "with room", job(LZ4, ROOM), "one thread", job(LZ4, ROOM, ONE_THREAD));
    add("hot", work + "among 50,000", job(LZ4, HOT), "one thread", job(LZ4, HOT, ONE_THREAD));
  }

  private void replays() {
    fork = REPLAY.inGroup("replay");
    Job consumer = job(LZ4, CONSUMER);
    String attached = "Attached consumer, warm";
    add("lz4-consumer", "Warm replay, lz4", job(LZ4), TUNED, consumer);
    add("copy", "Warm replay with copy(), lz4", job(LZ4, COPY), TUNED, consumer);
    add("disk-consumer", "Warm replay from disk, lz4", job(LZ4, DISK), TUNED, consumer);
    add("disk-memory", "Warm replay from disk, lz4", job(LZ4, DISK), "from memory", job(LZ4));
    add("lz4-codec", "Warm replay, lz4", job(LZ4), "codec alone", job(LZ4, CODEC));
    add("attached", attached, job(LZ4, ATTACHED), TUNED, consumer);
    add("half", "Looping replay, twice the data that fits", job(LZ4, HALF_FITS), TUNED, consumer);
    released("lz4", "Warm replay, lz4", LZ4);
    released("disk", "Warm replay from disk, lz4", LZ4, DISK);
    released("attached", attached, LZ4, ATTACHED);

    fork = REPLAY.inGroup("link");
    Job distant = job(LZ4, ATTACHED, LINK);
    String work = attached + ", 20 ms link";
    add("attached", work, distant, TUNED, job(LZ4, CONSUMER, LINK));
    add("attached-large", work, distant, LARGE, job(LZ4, CONSUMER, LINK, LARGE_FETCHES));
  }

  private void codecsAndShapes() {
    fork = REPLAY.inGroup("codec");
    for (Dataset set : List.of(ZSTD, SNAPPY, GZIP, NONE)) {
      add(set.label(), "Warm replay, " + name(set), job(set), TUNED, job(set, CONSUMER));
    }
    Job two = job(ZSTD, TWO_DECODERS);
    add("threads", "Warm replay, decodeThreads(2), zstd", two, "one thread", job(ZSTD));

    fork = REPLAY.inGroup("shape");
    String many = "Warm replay, " + name(MANY_PARTITIONS);
    Job consumer = job(MANY_PARTITIONS, CONSUMER, LARGE_POLLS);
    String against = "consumer, 10,000 a poll";
    add("many-partitions", many + ", one query", job(MANY_PARTITIONS, QUERY), against, consumer);
    add("many-readers", many + ", a reader each", job(MANY_PARTITIONS), against, consumer);
    for (Dataset set : List.of(TINY_BATCHES, LARGE_BATCHES)) {
      add(set.label(), "Warm replay, " + name(set), job(set), TUNED, job(set, CONSUMER));
    }
  }

  private void cold() {
    Fork get = Fork.of(ColdGetBenchmark.class, "get", Reading.LATENCY);
    inTurns("cold-get", "Cold get", get, LZ4, TUNED);
    inTurns("cold-get-link", "Cold get, 2 ms link", get.with("linkMs", 2), LZ4, TUNED);
    Fork read = Fork.of(ColdReplayBenchmark.class, "intoDisk", Reading.PASS);
    inTurns("cold-replay", "Cold replay into disk storage", read, LZ4, TUNED);
    Fork poll = Fork.of(ColdReplayBenchmark.class, "attached", Reading.PASS);
    inTurns("cold-attached", "Attached consumer, cold", poll, LZ4, TUNED);
    Fork tail = Fork.of(TailBenchmark.class, "sendAndReceive", Reading.LATENCY);
    inTurns(
        "cold-tail", "Attached consumer at the log's end", tail, Dataset.TAIL, "plain consumer");

    String work = "Cold getAll of 1,000, 20 ms link";
    Job ours = getAll("cold");
    rows.add(new Row("cold-getall", work, ours, TUNED + " that scans", getAll("scan")));
    rows.add(new Row("cold-getall-large", work, ours, LARGE, getAll("scanInLargeFetches")));
  }

  private void storage() {
    String work = "Storage read of one batch, disk";
    rows.add(new Row("storage-disk", work, lookUp("disk"), "RocksDB", lookUp("rocksDb")));
    Job kept = lookUp("rocksDbReusedIterator");
    rows.add(new Row("storage-iterator", work, lookUp("disk"), "RocksDB, iterator kept", kept));
    Job plain = store("plainWrites");
    rows.add(new Row("storage-store", "Disk store", store("store"), "plain writes", plain));
  }

  private Job job(Dataset dataset, Trait... traits) {
    return Job.of(fork, Contender.of(dataset, traits));
  }

  private void add(String id, String work, Job ours, String against, Job peer) {
    rows.add(new Row(fork.group() + "-" + id, work, ours, against, peer));
  }

  private void released(String id, String work, Dataset dataset, Trait... traits) {
    Trait[] old = Stream.concat(Arrays.stream(traits), Stream.of(RELEASE)).toArray(Trait[]::new);
    add(id + "-release", work, job(dataset, traits), RELEASED, job(dataset, old));
  }

  private void inTurns(String id, String work, Fork both, Dataset dataset, String against) {
    Job ours = new Job(both, Turns.OURS, dataset);
    rows.add(new Row(id, work, ours, against, new Job(both, Turns.PEER, dataset)));
  }

  private static String name(Dataset dataset) {
    return switch (dataset) {
      case NONE -> "uncompressed";
      case PROSE -> "1 KB of prose";
      case MANY_PARTITIONS -> "1,000 partitions";
      case TINY_BATCHES -> "70-byte batches";
      case LARGE_BATCHES -> "1 MiB batches";
      default -> dataset.codec();
    };
  }

  private static Job getAll(String method) {
    Fork alone = Fork.of(GetAllBenchmark.class, method, Reading.DURATION);
    return new Job(alone.with("linkMs", 20), null, LZ4);
  }

  private static Job lookUp(String method) {
    return new Job(Fork.of(StorageLookupBenchmark.class, method, Reading.LATENCY), null, null);
  }

  private static Job store(String method) {
    return new Job(Fork.of(DiskStoreBenchmark.class, method, Reading.SINGLE_SHOTS), null, null);
  }
}
