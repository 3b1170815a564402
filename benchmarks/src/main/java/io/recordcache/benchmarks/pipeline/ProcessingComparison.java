package io.recordcache.benchmarks.pipeline;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/**
 * One partition, processed by a plain consumer, by virtual partitions and by Confluent's
 * parallel-consumer in key order. Each runs {@link Trials} in a JVM of its own, against one broker.
 */
public final class ProcessingComparison {
  private static final String PEER = "benchmarks/parallel-consumer/target/";
  private static final List<String> JVM_OPTIONS =
      List.of("-Xms1g", "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error");
  private static final int KEYS = 10_000;
  private static final int VALUE_BYTES = 100;
  private static final long MILLISECOND = TimeUnit.MILLISECONDS.toNanos(1);

  private enum Workload {
    PARKED(40_000, MILLISECOND, 0),
    EMPTY(100_000, 0, 0),
    SKEWED(10_000, MILLISECOND, 1);

    final int records;
    final long parkNanos;
    final double zipfExponent;

    Workload(int records, long parkNanos, double zipfExponent) {
      this.records = Scale.of(records);
      this.parkNanos = parkNanos;
      this.zipfExponent = zipfExponent;
    }
  }

  private final KafkaCluster cluster;
  private final Workload workload;
  private final TopicPartition partition;

  private ProcessingComparison(KafkaCluster cluster, Workload workload) {
    this.cluster = cluster;
    this.workload = workload;
    this.partition = cluster.topics().createPartition();
    write();
  }

  public static Table measure(KafkaCluster cluster) throws IOException, InterruptedException {
    String peerPath =
        Child.built(PEER + "classes") + File.pathSeparator + Child.built(PEER + "lib") + "/*";
    String peer = "parallel-consumer";
    Table table = Table.comparison();
    ProcessingComparison parked = new ProcessingComparison(cluster, Workload.PARKED);
    Cost sixteen = parked.ours(Trials.THREADS);
    table.compare("1 ms handler, 16 virtual partitions", sixteen, "consumer", parked.ours(0));
    table.compare("The same", sixteen, peer, parked.peer(peerPath));
    ProcessingComparison skewed = new ProcessingComparison(cluster, Workload.SKEWED);
    table.compare("Skewed keys, 256", skewed.ours(256), peer, skewed.peer(peerPath));
    ProcessingComparison empty = new ProcessingComparison(cluster, Workload.EMPTY);
    table.compare("Empty handler, 16", empty.ours(Trials.THREADS), "consumer", empty.ours(0));
    return table;
  }

  private void write() {
    IntSupplier keys = keys();
    String value = "v".repeat(VALUE_BYTES);
    cluster
        .records()
        .write(
            Map.of(),
            IntStream.generate(keys)
                .limit(workload.records)
                .mapToObj(key -> Records.of(partition, "key-" + key, value))
                .toList());
  }

  /** Key k comes with a probability proportional to 1 / (k + 1) to the power of the exponent. */
  private IntSupplier keys() {
    double[] cumulative =
        IntStream.rangeClosed(1, KEYS)
            .mapToDouble(rank -> Math.pow(rank, -workload.zipfExponent))
            .toArray();
    Arrays.parallelPrefix(cumulative, Double::sum);
    SplittableRandom random = new SplittableRandom(1);
    return () -> {
      int found = Arrays.binarySearch(cumulative, random.nextDouble(cumulative[KEYS - 1]));
      return found < 0 ? -found - 1 : found;
    };
  }

  /** So many virtual partitions, or with 0 a plain consumer. */
  private Cost ours(int virtualPartitions) throws IOException, InterruptedException {
    // One thread's pace behind a parked handler is steady, so a part of the topic shows it.
    boolean steady = virtualPartitions == 0 && workload.parkNanos > 0;
    List<String> arguments = trialArguments(steady ? Scale.of(1_000) : workload.records);
    arguments.add(Integer.toString(virtualPartitions));
    return median(Child.task(JVM_OPTIONS, Contenders.class, arguments.toArray()));
  }

  /** With a buffer of 2,000 records, which makes it faster than its default does. */
  private Cost peer(String classPath) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(JVM_OPTIONS);
    command.addAll(List.of("-DmessageBufferSize=2000", "-cp", classPath));
    command.add(Trials.class.getPackageName() + ".ParallelConsumerPeer");
    command.addAll(trialArguments(workload.records));
    return median(Child.jdk("java", command));
  }

  private List<String> trialArguments(int records) {
    return new ArrayList<>(
        List.of(
            cluster.bootstrapServers(),
            partition.topic(),
            Integer.toString(records),
            Long.toString(workload.parkNanos)));
  }

  private static Cost median(Child trials) throws IOException, InterruptedException {
    Samples nanos = new Samples();
    trials
        .result()
        .lines()
        .filter(line -> line.startsWith(Trials.RESULT))
        .forEach(line -> nanos.add(Double.parseDouble(line.substring(Trials.RESULT.length()))));
    return nanos.rate();
  }
}
