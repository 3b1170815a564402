package io.recordcache.benchmarks;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/**
 * Times a {@code get} of a cached record as a whole process, with {@code java -jar} and with the
 * launcher in turns. Its argument is the distribution archive.
 */
public final class LauncherComparison {
  private static final int ROUNDS = 7;

  private LauncherComparison() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    if (arguments.length != 1) {
      System.err.println("usage: LauncherComparison cli/target/recordcache-VERSION.tar.gz");
      System.exit(2);
    }
    try (ScratchDirectory scratch = new ScratchDirectory();
        KafkaCluster kafka = KafkaCluster.builder().start()) {
      Path home = scratch.path();
      run(
          home,
          "",
          List.of("tar", "-xzf", arguments[0], "--strip-components", "1", "-C", home.toString()));
      TopicPartition partition = kafka.topics().createPartition();
      kafka
          .records()
          .write(
              Map.of("compression.type", "lz4"),
              IntStream.range(0, 1000)
                  .mapToObj(n -> Records.of(partition, null, "order-" + n))
                  .toList());

      List<String> get =
          List.of("get", "-b", kafka.bootstrapServers(), "-t", partition.topic(), "-o", "42");
      String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
      List<String> jar =
          new ArrayList<>(List.of(java, "-jar", home.resolve("lib/recordcache.jar").toString()));
      jar.addAll(get);
      List<String> launcher = new ArrayList<>(List.of(home.resolve("bin/recordcache").toString()));
      launcher.addAll(get);
      compare(home, jar, launcher);
    }
  }

  private static void compare(Path home, List<String> jar, List<String> launcher)
      throws IOException, InterruptedException {
    String record = "order-42\n";
    double first = run(home, record, launcher);
    double[] withJar = new double[ROUNDS];
    double[] withLauncher = new double[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      withJar[round] = run(home, record, jar);
      withLauncher[round] = run(home, record, launcher);
    }
    System.out.printf(Locale.ROOT, "The launcher's first run, a miss: %.2f s%n", first);
    double ratio = report("bin/recordcache", withLauncher) / report("java -jar", withJar);
    System.out.printf(Locale.ROOT, "The launcher takes %.2f of the time.%n", ratio);
  }

  /** Prints and returns the median. */
  private static double report(String name, double[] seconds) {
    Arrays.sort(seconds);
    double median = seconds[ROUNDS / 2];
    System.out.printf(
        Locale.ROOT, "%s: %.2f s (%.2f to %.2f)%n", name, median, seconds[0], seconds[ROUNDS - 1]);
    return median;
  }

  /** Returns the seconds from the process's start to its end. */
  private static double run(Path home, String expected, List<String> command)
      throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put("XDG_CACHE_HOME", home.toAbsolutePath().toString());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    long start = System.nanoTime();
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (process.waitFor() != 0 || !output.equals(expected)) {
      throw new IOException(command + " failed, and printed: " + output);
    }
    return (double) (System.nanoTime() - start) / 1e9;
  }
}
