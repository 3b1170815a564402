package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.Dataset;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.TopicPartition;

/** How long a whole process takes to read a topic that the proxy holds, from start to exit. */
final class WarmReplays {
  private static final int LOOPBACK_ROUNDS = 15;
  private static final int LINK_ROUNDS = 5;
  private static final int DEFAULT_FETCH_BYTES = 1 << 20;

  private WarmReplays() {}

  static void onLoopback(Testbed testbed, Table table) throws Exception {
    String proxy = testbed.nearProxy().bootstrapServers();
    TopicPartition partition = testbed.partition(Dataset.LZ4);
    List<Samples> nanos =
        Samples.inTurns(
            0,
            LOOPBACK_ROUNDS,
            List.of(
                () -> kcat(proxy, partition, DEFAULT_FETCH_BYTES),
                () -> kcat(testbed.broker(), partition, DEFAULT_FETCH_BYTES)));
    table.compare(
        "Warm kcat, loopback",
        Cost.time(nanos.get(0).median()),
        "direct",
        Cost.time(nanos.get(1).median()));
  }

  /** The direct kcat runs once, since the link sets its time, and with fetches that fill it. */
  static void overTheLink(Testbed testbed, Path flinkJob, Table table) throws Exception {
    String proxy = testbed.farProxy().bootstrapServers();
    String link = testbed.relay().bootstrapServers();
    TopicPartition partition = testbed.partition(Dataset.LZ4);
    testbed.slowLink();
    Cost direct = Cost.time(kcat(link, partition, 8 * DEFAULT_FETCH_BYTES));
    Samples proxied =
        Samples.inTurns(0, LINK_ROUNDS, List.of(() -> kcat(proxy, partition, DEFAULT_FETCH_BYTES)))
            .get(0);
    table.compare("Warm kcat, slow link", Cost.time(proxied.median()), "direct", direct);

    Job directJob = flink(flinkJob, link);
    Job proxiedJob = flink(flinkJob, proxy);
    if (!directJob.output.startsWith("0 " + Dataset.LZ4.records() + " ")
        || !directJob.output.equals(proxiedJob.output)) {
      throw new IllegalStateException("Wrong results: " + directJob + ", " + proxiedJob);
    }
    table.compare("Flink job, slow link", proxiedJob.time, "direct", directJob.time);
  }

  /** With its default queue, librdkafka fills it and then rests for up to a second. */
  static double kcat(String servers, TopicPartition partition, int fetchBytes, String... more)
      throws IOException, InterruptedException {
    List<String> options =
        new ArrayList<>(
            List.of(
                "-c" + Dataset.LZ4.records(),
                "-Xqueued.min.messages=10000000",
                "-Xqueued.max.messages.kbytes=2000000",
                "-Xfetch.wait.max.ms=10",
                "-Xmax.partition.fetch.bytes=" + fetchBytes));
    options.addAll(List.of(more));
    try (Child kcat = Testbed.kcat(servers, partition, options.toArray(String[]::new))) {
      return kcat.finish();
    }
  }

  private record Job(Cost time, String output) {}

  private static Job flink(Path jar, String servers) throws IOException, InterruptedException {
    try (Child job =
        Child.jdk("java", List.of("-jar", jar.toString(), servers, Dataset.LZ4.topic()))) {
      return new Job(Cost.time(job.finish()), job.output());
    }
  }
}
