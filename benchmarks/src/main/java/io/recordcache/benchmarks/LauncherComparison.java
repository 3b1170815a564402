package io.recordcache.benchmarks;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/**
 * Times a {@code get} of a cached record as a whole process, with {@code java -jar} and with the
 * launcher in turns.
 */
public final class LauncherComparison {
  private static final int ROUNDS = 7;

  private LauncherComparison() {}

  public static Table measure() throws Exception {
    Path archive =
        Child.built(
            "cli/target/recordcache-"
                + LauncherComparison.class.getPackage().getImplementationVersion()
                + ".tar.gz");
    try (ScratchDirectory scratch = new ScratchDirectory();
        KafkaCluster kafka = KafkaCluster.builder().start()) {
      Path home = scratch.path();
      run(
          home,
          "",
          List.of(
              "tar", "-xzf", archive.toString(), "--strip-components", "1", "-C", home.toString()));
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
      return compare(home, jar, launcher);
    }
  }

  /** The turn that warms up stores the record, and has the launcher save its archive of classes. */
  private static Table compare(Path home, List<String> jar, List<String> launcher)
      throws Exception {
    String record = "order-42\n";
    List<Samples> nanos =
        Samples.inTurns(
            1, ROUNDS, List.of(() -> run(home, record, launcher), () -> run(home, record, jar)));
    Table table = Table.comparison();
    table.compare(
        "`bin/recordcache get`, warm",
        Cost.time(nanos.get(0).median()),
        "`java -jar`",
        Cost.time(nanos.get(1).median()));
    return table;
  }

  /** Returns the nanoseconds from the process's start to its end. */
  private static double run(Path home, String expected, List<String> command)
      throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("XDG_CACHE_HOME", home.toAbsolutePath().toString());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    try (Child child = new Child(builder)) {
      double nanos = child.finish();
      if (!child.output().equals(expected)) {
        throw new IOException(command + " printed: " + child.output());
      }
      return nanos;
    }
  }
}
