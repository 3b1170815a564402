package io.recordcache.benchmarks.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * One partition, processed by a plain consumer, by virtual partitions and by Confluent's
 * parallel-consumer in key order. Each runs {@link Trials} in a JVM of its own, against one broker.
 */
public final class ProcessingComparison {
  private static final Path PEER = Path.of("benchmarks/parallel-consumer/target");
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
      this.records = records;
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
  }

  /** Runs the named workloads, or all: {@code parked}, {@code empty} and {@code skewed}. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    List<Workload> workloads =
        arguments.length == 0
            ? List.of(Workload.values())
            : Stream.of(arguments)
                .map(name -> Workload.valueOf(name.toUpperCase(Locale.ROOT)))
                .toList();
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
    try (KafkaCluster cluster = KafkaCluster.builder().fullSpeed().start()) {
      for (Workload workload : workloads) {
        new ProcessingComparison(cluster, workload).run();
      }
    }
  }

  private void run() throws IOException, InterruptedException {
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
    System.out.println(workload.name().toLowerCase(Locale.ROOT));

    // One thread's pace behind a parked handler is steady, so a part of the topic shows it.
    Rates serial = ours(0, workload.parkNanos > 0 ? 1_000 : workload.records);
    serial.print("KafkaConsumer, one thread", serial);
    for (int count : new int[] {Trials.THREADS, 256}) {
      ours(count, workload.records).print(count + " virtual partitions", serial);
    }
    if (!Files.isDirectory(PEER.resolve("lib"))) {
      System.out.println("  for the peer, first run: mvn -f " + PEER.getParent() + " package");
      return;
    }
    String classPath = PEER.resolve("classes") + File.pathSeparator + PEER.resolve("lib") + "/*";
    String peer = Trials.class.getPackageName() + ".ParallelConsumerPeer";
    fork(classPath, "-DmessageBufferSize=0", peer, workload.records)
        .print("parallel-consumer", serial);
    fork(classPath, "-DmessageBufferSize=2000", peer, workload.records)
        .print("parallel-consumer, buffer of 2,000", serial);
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

  private Rates ours(int virtualPartitions, int records) throws IOException, InterruptedException {
    return fork(
        System.getProperty("java.class.path"),
        "-D" + Contenders.VIRTUAL_PARTITIONS + "=" + virtualPartitions,
        Contenders.class.getName(),
        records);
  }

  private Rates fork(String classPath, String option, String mainClass, int records)
      throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms1g",
                "-Xmx1g",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
                option,
                "-cp",
                classPath,
                mainClass,
                cluster.bootstrapServers(),
                partition.topic(),
                Integer.toString(records),
                Long.toString(workload.parkNanos))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    List<Double> rates;
    try (BufferedReader output = process.inputReader(UTF_8)) {
      rates =
          output
              .lines()
              .filter(line -> line.startsWith(Trials.RESULT))
              .map(line -> Double.valueOf(line.substring(Trials.RESULT.length())))
              .toList();
    }
    if (process.waitFor() != 0) {
      throw new IllegalStateException(mainClass + " exited with " + process.exitValue());
    }
    return new Rates(rates);
  }
}
