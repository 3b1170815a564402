package io.recordcache.benchmarks.runner;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A process that a benchmark starts. Its errors go to this one's, and closing it ends it. */
public final class Child implements AutoCloseable {
  /** The system property that names the command's jar, here and for the testkit's proxies. */
  public static final String COMMAND_PROPERTY = "recordcache.jar";

  private static final Duration PATIENCE = Duration.ofMinutes(30);

  /** Work for a JVM of its own. It needs a public constructor without arguments. */
  public interface Task {
    /** Does the work, and prints its result. */
    void run(List<String> arguments) throws Exception;
  }

  private final Path out = Files.createTempFile("recordcache-benchmark-", ".out");
  private final long startNanos = System.nanoTime();
  private final Process process;
  private final List<String> command;

  public Child(ProcessBuilder builder) throws IOException {
    command = builder.command();
    process =
        builder.redirectOutput(out.toFile()).redirectError(ProcessBuilder.Redirect.INHERIT).start();
  }

  /** Starts a JDK's tool, such as {@code java}, from the JDK that runs this. */
  public static Child jdk(String tool, List<String> arguments) throws IOException {
    List<String> command = new ArrayList<>(arguments);
    command.add(0, Path.of(System.getProperty("java.home"), "bin", tool).toString());
    return new Child(new ProcessBuilder(command));
  }

  /** Starts a task in a JVM with these options, and this one's {@code recordcache.*} properties. */
  public static Child task(List<String> options, Class<? extends Task> task, Object... arguments)
      throws IOException {
    List<String> command = new ArrayList<>(options);
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("recordcache.")) {
        command.add("-D" + name + "=" + System.getProperty(name));
      }
    }
    command.add("--enable-native-access=ALL-UNNAMED");
    // LMDB reads the addresses of direct buffers.
    command.add("--add-opens=java.base/java.nio=ALL-UNNAMED");
    command.add("--add-opens=java.base/sun.nio.ch=ALL-UNNAMED");
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(Child.class.getName(), task.getName()));
    Stream.of(arguments).map(Object::toString).forEach(command::add);
    return jdk("java", command);
  }

  /** Where the JVM of a {@link #task} begins. It exits even if a client has left threads behind. */
  public static void main(String[] arguments) throws Exception {
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              thread.getThreadGroup().uncaughtException(thread, failure);
              System.exit(1);
            });
    Task task = Class.forName(arguments[0]).asSubclass(Task.class).getConstructor().newInstance();
    task.run(Stream.of(arguments).skip(1).toList());
    System.exit(0);
  }

  /** A file that the build makes. Throws, and says how to make it, if it is missing. */
  public static Path built(String path) {
    if (!Files.exists(Path.of(path))) {
      throw new IllegalStateException(path + " is missing. benchmarks/run builds it.");
    }
    return Path.of(path);
  }

  /** The jar of the {@code recordcache} command. */
  public static Path commandJar() {
    return built(System.getProperty(COMMAND_PROPERTY));
  }

  /** Waits until it has exited with 0, and returns the nanoseconds since it was started. */
  public double finish() throws IOException, InterruptedException {
    if (!process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS) || process.exitValue() != 0) {
      throw new IOException("This failed: " + String.join(" ", command));
    }
    return (double) (System.nanoTime() - startNanos);
  }

  /** What it has printed so far. */
  public String output() throws IOException {
    return Files.readString(out);
  }

  /** Finishes and closes it, and returns what it printed. */
  public String result() throws IOException, InterruptedException {
    try (this) {
      finish();
      return output().strip();
    }
  }

  @Override
  public void close() throws IOException {
    process.destroy();
    Files.delete(out);
  }
}
