package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.fixture.DownloadProfiler;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs jobs in JMH forks, each at most once. */
final class JobRunner {
  private final Options overrides;
  private final List<String> jvmArguments = new ArrayList<>();
  private final PrintStream log;
  private final Map<Job, Optional<RunResult>> results = new HashMap<>();

  /**
   * Forks get this JVM's own arguments too.
   *
   * @param overrides JMH options that go before the suites' annotations
   * @param brokerArguments what tells a fork where the broker is
   * @param log takes JMH's own output
   */
  JobRunner(Options overrides, List<String> brokerArguments, PrintStream log) {
    this.overrides = overrides;
    this.log = log;
    jvmArguments.addAll(
        overrides.getJvmArgs().orElse(ManagementFactory.getRuntimeMXBean().getInputArguments()));
    jvmArguments.addAll(brokerArguments);
  }

  /** The job's figure, or null if it failed. */
  @Nullable Figure measure(Job job) {
    // Both readings come from the same samples.
    Job run = job.reading() == Reading.MIXED_LATENCY ? job.readAs(Reading.LATENCY) : job;
    return results
        .computeIfAbsent(run.side(Side.WHOLE), unused -> run(run))
        .map(result -> Figure.of(job, job.side().of(result)))
        .orElse(null);
  }

  boolean anyFailed() {
    return results.containsValue(Optional.empty());
  }

  private Optional<RunResult> run(Job job) {
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .parent(overrides)
            .include("^" + Pattern.quote(job.suite().getName() + "." + job.method()) + "$")
            .mode(job.reading().mode)
            .threads(job.threads())
            .jvmArgs(jvmArguments.toArray(String[]::new))
            .addProfiler(DownloadProfiler.class)
            .shouldFailOnError(true);
    job.allParameters().forEach(options::param);
    if (job.reading() == Reading.PASS) {
      options.addProfiler(GCProfiler.class);
    }
    long start = System.nanoTime();
    try {
      RunResult result =
          new Runner(
                  options.build(),
                  OutputFormatFactory.createFormatInstance(log, VerboseMode.NORMAL))
              .runSingle();
      System.err.println(job + ": " + progress(job, result) + Comparison.since(start));
      return Optional.of(result);
    } catch (RunnerException e) {
      System.err.println(job + " failed: " + reason(e));
      return Optional.empty();
    }
  }

  private static String progress(Job job, RunResult result) {
    return job.side() == Side.WHOLE
        ? Figure.of(job, result).text()
        : Figure.of(job, Side.OURS.of(result)).text()
            + " against "
            + Figure.of(job, Side.PEER.of(result)).text();
  }

  /** JMH hangs what a fork threw on a cause, as a suppressed exception. */
  private static Throwable reason(RunnerException failure) {
    Throwable cause = Objects.requireNonNullElse(failure.getCause(), failure);
    return cause.getSuppressed().length > 0 ? cause.getSuppressed()[0] : cause;
  }
}
