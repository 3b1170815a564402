package io.recordcache.testkit;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/** One broker of a {@link KafkaCluster}. It keeps its ports and data over restarts. */
public final class Broker {
  private final KafkaCluster cluster;
  private final int id;
  private final int port;
  private final NodeProcess process;

  Broker(KafkaCluster cluster, int id, int port, NodeProcess process) {
    this.cluster = cluster;
    this.id = id;
    this.port = port;
    this.process = process;
  }

  /** The node id, counted from 0. */
  public int id() {
    return id;
  }

  /** The {@code host:port} of the direct listener. */
  public String address() {
    return Ports.hostAndPort(port);
  }

  public boolean isRunning() {
    return process.isRunning();
  }

  /** The process, for its CPU time. */
  public ProcessHandle handle() {
    return process.handle();
  }

  /** Shuts down cleanly, handing leadership over first, and waits for the process to end. */
  public void stop() {
    cluster.requirePrivate();
    process.end(true);
  }

  /** As {@code kill -9}. The controller notices when the broker's session ends, within 6 s. */
  public void kill() {
    cluster.requirePrivate();
    process.end(false);
  }

  /** Starts a stopped or killed broker and waits until it serves. It may not be in sync yet. */
  public void start() {
    process.relaunch();
    awaitServing();
  }

  /** {@link #stop}, then {@link #start}. */
  public void restart() {
    stop();
    start();
  }

  /**
   * Restarts with only the first bytes of a partition's log, as after a power failure. A lone
   * broker then leads a truncated log under a new epoch.
   *
   * @param bytes an earlier length of {@link #logBytes}, within the first segment
   */
  public void restartTruncated(TopicPartition partition, int bytes) {
    stop();
    byte[] kept = Arrays.copyOf(logBytes(partition), bytes);
    Path directory = logDirectory(partition);
    // Without its indexes, the segment is recovered.
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(directory, "*.{log,*index,snapshot}")) {
      for (Path file : files) {
        Files.delete(file);
      }
      Files.write(directory.resolve("0".repeat(20) + ".log"), kept);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot truncate " + partition + " on broker " + id, e);
    }
    start();
  }

  /** The directory that holds this broker's replica of a partition. */
  public Path logDirectory(TopicPartition partition) {
    return process.dataDirectory().resolve(partition.topic() + "-" + partition.partition());
  }

  /** The partition's {@code .log} files as they are now, joined in offset order. */
  public byte[] logBytes(TopicPartition partition) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (Stream<Path> files = Files.list(logDirectory(partition))) {
      for (Path file : files.filter(f -> f.toString().endsWith(".log")).sorted().toList()) {
        Files.copy(file, bytes);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read " + partition + " on broker " + id, e);
    }
    return bytes.toByteArray();
  }

  NodeProcess process() {
    return process;
  }

  void awaitServing() {
    process.awaitListening();
    Wait.until(
        "broker " + id + " has joined",
        () ->
            Wait.result(cluster.admin().describeCluster().nodes()).stream()
                .anyMatch(node -> node.id() == id));
  }
}
