package io.recordcache.benchmarks.compare;

import static io.recordcache.benchmarks.workload.Dataset.GZIP;
import static io.recordcache.benchmarks.workload.Dataset.LZ4;
import static io.recordcache.benchmarks.workload.Dataset.NONE;
import static io.recordcache.benchmarks.workload.Dataset.SNAPPY;
import static io.recordcache.benchmarks.workload.Dataset.ZSTD;

import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.suite.AttachedBenchmark;
import io.recordcache.benchmarks.suite.DiskStoreBenchmark;
import io.recordcache.benchmarks.suite.GetAllBenchmark;
import io.recordcache.benchmarks.suite.GetBenchmark;
import io.recordcache.benchmarks.suite.ReplayBenchmark;
import io.recordcache.benchmarks.suite.StorageLookupBenchmark;
import io.recordcache.benchmarks.suite.TailBenchmark;
import io.recordcache.benchmarks.workload.Dataset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** Every row of the comparison, and its target. Each suite's Javadoc gives the method. */
final class Rows {
  private static final String CONSUMER = "tuned consumer";
  private static final String ONE_THREAD = "one thread";
  private static final double NO_TARGET = 0;
  private static final int HOT_RECORDS = 50_000;
  private static final List<Dataset> CODECS = List.of(LZ4, ZSTD, SNAPPY, GZIP, NONE);

  private final List<Row> rows = new ArrayList<>();

  private Rows() {}

  static List<Row> all() {
    Rows table = new Rows();
    table.lookups();
    table.threads();
    table.replays();
    table.attached();
    table.storage();
    table.growth(Dataset.TEN_TIMES, "ten times the data");
    table.growth(Dataset.MANY_PARTITIONS, "1,000 partitions");
    table.growth(Dataset.TINY_BATCHES, "70-byte batches");
    table.growth(Dataset.LARGE_BATCHES, "1 MiB batches");
    table.aboveLimit();
    return List.copyOf(table.rows);
  }

  private void lookups() {
    Map<Dataset, Double> targets = Map.of(LZ4, 10.0, ZSTD, 5.0);
    for (Dataset codec : CODECS) {
      addGet(
          "get-memory-" + codec.label(),
          "Warm get, memory, " + name(codec),
          get("warm", codec),
          targets.getOrDefault(codec, NO_TARGET));
    }
    addGet("get-disk-lz4", "Warm get, disk, lz4", get("warm", LZ4).with("medium", Medium.DISK), 8);
    add(
        "get-hot",
        "Warm get among 50,000 consecutive records, lz4",
        get("warm", LZ4).with("span", HOT_RECORDS),
        CONSUMER,
        get("consumer", LZ4).with("span", HOT_RECORDS),
        100);
    rows.add(
        inTurns("get-cold", "Cold get, lz4", get("coldOrConsumer", LZ4), CONSUMER, 1)
            .and(Row.Condition.AT_MOST_TWO_BATCHES));
    add(
        "getall-link",
        "Cold getAll of 1,000 over a 20 ms link, lz4",
        getAll("cold"),
        CONSUMER,
        getAll("consumer"),
        20);
  }

  private void threads() {
    Job uniform = get("warm", LZ4).readAs(Reading.RATE);
    Job hot = uniform.with("span", HOT_RECORDS);
    add(
        "threads-uniform",
        "Warm get from two threads, lz4",
        uniform.onThreads(2),
        ONE_THREAD,
        uniform,
        1.7);
    add(
        "threads-hot",
        "Warm get from two threads, among 50,000",
        hot.onThreads(2),
        ONE_THREAD,
        hot,
        1.7);
  }

  private void replays() {
    for (Dataset codec : List.of(LZ4, ZSTD, SNAPPY, GZIP)) {
      rows.add(
          inTurns(
                  "replay-codec-" + codec.label(),
                  "Warm replay, memory, " + name(codec),
                  replay("warmOrCodecAlone", codec),
                  "codec alone",
                  0.85)
              .and(Row.Condition.NO_ALLOCATION_PER_RECORD));
    }
    for (Medium medium : Medium.values()) {
      warmReplay(medium, LZ4, 3);
      warmReplay(medium, ZSTD, 2);
    }
    for (Dataset codec : List.of(SNAPPY, GZIP, NONE)) {
      addReplay(
          "replay-memory-" + codec.label(),
          "Warm replay, memory, " + name(codec),
          replay("warm", codec),
          NO_TARGET);
    }
    add(
        "replay-decode-threads",
        "Warm replay, decodeThreads(2), zstd",
        replay("warm", ZSTD).with("decodeThreads", 2),
        ONE_THREAD,
        replay("warm", ZSTD),
        1.6);
    addReplay("replay-cold", "Cold replay into disk storage, lz4", replay("coldIntoDisk", LZ4), 1);
  }

  private void warmReplay(Medium medium, Dataset codec, double target) {
    String place = medium.name().toLowerCase(Locale.ROOT);
    rows.add(
        inTurns(
            "replay-" + place + "-" + codec.label(),
            "Warm replay, " + place + ", " + name(codec),
            replay("warmOrConsumer", codec).with("medium", medium),
            CONSUMER,
            target));
  }

  private void attached() {
    Job tail = Job.of(TailBenchmark.class, "sendAndReceive", Reading.LATENCY, Dataset.TAIL);
    rows.add(
        inTurns(
            "attached-cold", "Attached consumer, cold, lz4", poll("coldOrPlain"), CONSUMER, 0.9));
    rows.add(
        inTurns(
            "attached-warm", "Attached consumer, warm, lz4", poll("warmOrPlain"), CONSUMER, 1.3));
    add(
        "attached-link",
        "Attached consumer, warm, over a 20 ms link, lz4",
        poll("warm").with("link", true),
        CONSUMER,
        replay("consumer", LZ4).with("link", true),
        5);
    rows.add(
        inTurns(
            "attached-tail",
            "Attached consumer, latency at the log's end",
            tail,
            "plain consumer",
            1 / 1.1));
  }

  private void storage() {
    Map<String, Double> targets = Map.of("memory", 30.0, "disk", 3.0);
    for (String medium : List.of("memory", "disk")) {
      String work = "Storage lookup of one batch, " + medium;
      add(
          "storage-" + medium,
          work,
          lookUp(medium),
          "RocksDB",
          lookUp("rocksDb"),
          targets.getOrDefault(medium, NO_TARGET));
      add(
          "storage-" + medium + "-iterator",
          work,
          lookUp(medium),
          "RocksDB, iterator kept",
          lookUp("rocksDbReusedIterator"),
          NO_TARGET);
    }
    add(
        "storage-store",
        "Disk store",
        store("store"),
        "plain sequential writes",
        store("plainWrites"),
        0.7);
  }

  private void growth(Dataset dataset, String words) {
    addGet("growth-get-" + dataset.label(), "Warm get, " + words, get("warm", dataset), NO_TARGET);
    addReplay(
        "growth-replay-" + dataset.label(),
        "Warm replay, " + words,
        replay("warm", dataset),
        NO_TARGET);
  }

  private void aboveLimit() {
    add(
        "growth-get-above-limit",
        "Get, twice the data that fits",
        get("aboveLimit", LZ4).readAs(Reading.MIXED_LATENCY),
        CONSUMER,
        get("consumer", LZ4).readAs(Reading.MIXED_LATENCY),
        NO_TARGET);
    addReplay(
        "growth-replay-above-limit",
        "Looping replay, twice the data that fits",
        replay("aboveLimit", LZ4),
        NO_TARGET);
  }

  private void addGet(String id, String work, Job ours, double target) {
    add(id, work, ours, CONSUMER, get("consumer", Objects.requireNonNull(ours.dataset())), target);
  }

  private void addReplay(String id, String work, Job ours, double target) {
    add(
        id,
        work,
        ours,
        CONSUMER,
        replay("consumer", Objects.requireNonNull(ours.dataset())),
        target);
  }

  private void add(String id, String work, Job ours, String against, Job peer, double target) {
    rows.add(new Row(id, work, ours, against, peer, target));
  }

  private static Row inTurns(String id, String work, Job both, String against, double target) {
    return new Row(
        id, work, both.side(Side.OURS), against + ", in turns", both.side(Side.PEER), target);
  }

  private static String name(Dataset codec) {
    return codec == NONE ? "uncompressed" : codec.codec();
  }

  private static Job get(String method, Dataset dataset) {
    return Job.of(GetBenchmark.class, method, Reading.LATENCY, dataset);
  }

  private static Job getAll(String method) {
    return Job.of(GetAllBenchmark.class, method, Reading.DURATION, LZ4).with("link", true);
  }

  private static Job replay(String method, Dataset dataset) {
    return Job.of(ReplayBenchmark.class, method, Reading.PASS, dataset);
  }

  private static Job poll(String method) {
    return Job.of(AttachedBenchmark.class, method, Reading.PASS, LZ4);
  }

  private static Job lookUp(String method) {
    return Job.of(StorageLookupBenchmark.class, method, Reading.LATENCY, null);
  }

  private static Job store(String method) {
    return Job.of(DiskStoreBenchmark.class, method, Reading.SINGLE_SHOTS, null);
  }
}
