package io.recordcache.benchmarks.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;

/** A process that replays the demo's topic with a plain {@code KafkaConsumer}, and has no cache. */
public final class ReplayProcess {
  /** What it read, and the time from its first fetch to its last record. */
  record Result(String digest, long nanos) {}

  private ReplayProcess() {}

  /** Reads from the address in the first argument, and prints the result on one line. */
  public static void main(String[] args) {
    new Work.Replay()
        .withConsumer(
            args[0],
            /* distant= */ true,
            reading -> {
              long start = System.nanoTime();
              Digest digest = reading.get();
              System.out.println(digest + " " + (System.nanoTime() - start));
            });
  }

  /** Starts one, and waits for its end. */
  static Result run(String address) {
    try {
      Process process =
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "--enable-native-access=ALL-UNNAMED",
                  "-XX:TieredStopAtLevel=1", // It ends before more compiling would pay.
                  "-Xmx256m",
                  "-cp",
                  System.getProperty("java.class.path"),
                  ReplayProcess.class.getName(),
                  address)
              .redirectError(Redirect.INHERIT)
              .start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
      if (process.onExit().join().exitValue() != 0) {
        throw new IllegalStateException("The process that reads from " + address + " failed");
      }
      int space = output.lastIndexOf(' ');
      return new Result(
          output.substring(output.lastIndexOf('\n') + 1, space),
          Long.parseLong(output.substring(space + 1)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
