package io.recordcache.benchmarks.demo;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.DatasetWriter;
import io.recordcache.benchmarks.workload.Units;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Starts a broker, writes a topic, and reads it with a tuned consumer, a cold cache and a warm one.
 *
 * <p>A relay counts the bytes that cross, and plays the delayed link. It would slow a reader on
 * loopback, so there the time comes from a direct connection, and the bytes from the same reads
 * through the relay.
 */
public final class Demo {
  private static final String LINE = "%-20s %-11s %20s %20s %20s%n";
  private static final List<String> READERS = List.of("KafkaConsumer", "cold cache", "warm cache");
  private static final List<Work> SHOWN =
      List.of(new Work.Gets(300), new Work.KeyGets(300), new Work.Replay());

  /** Done first and not shown, so that the JIT has compiled the readers and the broker. */
  private static final List<Work> REHEARSAL =
      List.of(
          new Work.Replay(), new Work.Gets(15_000), new Work.KeyGets(15_000), new Work.Replay());

  private record Pass(Digest digest, long nanos, long bytes) {}

  private final Relay relay;

  private Demo(Relay relay) {
    this.relay = relay;
  }

  /** Prints the table, or throws if two readers disagree. */
  public static void run() {
    System.out.println("Starting Kafka, writing 1,000,000 JSON events in lz4, and warming up.");
    try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().relays(1).start()) {
      DatasetWriter.ensure(kafka.bootstrapServers(), Work.DATASET);
      new Demo(kafka.relay()).show(kafka.bootstrapServers());
    }
  }

  private void show(String direct) {
    relay.parseRequests(false);
    REHEARSAL.forEach(work -> passes(work, direct));
    System.out.println();
    System.out.printf(LINE, "time, downloaded", "", READERS.get(0), READERS.get(1), READERS.get(2));
    for (Work work : SHOWN) {
      List<Pass> counted = passes(work, relay.bootstrapServers());
      print(work, "loopback", passes(work, direct), counted);
    }
    relay.roundTrip(BenchmarkBroker.ROUND_TRIP);
    for (Work work : SHOWN) {
      List<Pass> passes = passes(work, relay.bootstrapServers());
      print(work, BenchmarkBroker.ROUND_TRIP.toMillis() + " ms link", passes, passes);
    }
    System.out.println();
    System.out.println("All three read the same records. The consumer is tuned for each job.");
  }

  /** Does the work with each of the readers in turn, connected beforehand. */
  private List<Pass> passes(Work work, String address) {
    List<Pass> passes = new ArrayList<>();
    work.withConsumer(address, reading -> passes.add(measure(reading)));
    try (RecordCache cache = RecordCache.builder(Map.of("bootstrap.servers", address)).build()) {
      cache.offsets(Work.PARTITION);
      passes.add(measure(() -> work.read(cache)));
      passes.add(measure(() -> work.read(cache)));
    }
    for (int i = 1; i < passes.size(); i++) {
      if (!passes.get(i).digest().matches(passes.get(0).digest())) {
        throw new IllegalStateException(
            work.name() + ": the " + READERS.get(i) + " read other records than the consumer");
      }
    }
    return passes;
  }

  private Pass measure(Supplier<Digest> reading) {
    relay.resetCounters();
    long start = System.nanoTime();
    Digest digest = reading.get();
    return new Pass(digest, System.nanoTime() - start, relay.traffic().bytesDown());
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
