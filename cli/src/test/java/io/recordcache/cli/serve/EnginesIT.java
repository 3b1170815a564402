package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** The jobs in {@code engines}, each run in a new JVM that is told only where to connect. */
@EnabledIfSystemProperty(
    named = "recordcache.engines",
    matches = ".+",
    disabledReason = "Spark and Flink come with -Pengines")
class EnginesIT extends Served {
  private static final int RECORDS_PER_PARTITION = 5000;

  @TempDir Path directory;

  @Test
  void spark() throws Exception {
    aJobGivesTheSameResultsAndTheNextDownloadsUnderOnePercent("spark");
  }

  @Test
  void flink() throws Exception {
    aJobGivesTheSameResultsAndTheNextDownloadsUnderOnePercent("flink");
  }

  private void aJobGivesTheSameResultsAndTheNextDownloadsUnderOnePercent(String engine)
      throws Exception {
    List<TopicPartition> partitions = topic(6);
    fill(partitions, RECORDS_PER_PARTITION);
    String topic = partitions.get(0).topic();
    long topicBytes =
        partitions.stream().mapToLong(each -> CLUSTER.broker(0).logBytes(each).length).sum();
    List<String> expected = run(engine, CLUSTER.bootstrapServers(), topic);
    assertThat(expected)
        .hasSameSizeAs(partitions)
        .allMatch(line -> line.matches("[0-5] " + RECORDS_PER_PARTITION + " [1-9][0-9]+"));

    assertThat(run(engine, PROXY.bootstrapServers(), topic)).isEqualTo(expected);
    assertThat(RELAY.traffic().recordBytes()).isGreaterThanOrEqualTo(topicBytes);

    RELAY.resetCounters();
    assertThat(run(engine, PROXY.bootstrapServers(), topic)).isEqualTo(expected);
    assertThat(RELAY.traffic().bytesDown()).isLessThan(topicBytes / 100);
  }

  private List<String> run(String engine, String servers, String topic) throws Exception {
    Path jar = Path.of(System.getProperty("recordcache.engines"), engine, "target", "job.jar");
    List<String> command =
        Program.java("-Xmx1g", "-Djava.io.tmpdir=" + directory, "-jar", jar.toString());
    return Program.output(directory, Program.with(command, servers, topic)).stream()
        .sorted()
        .toList();
  }
}
