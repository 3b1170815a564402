package io.recordcache.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.recordcache.cli.internal.console.Console;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Runs the command for a user with a home of their own: in this JVM, which is quick, or as the
 * packaged jar. A command line is split at spaces, and each {@code {}} takes the next argument.
 *
 * <p>{@code -Drecordcache.released.jar=FILE} runs every command with that jar instead, which shows
 * what an earlier release did.
 */
final class Shell {
  private static final String RELEASED_JAR = System.getProperty("recordcache.released.jar");

  final Map<String, String> environment = new HashMap<>();
  InputStream in = InputStream.nullInputStream();
  boolean terminal;

  /** Runs once, while a command in this JVM waits in its first write to either stream. */
  final AtomicReference<Runnable> atFirstOutput = new AtomicReference<>();

  /** What the latest command in this JVM has written so far. */
  volatile ByteArrayOutputStream out = new Screen();

  volatile ByteArrayOutputStream err = new Screen();
  private final Path home;

  private final class Screen extends ByteArrayOutputStream {
    @Override
    public synchronized void write(byte[] bytes, int offset, int length) {
      Optional.ofNullable(atFirstOutput.getAndSet(null)).ifPresent(Runnable::run);
      super.write(bytes, offset, length);
    }
  }

  Shell(Path home) {
    this.home = home;
    environment.put("HOME", home.toString());
  }

  Path cacheDirectory() {
    return home.resolve(".cache/recordcache");
  }

  Path file(String text) throws IOException {
    return Files.writeString(Files.createTempFile(home, "file", ""), text);
  }

  void type(String text) {
    in = new ByteArrayInputStream(text.getBytes(UTF_8));
  }

  Outcome run(String line, Object... arguments) {
    if (RELEASED_JAR != null) {
      try {
        return runJar(line, arguments);
      } catch (Exception e) {
        throw new AssertionError(e);
      }
    }
    out = new Screen();
    err = new Screen();
    Console console =
        new Console(in, out, new PrintStream(err, true, UTF_8), terminal, terminal, environment);
    int status = Main.run(console, words(line, arguments).toArray(String[]::new));
    return new Outcome(status, out.toByteArray(), err.toString(UTF_8));
  }

  /** Runs a command in this JVM on a thread of its own. */
  CompletableFuture<Outcome> start(String line, Object... arguments) {
    out = new Screen();
    return CompletableFuture.supplyAsync(
        () -> run(line, arguments), command -> new Thread(command).start());
  }

  /** Waits until the command that was started has printed exactly these lines, in any order. */
  void awaitLines(String... lines) {
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () -> assertThat(out.toString(UTF_8).lines()).containsExactlyInAnyOrder(lines));
  }

  Outcome runJar(String line, Object... arguments) throws Exception {
    return finish(jar(line, arguments));
  }

  ProcessBuilder jar(String line, Object... arguments) {
    List<String> command =
        words(
            "{} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar {}",
            Path.of(System.getProperty("java.home"), "bin", "java"),
            RELEASED_JAR != null ? RELEASED_JAR : System.getProperty("recordcache.jar"));
    command.addAll(words(line, arguments));
    return process(command);
  }

  static void assumeKcat() {
    assumeTrue(
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator, -1))
            .anyMatch(folder -> Files.isExecutable(Path.of(folder, "kcat"))),
        "kcat is not installed");
  }

  /** What kcat prints up to the end of the log. */
  byte[] kcat(String line, Object... arguments) throws Exception {
    assumeKcat();
    return finish(program("kcat -C -e -q -X fetch.wait.max.ms=10 " + line, arguments)).exits(0).out;
  }

  ProcessBuilder program(String line, Object... arguments) {
    return process(words(line, arguments));
  }

  private ProcessBuilder process(List<String> command) {
    ProcessBuilder builder = new ProcessBuilder(command);
    // A JVM announces the options variables on standard error.
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.matches("XDG_.*|KCAT_.*|.*JAVA.*_OPTIONS"));
    builder.environment().putAll(environment);
    return builder;
  }

  Outcome finish(ProcessBuilder builder) throws Exception {
    Path input = Files.write(file(""), in.readAllBytes());
    Path out = file("");
    Path err = file("");
    if (builder.redirectOutput().equals(ProcessBuilder.Redirect.PIPE)) {
      builder.redirectOutput(out.toFile());
    }
    int status = waitFor(builder.redirectInput(input.toFile()).redirectError(err.toFile()).start());
    return new Outcome(status, Files.readAllBytes(out), Files.readString(err));
  }

  static int waitFor(Process process) throws InterruptedException {
    boolean ended = process.waitFor(2, TimeUnit.MINUTES);
    if (!ended) {
      process.destroyForcibly();
    }
    assertThat(ended).as("the process ended").isTrue();
    return process.exitValue();
  }

  private static List<String> words(String line, Object... arguments) {
    List<String> words = new ArrayList<>();
    int next = 0;
    for (String word : line.split(" ", -1)) {
      if (!word.isEmpty()) {
        words.add(word.contains("{}") ? word.replace("{}", arguments[next++].toString()) : word);
      }
    }
    return words;
  }
}
