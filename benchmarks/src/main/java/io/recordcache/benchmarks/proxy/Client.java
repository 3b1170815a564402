package io.recordcache.benchmarks.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;

/** A client that is a process of its own. Closing it ends the process. */
final class Client implements AutoCloseable {
  private final List<String> command;
  private final Path out = Files.createTempFile("recordcache-client-", ".out");
  private final Path err = Files.createTempFile("recordcache-client-", ".err");
  private final long startNanos = System.nanoTime();
  private final Process process;

  Client(List<String> command) throws IOException {
    this.command = command;
    process =
        new ProcessBuilder(command)
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
  }

  /** A kcat that reads from offset 0 and prints no record. */
  static Client kcat(String servers, TopicPartition partition, String... more) throws IOException {
    List<String> command = new ArrayList<>(List.of("kcat", "-C", "-b", servers, "-f", ""));
    command.addAll(List.of("-t", partition.topic(), "-p" + partition.partition(), "-o0"));
    command.addAll(List.of(more));
    return new Client(command);
  }

  /** Waits until it has exited with 0, and returns the nanoseconds since it was started. */
  double finish() throws IOException, InterruptedException {
    if (!process.waitFor(5, TimeUnit.MINUTES) || process.exitValue() != 0) {
      throw new IOException(command + " failed: " + Files.readString(err, UTF_8));
    }
    return (double) (System.nanoTime() - startNanos);
  }

  String output() throws IOException {
    return Files.readString(out, UTF_8);
  }

  @Override
  public void close() throws IOException {
    process.destroyForcibly();
    Files.delete(out);
    Files.delete(err);
  }
}
