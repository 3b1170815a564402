package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.fixture.DownloadProfiler;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.profile.GCProfiler;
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
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs the jobs' forks, each once and with all the contenders that are wanted of it. */
final class JobRunner {
  private final Options overrides;
  private final List<String> jvmArguments = new ArrayList<>();
  private final PrintStream log;
  private final Map<Fork, List<String>> contenders = new HashMap<>();
  private final Map<Fork, Optional<RunResult>> results = new HashMap<>();

  /**
   * Forks get this JVM's own arguments too.
   *
   * @param overrides JMH options that go before the suites' annotations
   * @param arguments what tells a fork where the broker and the release are
   * @param log takes JMH's own output
   */
  JobRunner(List<Job> jobs, Options overrides, List<String> arguments, PrintStream log) {
    for (Job job : new LinkedHashSet<>(jobs)) {
      if (job.contender() != null) {
        contenders.computeIfAbsent(job.fork(), fork -> new ArrayList<>()).add(job.contender());
      }
    }
    this.overrides = overrides;
    this.log = log;
    jvmArguments.addAll(
        overrides.getJvmArgs().orElse(ManagementFactory.getRuntimeMXBean().getInputArguments()));
    jvmArguments.addAll(arguments);
  }

  /** The job's figure, or null if it failed. */
  @Nullable Figure measure(Job job) {
    return results
        .computeIfAbsent(job.fork(), this::run)
        .map(result -> Figure.of(job, job.contender() == null ? result : turnsOf(job, result)))
        .orElse(null);
  }

  private RunResult turnsOf(Job job, RunResult run) {
    List<String> names = contenders.getOrDefault(job.fork(), List.of());
    int index = names.indexOf(job.contender());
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

  boolean anyFailed() {
    return results.containsValue(Optional.empty());
  }

  private Optional<RunResult> run(Fork fork) {
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .parent(overrides)
            .include("^" + Pattern.quote(fork.suite().getName() + "." + fork.method()) + "$")
            .mode(fork.reading().mode)
            .threads(fork.threads())
            .jvmArgs(jvmArguments.toArray(String[]::new))
            .addProfiler(DownloadProfiler.class)
            .shouldFailOnError(true);
    fork.parameters().forEach(options::param);
    List<String> names = contenders.get(fork);
    if (names != null) {
      BenchmarkListEntry each = annotations(fork);
      int warmUps = overrides.getWarmupIterations().orElse(each.getWarmupIterations().get());
      int turns =
          overrides.getMeasurementIterations().orElse(each.getMeasurementIterations().get());
      options.param("contenders", String.join("/", names));
      options.warmupIterations(warmUps * names.size()).measurementIterations(turns * names.size());
    }
    if (fork.reading() == Reading.PASS) {
      options.addProfiler(GCProfiler.class);
    }
    long start = System.nanoTime();
    try {
      RunResult result =
          new Runner(
                  options.build(),
                  OutputFormatFactory.createFormatInstance(log, VerboseMode.NORMAL))
              .runSingle();
      System.err.println(fork + " " + fork.group() + Comparison.since(start));
      return Optional.of(result);
    } catch (RunnerException e) {
      System.err.println(fork + " failed: " + reason(e));
      return Optional.empty();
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

  /** JMH hangs what a fork threw on a cause, as a suppressed exception. */
  private static Throwable reason(RunnerException failure) {
    Throwable cause = Objects.requireNonNullElse(failure.getCause(), failure);
    return cause.getSuppressed().length > 0 ? cause.getSuppressed()[0] : cause;
  }
}
