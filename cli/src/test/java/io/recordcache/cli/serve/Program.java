package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Runs a client that is a process of its own. */
final class Program {
  private Program() {}

  /** The command for a JVM that starts quickly. */
  static List<String> java(String... arguments) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    return with(List.of(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"), (Object[]) arguments);
  }

  static List<String> with(List<String> command, Object... arguments) {
    List<String> all = new ArrayList<>(command);
    Stream.of(arguments).map(Object::toString).forEach(all::add);
    return all;
  }

  /** Whether the program exists and exits with 0. */
  static boolean succeeds(String... command) throws InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(Redirect.DISCARD);
    try {
      return builder.start().waitFor() == 0;
    } catch (IOException missing) {
      return false;
    }
  }

  /** The lines that it prints in this directory. It must exit with 0. */
  static List<String> output(Path directory, List<String> command)
      throws IOException, InterruptedException {
    Path out = directory.resolve("out");
    Path err = directory.resolve("err");
    Process process =
        new ProcessBuilder(command)
            .directory(directory.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
    try {
      boolean succeeded = process.waitFor(3, TimeUnit.MINUTES) && process.exitValue() == 0;
      assertThat(succeeded).as("%s succeeds: %s", command, Files.readString(err)).isTrue();
      return Files.readAllLines(out);
    } finally {
      process.destroyForcibly();
    }
  }
}
