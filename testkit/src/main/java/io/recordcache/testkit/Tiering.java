package io.recordcache.testkit;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.TopicPartition;

/** The tiered storage of a cluster built with {@link KafkaCluster.Builder#tiered}. */
public final class Tiering {
  /** Makes a topic move each segment, of 1 MiB, to tiered storage once it is full. */
  public static final Map<String, String> TOPIC_SETTINGS =
      Map.of(
          "remote.storage.enable", "true",
          "segment.bytes", "1048576",
          "local.retention.bytes", "1");

  private final KafkaCluster cluster;
  private final Path folder;

  Tiering(KafkaCluster cluster, Path folder) {
    this.cluster = cluster;
    this.folder = folder;
    try {
      Files.createDirectories(folder.resolve(FolderRemoteStorage.READS_FOLDER));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    readsTake(Duration.ZERO);
  }

  Map<String, String> brokerSettings() {
    return Map.of(
        "remote.log.storage.system.enable", "true",
        "remote.log.storage.manager.class.name", "io.recordcache.testkit.FolderRemoteStorage",
        "rsm.config.folder", folder.toString(),
        "remote.log.metadata.manager.listener.name", "DIRECT",
        "rlmm.config.remote.log.metadata.topic.replication.factor", "1",
        "rlmm.config.remote.log.metadata.topic.min.isr", "1",
        "rlmm.config.remote.log.metadata.topic.num.partitions", "1",
        "remote.log.manager.task.interval.ms", "200",
        "remote.fetch.max.wait.ms", "20000");
  }

  /**
   * Waits until the first broker's own disk has only a partition's last segment, and returns the
   * offset at which that begins. Kafka 3.7 deletes nothing in its first 30 seconds.
   */
  public long awaitOffloaded(TopicPartition partition) {
    File log = cluster.broker(0).logDirectory(partition).toFile();
    Wait.until(partition + " is in tiered storage", () -> localSegments(log).length == 1);
    return Long.parseLong(localSegments(log)[0].replace(".log", ""));
  }

  private static String[] localSegments(File log) {
    return Arrays.stream(Objects.requireNonNull(log.list()))
        .filter(name -> name.endsWith(".log"))
        .toArray(String[]::new);
  }

  /** Makes every read from tiered storage this slow. */
  public void readsTake(Duration time) {
    try {
      Path next = Files.writeString(folder.resolve("next"), Long.toString(time.toMillis()));
      Files.move(
          next, folder.resolve(FolderRemoteStorage.DELAY_FILE), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Keeps reads from ending, or lets them end. */
  public void holdReads(boolean hold) {
    Path file = folder.resolve(FolderRemoteStorage.HOLD_FILE);
    try {
      if (hold) {
        Files.writeString(file, "");
      } else {
        Files.deleteIfExists(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public int readsUnderWay() {
    return Objects.requireNonNull(folder.resolve(FolderRemoteStorage.READS_FOLDER).toFile().list())
        .length;
  }
}
