package io.recordcache.benchmarks.demo;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.DatasetWriter;
import io.recordcache.benchmarks.workload.Units;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Starts a broker, writes a topic, and reads it with a tuned consumer, a cold cache and a warm one.
 * Then separate processes read it, directly and through {@code recordcache serve}.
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
  public static void run() {
    System.getProperties().putIfAbsent("recordcache.jar", "cli/target/recordcache.jar");
    Path command = Path.of(System.getProperty("recordcache.jar"));
    if (!Files.isRegularFile(command)) {
      throw new IllegalStateException(
          command + " is missing; run mvn -q -Pdemo package in the project's root");
    }
    System.out.printf(
        Locale.ROOT,
        "Starting Kafka, writing %,d JSON events in lz4, and warming up.%n",
        Work.DATASET.records());
    try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().relays(1).start()) {
      DatasetWriter.ensure(kafka.bootstrapServers(), Work.DATASET);
      new Demo(kafka.relay()).show(kafka.bootstrapServers());
    }
  }

  private void show(String direct) {
    relay.parseRequests(false);
    REHEARSAL.forEach(work -> passes(work, direct, false));
    printHeading("in one process", READERS);
    for (Work work : SHOWN) {
      List<Pass> counted = passes(work, relay.bootstrapServers(), false);
      print(work, "loopback", passes(work, direct, false), counted);
    }
    relay.roundTrip(BenchmarkBroker.ROUND_TRIP);
    for (Work work : SHOWN) {
      List<Pass> passes = passes(work, relay.bootstrapServers(), true);
      print(work, LINK, passes, passes);
    }
    printHeading("in new processes", PROCESSES);
    relay.bandwidth(NARROW_MBITS * 1_000_000L);
    List<Pass> processes = processes();
    print(new Work.Replay(), NARROW_MBITS + " Mbit/s", processes, processes);
    System.out.println();
    System.out.println("Each cell is the time taken and the bytes that the broker sent.");
    System.out.println("All in a row read the same records. The consumer is tuned for each job.");
  }

  /** Does the work with each of the readers in turn, connected beforehand. */
  private List<Pass> passes(Work work, String address, boolean distant) {
    List<Pass> passes = new ArrayList<>();
    work.withConsumer(address, distant, reading -> passes.add(measure(reading)));
    try (RecordCache cache = RecordCache.builder(Map.of("bootstrap.servers", address)).build()) {
      cache.offsets(Work.PARTITION);
      passes.add(measure(() -> work.read(cache)));
      passes.add(measure(() -> work.read(cache)));
    }
    return agreeing(work, passes);
  }

  /** Replays in three processes in turn. The proxy is on their side of the link. */
  private List<Pass> processes() {
    Pass direct = measureProcess(relay.bootstrapServers());
    try (ProxyProcess proxy = ProxyProcess.builder(relay.bootstrapServers()).start()) {
      Pass first = measureProcess(proxy.bootstrapServers());
      Pass second = measureProcess(proxy.bootstrapServers());
      return agreeing(new Work.Replay(), List.of(direct, first, second));
    }
  }

  private static List<Pass> agreeing(Work work, List<Pass> passes) {
    List<String> digests = passes.stream().map(Pass::digest).toList();
    if (digests.stream().distinct().count() > 1) {
      throw new IllegalStateException(work.name() + ": the readers' records differ: " + digests);
    }
    return passes;
  }

  private Pass measureProcess(String address) {
    relay.resetCounters();
    ReplayProcess.Result result = ReplayProcess.run(address);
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

  private static void print(Work work, String where, List<Pass> timed, List<Pass> counted) {
    String[] cells = new String[READERS.size()];
    for (int i = 0; i < cells.length; i++) {
      cells[i] =
          String.format(
              "%s %8s",
              Units.time((double) timed.get(i).nanos()) + ",",
              Units.bytes((double) counted.get(i).bytes()));
    }
    System.out.printf(LINE, work.name(), where, cells[0], cells[1], cells[2]);
  }
}
