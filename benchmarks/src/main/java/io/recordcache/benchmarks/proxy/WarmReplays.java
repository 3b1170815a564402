package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** How long a whole process takes to read a topic that the proxy holds, from start to exit. */
final class WarmReplays {
  private static final int LOOPBACK_ROUNDS = 15;
  private static final int LINK_ROUNDS = 5;

  private WarmReplays() {}

  static void onLoopback(String broker, String proxy, Table table) throws Exception {
    List<Samples> nanos =
        Samples.inTurns(0, LOOPBACK_ROUNDS, List.of(() -> kcat(proxy), () -> kcat(broker)));
    table.compare("Warm kcat, loopback", nanos.get(0).time(), "direct", nanos.get(1).time());
  }

  /** The direct kcat runs once, since the link sets its time, and with fetches that fill it. */
  static void overTheLink(Relay relay, String proxy, Path flinkJob, Table table) throws Exception {
    relay.roundTrip(BenchmarkBroker.ROUND_TRIP);
    relay.bandwidth(100_000_000);
    String link = relay.bootstrapServers();
    Cost direct = Cost.time(kcat(link, "-Xmax.partition.fetch.bytes=" + (8 << 20)));
    Samples proxied = Samples.inTurns(0, LINK_ROUNDS, List.of(() -> kcat(proxy))).get(0);
    table.compare("Warm kcat, slow link", proxied.time(), "direct", direct);

    Job directJob = flink(flinkJob, link);
    Job proxiedJob = flink(flinkJob, proxy);
    if (!directJob.output.startsWith("0 " + Dataset.LZ4.records() + " ")
        || !directJob.output.equals(proxiedJob.output)) {
      throw new IllegalStateException("Wrong results: " + directJob + ", " + proxiedJob);
    }
    table.compare("Flink job, slow link", proxiedJob.time, "direct", directJob.time);
  }

  /** With its default queue, librdkafka fills it and then rests for up to a second. */
  static double kcat(String servers, String... more) throws IOException, InterruptedException {
    List<String> options = new ArrayList<>(List.of("-p0", "-Xfetch.wait.max.ms=10"));
    options.add("-Xqueued.min.messages=10000000");
    options.add("-Xqueued.max.messages.kbytes=2000000");
    options.add("-Xmax.partition.fetch.bytes=" + RawFetcher.FETCH_BYTES);
    options.addAll(List.of(more));
    return Kcats.time(
        servers, Dataset.LZ4.topic(), Dataset.LZ4.records(), options.toArray(String[]::new));
  }

  private record Job(Cost time, String output) {}

  private static Job flink(Path jar, String servers) throws IOException, InterruptedException {
    try (Child job =
        Child.jdk("java", List.of("-jar", jar.toString(), servers, Dataset.LZ4.topic()))) {
      return new Job(Cost.time(job.finish()), job.output());
    }
  }
}
