package io.recordcache.benchmarks.demo;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.compaction.CompactedTopic;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * Starts a broker, writes a topic, and reads it with a tuned consumer, a cold cache and a warm one.
 * Then separate processes read it, directly and through {@code recordcache serve}. Last, a consumer
 * rebuilds a compacted topic's state.
 *
 * <p>A relay counts the bytes that cross, and plays the delayed link. It would slow a reader on
 * loopback, so there the time comes from a direct connection, and the bytes from the same reads
 * through the relay.
 */
public final class Demo {
  private static final String LINE = "%-20s %-11s %20s %20s %20s%n";
  private static final List<String> READERS = List.of("KafkaConsumer", "cold cache", "warm cache");
  private static final List<String> PROCESSES =
      List.of("without the proxy", "first through it", "second through it");
  private static final List<String> REBUILDS =
      List.of("without the cache", "first rebuild", "second rebuild");
  private static final int COMPACTED_KEYS = 100_000;
  private static final Duration COMPACTED_MAX_AGE = Duration.ofSeconds(5);
  private static final String LINK = BenchmarkBroker.ROUND_TRIP.toMillis() + " ms link";
  private static final int NARROW_MBITS = 100;
  private static final List<Work> SHOWN =
      List.of(new Work.Gets(100), new Work.KeyGets(100), new Work.Replay());

  /** Done first and not shown, so that the JIT has compiled the readers and the broker. */
  private static final List<Work> REHEARSAL =
      List.of(new Work.Replay(), new Work.Gets(2_000), new Work.KeyGets(300));

  private record Pass(String digest, long nanos, long bytes) {}

  private final Relay relay;

  private Demo(Relay relay) {
    this.relay = relay;
  }

  /** Prints the table, or throws if two readers disagree. */
  public static void run() throws Exception {
    Child.commandJar();
    System.out.printf(
        Locale.ROOT,
        "Starting Kafka, writing %,d JSON events in lz4, and warming up.%n",
        Work.DATASET.records());
    try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().relays(1).start()) {
      Work.DATASET.write(kafka);
      new Demo(kafka.relay()).show(kafka);
    }
  }

  private void show(KafkaCluster kafka) throws Exception {
    String direct = kafka.bootstrapServers();
    REHEARSAL.forEach(work -> passes(work, direct, false));
    printHeading("in one process", READERS);
    for (Work work : SHOWN) {
      List<Pass> counted = passes(work, relay.bootstrapServers(), false);
      print(work.name(), "loopback", passes(work, direct, false), counted);
    }
    relay.roundTrip(BenchmarkBroker.ROUND_TRIP);
    for (Work work : SHOWN) {
      List<Pass> passes = passes(work, relay.bootstrapServers(), true);
      print(work.name(), LINK, passes, passes);
    }
    printHeading("in new processes", PROCESSES);
    relay.bandwidth(NARROW_MBITS * 1_000_000L);
    List<Pass> processes = processes();
    print(new Work.Replay().name(), NARROW_MBITS + " Mbit/s", processes, processes);

    printHeading("a compacted topic", REBUILDS);
    List<Pass> rebuilds = rebuilds(kafka);
    print("rebuild of its state", NARROW_MBITS + " Mbit/s", rebuilds, rebuilds);
    System.out.println();
    System.out.println("Each cell is the time taken and the bytes that the broker sent.");
    System.out.println("Every reader's records are checked. The consumer is tuned for each job.");
    System.out.println(
        "The second rebuild follows a restart, some new writes and a whole compactedMaxAge.");
  }

  /** Does the work with each of the readers in turn, connected beforehand. */
  private List<Pass> passes(Work work, String address, boolean distant) {
    List<Pass> passes = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> consumer = work.connect(address, distant)) {
      passes.add(measure(() -> work.read(consumer)));
    }
    try (RecordCache cache = RecordCache.builder(Map.of("bootstrap.servers", address)).build()) {
      cache.offsets(Work.PARTITION);
      passes.add(measure(() -> work.read(cache)));
      passes.add(measure(() -> work.read(cache)));
    }
    return agreeing(work, passes);
  }

  /** Replays in three processes in turn. The proxy is on their side of the link. */
  private List<Pass> processes() throws IOException, InterruptedException {
    Pass direct = measureProcess(relay.bootstrapServers());
    try (ProxyProcess proxy = ProxyProcess.builder(relay.bootstrapServers()).start()) {
      Pass first = measureProcess(proxy.bootstrapServers());
      Pass second = measureProcess(proxy.bootstrapServers());
      return agreeing(new Work.Replay(), List.of(direct, first, second));
    }
  }

  /**
   * Rebuilds a compacted topic's state without a cache, and twice with a new one on one directory.
   */
  private List<Pass> rebuilds(KafkaCluster kafka) throws Exception {
    CompactedTopic topic =
        CompactedTopic.changing(kafka, COMPACTED_KEYS, Dataset.DEFAULT_BATCH_BYTES);
    Pass direct = measureRebuild(() -> topic.rebuild(relay.clientConfig(), null));
    try (ScratchDirectory directory = new ScratchDirectory()) {
      Runnable cached =
          () -> {
            try (RecordCache cache =
                RecordCache.builder(Map.of())
                    .storage(RecordStorage.onDisk(directory.path(), 1 << 30))
                    .compactedMaxAge(COMPACTED_MAX_AGE)
                    .build()) {
              topic.rebuild(relay.clientConfig(), cache);
            }
          };
      Pass first = measureRebuild(cached);
      topic.writeMore(0.01);
      Thread.sleep(COMPACTED_MAX_AGE.toMillis());
      return List.of(direct, first, measureRebuild(cached));
    }
  }

  /** A rebuild has no digest: it throws unless it ends in the topic's state. */
  private Pass measureRebuild(Runnable rebuild) {
    return measure(
        () -> {
          rebuild.run();
          return new Digest();
        });
  }

  private static List<Pass> agreeing(Work work, List<Pass> passes) {
    List<String> digests = passes.stream().map(Pass::digest).toList();
    if (digests.stream().distinct().count() > 1) {
      throw new IllegalStateException(work.name() + ": the readers' records differ: " + digests);
    }
    return passes;
  }

  private Pass measureProcess(String address) throws IOException, InterruptedException {
    relay.resetCounters();
    ReplayProcess.Result result = ReplayProcess.readFrom(address);
    return new Pass(result.digest(), result.nanos(), relay.traffic().bytesDown());
  }

  private Pass measure(Supplier<Digest> reading) {
    relay.resetCounters();
    long start = System.nanoTime();
    Digest digest = reading.get();
    return new Pass(digest.toString(), System.nanoTime() - start, relay.traffic().bytesDown());
  }

  private static void printHeading(String title, List<String> columns) {
    System.out.println();
    System.out.printf(LINE, title, "", columns.get(0), columns.get(1), columns.get(2));
  }

  private static void print(String work, String where, List<Pass> timed, List<Pass> counted) {
    String[] cells = new String[READERS.size()];
    for (int i = 0; i < cells.length; i++) {
      cells[i] =
          String.format(
              "%s %8s",
              Units.time((double) timed.get(i).nanos()) + ",",
              Units.bytes((double) counted.get(i).bytes()));
    }
    System.out.printf(LINE, work, where, cells[0], cells[1], cells[2]);
  }
}
