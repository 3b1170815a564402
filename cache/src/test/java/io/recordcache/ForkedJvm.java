package io.recordcache;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs a test's main class in a JVM of its own. */
public final class ForkedJvm {
  private ForkedJvm() {}

  /** Returns all that it printed, and fails unless it exits with 0. */
  public static String run(List<String> options, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    return run(withMain(options, main, arguments));
  }

  /** Starts it, with its output discarded and its errors shown. The caller ends the process. */
  static Process start(List<String> options, Class<?> main, String... arguments)
      throws IOException {
    return builder(withMain(options, main, arguments))
        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  private static List<String> withMain(List<String> options, Class<?> main, String... arguments) {
    List<String> all = new ArrayList<>(options);
    all.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    all.addAll(List.of(arguments));
    return all;
  }

  private static ProcessBuilder builder(List<String> arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-XX:+ExitOnOutOfMemoryError");
    command.add("-XX:TieredStopAtLevel=1"); // The top compiler costs time, and blurs memory counts.
    command.addAll(arguments);
    return new ProcessBuilder(command);
  }

  /** As {@link #run(List, Class, String...)}, with all of the JVM's arguments given. */
  static String run(List<String> arguments) throws IOException, InterruptedException {
    Path file = Files.createTempFile("forked-jvm", ".txt");
    Process process =
        builder(arguments).redirectErrorStream(true).redirectOutput(file.toFile()).start();
    try {
      boolean ended =
          process.waitFor(Boolean.getBoolean("recordcache.soak") ? 10 : 4, TimeUnit.MINUTES);
      String output = Files.readString(file, ISO_8859_1);
      assertThat(ended).as(output).isTrue();
      assertThat(process.exitValue()).as(output).isZero();
      return output;
    } finally {
      process.destroyForcibly().waitFor();
      Files.delete(file);
    }
  }
}
