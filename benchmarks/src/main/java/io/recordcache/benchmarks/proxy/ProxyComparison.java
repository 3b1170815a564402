package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.workload.Dataset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The {@code proxy} command: runs the rows that its argument selects, and prints their figures. */
public final class ProxyComparison {
  /** Ten minutes long, so it runs only when it is named. */
  private static final String CROWD = "crowd";

  private ProxyComparison() {}

  private interface Row {
    void measure(Testbed testbed) throws Exception;
  }

  private static Map<String, Row> rows() {
    Map<String, Row> rows = new LinkedHashMap<>();
    rows.put("cpu", CpuCost::measure);
    rows.put("latency", AddedLatency::measure);
    rows.put("loopback", WarmReplays::onLoopback);
    rows.put("link-lz4", testbed -> WarmReplays.overTheLink(testbed, Dataset.LZ4));
    rows.put("link-none", testbed -> WarmReplays.overTheLink(testbed, Dataset.NONE));
    rows.put("flink-lz4", testbed -> WarmReplays.byFlink(testbed, Dataset.LZ4));
    rows.put("flink-none", testbed -> WarmReplays.byFlink(testbed, Dataset.NONE));
    rows.put("together", SharedDownloads::replayingTogether);
    rows.put("tailing", SharedDownloads::tailing);
    rows.put(
        CROWD,
        testbed ->
            Crowd.measure(
                testbed,
                Duration.ofSeconds(Long.getLong("crowd.seconds", 600)),
                Duration.ofMillis(Long.getLong("crowd.pauseMillis", 0))));
    return rows;
  }

  /**
   * Runs from the project's root, where it finds the command's jar and the Flink job.
   *
   * @param arguments patterns for whole names of rows; none for all that are short
   * @return the exit status
   */
  public static int run(List<String> arguments) throws Exception {
    Map<String, Row> rows = rows();
    String names = String.join(", ", rows.keySet());
    for (String argument : arguments) {
      if (rows.keySet().stream().noneMatch(Pattern.compile(argument).asMatchPredicate())) {
        System.err.println("No row is named " + argument + ". There are: " + names);
        return 2;
      }
    }
    rows.keySet()
        .removeIf(
            name ->
                arguments.isEmpty()
                    ? name.equals(CROWD)
                    : arguments.stream().noneMatch(name::matches));
    System.getProperties().putIfAbsent("recordcache.jar", "cli/target/recordcache.jar");
    boolean needsFlink = rows.keySet().stream().anyMatch(name -> name.startsWith("flink"));
    if (isMissing(Path.of(System.getProperty("recordcache.jar")))
        || (needsFlink && isMissing(WarmReplays.FLINK_JOB))) {
      return 2;
    }
    try (Testbed testbed = new Testbed()) {
      for (Row row : rows.values()) {
        testbed.relay().reset();
        row.measure(testbed);
      }
    }
    return 0;
  }

  private static boolean isMissing(Path jar) {
    if (Files.exists(jar)) {
      return false;
    }
    System.err.println(
        "There is no " + jar + ". In the project's root, run: mvn package -Pengines -DskipTests");
    return true;
  }
}
