package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A {@link Worker} in a JVM of its own. Closing it is {@code kill -9}. */
final class ChildProcess implements AutoCloseable {
  private static final String READY = "ready to be killed";

  private final Process process;
  private final Path output;

  ChildProcess(Group group, Group.Protocol protocol, String store, Path directory)
      throws IOException {
    output = Files.createTempFile(directory, "worker", ".log");
    process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx128m",
                "-Djava.io.tmpdir=" + directory,
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-cp",
                System.getProperty("java.class.path"),
                Worker.class.getName(),
                group.cluster.bootstrapServers(),
                group.id,
                protocol.name(),
                group.topic,
                store)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
  }

  static void sayReady() {
    System.out.println(READY);
  }

  static void dieWithParent() {
    Thread watcher =
        new Thread(
            () -> {
              try {
                System.in.readAllBytes();
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              } finally {
                Runtime.getRuntime().halt(1);
              }
            });
    watcher.setDaemon(true);
    watcher.start();
  }

  void awaitReady() throws IOException {
    Group.await().until(() -> !process.isAlive() || Files.readString(output).contains(READY));
    assertThat(process.isAlive()).as(Files.readString(output)).isTrue();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
