package io.recordcache.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Scale;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.BenchmarkList;
import org.openjdk.jmh.runner.BenchmarkListEntry;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormat;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs the jobs' forks, each once and with all the contenders that are wanted of it. */
final class JobRunner {
  private static final Path LOG = Path.of("benchmarks/target/jmh.log");

  private final List<String> jvmArguments = new ArrayList<>();
  private final Map<Fork, List<String>> contenders = new HashMap<>();
  private final Map<Fork, RunResult> results = new HashMap<>();

  /** Forks get this JVM's own arguments, and these, which tell them where the broker is. */
  JobRunner(List<Job> jobs, List<String> arguments) {
    for (Job job : new LinkedHashSet<>(jobs)) {
      contenders
          .computeIfAbsent(job.fork(), fork -> new ArrayList<>())
          .add(job.contender().toString());
    }
    jvmArguments.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    jvmArguments.addAll(arguments);
  }

  Cost measure(Job job) throws IOException {
    RunResult result = results.get(job.fork());
    if (result == null) {
      result = run(job.fork());
      results.put(job.fork(), result);
    }
    return job.fork().reading().of(job, turnsOf(job, result));
  }

  private RunResult turnsOf(Job job, RunResult run) {
    List<String> names = contenders.getOrDefault(job.fork(), List.of());
    int index = names.indexOf(job.contender().toString());
    List<BenchmarkResult> forks = new ArrayList<>();
    for (BenchmarkResult fork : run.getBenchmarkResults()) {
      List<IterationResult> all = List.copyOf(fork.getIterationResults());
      forks.add(new BenchmarkResult(fork.getParams(), turns(all, index, names.size())));
    }
    return new RunResult(run.getParams(), forks);
  }

  /** The iterations that fell to one of several contenders. */
  static <T> List<T> turns(List<T> iterations, int index, int contenders) {
    return IntStream.range(0, iterations.size())
        .filter(n -> n % contenders == index)
        .mapToObj(iterations::get)
        .toList();
  }

  private RunResult run(Fork fork) throws IOException {
    List<String> names = contenders.getOrDefault(fork, List.of());
    BenchmarkListEntry each = annotations(fork);
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .include("^" + Pattern.quote(fork.suite().getName() + "." + fork.method()) + "$")
            .mode(fork.reading().mode)
            .threads(fork.threads())
            .jvmArgs(jvmArguments.toArray(String[]::new))
            .param("contenders", String.join("/", names))
            .warmupIterations(Scale.of(each.getWarmupIterations().get()) * names.size())
            .measurementIterations(Scale.of(each.getMeasurementIterations().get()) * names.size())
            .shouldFailOnError(true);
    System.err.println("  " + fork + " " + fork.group());
    try (PrintStream log = new PrintStream(Files.newOutputStream(LOG), true, UTF_8)) {
      return new Runner(
              options.build(), OutputFormatFactory.createFormatInstance(log, VerboseMode.NORMAL))
          .runSingle();
    } catch (RunnerException e) {
      throw new IOException(fork + " failed. JMH's output is in " + LOG, e);
    }
  }

  /** What the benchmark's annotations say. */
  static BenchmarkListEntry annotations(Fork fork) {
    String name = fork.suite().getName() + "." + fork.method();
    OutputFormat silent = OutputFormatFactory.createFormatInstance(System.out, VerboseMode.SILENT);
    return BenchmarkList.defaultList().getAll(silent, List.of()).stream()
        .filter(benchmark -> benchmark.getUsername().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("There is no benchmark " + name));
  }
}
