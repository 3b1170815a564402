package io.recordcache.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("soak")
class ClusterLifetimeTest {
  @Test
  void singleBrokerComesBackFromAKillAndLeavesNothingWhenClosed() {
    Path log;
    try (KafkaCluster cluster = KafkaCluster.builder().fullSpeed().start()) {
      TopicPartition partition = cluster.topics().createPartition();
      cluster.records().write(partition, "v", 3);
      log = cluster.broker(0).logDirectory(partition);

      cluster.broker(0).kill();
      cluster.broker(0).start();

      assertThat(cluster.records().read(partition, IsolationLevel.READ_COMMITTED)).hasSize(3);
    }
    assertThat(clusterDirectory(log)).doesNotExist();
  }

  @Test
  void brokerAndItsFilesGoWhenTheParentIsKilled() throws IOException {
    Process parent =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                Parent.class.getName())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try (BufferedReader output = parent.inputReader(UTF_8)) {
      Path directory = clusterDirectory(Path.of(output.readLine()));
      List<ProcessHandle> brokers = parent.children().toList();
      assertThat(brokers).hasSize(1);
      assertThat(directory).exists();

      parent.toHandle().destroyForcibly();

      await().atMost(Wait.LIMIT).until(() -> !brokers.get(0).isAlive());
      assertThat(directory).doesNotExist();
    } finally {
      parent.destroyForcibly();
    }
  }

  private static Path clusterDirectory(Path log) {
    return log.getParent().getParent().getParent();
  }

  static final class Parent {
    private Parent() {}

    public static void main(String[] args) throws IOException {
      System.out.println(KafkaCluster.shared().broker(0).logDirectory(new TopicPartition("t", 0)));
      System.in.transferTo(OutputStream.nullOutputStream());
    }
  }
}
