package io.recordcache.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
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

/**
 * Measures {@link Rows} with JMH, against one broker. Each fork runs once, with all the contenders
 * that the rows want of it.
 */
public final class Comparison {
  private static final Path LOG = Path.of("benchmarks/target/jmh.log");

  private Comparison() {}

  public static Table measure(List<Row> rows) throws IOException {
    List<Job> jobs =
        rows.stream().flatMap(row -> Stream.of(row.ours(), row.peer())).distinct().toList();
    Map<Job, Cost> costs = new HashMap<>();
    try (BenchmarkBroker broker = BenchmarkBroker.start(jobs.stream().map(Job::dataset).toList())) {
      for (Fork fork : jobs.stream().map(Job::fork).distinct().toList()) {
        List<Job> together = jobs.stream().filter(job -> job.fork().equals(fork)).toList();
        RunResult result = run(fork, together, broker);
        for (Job job : together) {
          RunResult own = turnsOf(result, together.indexOf(job), together.size());
          costs.put(job, fork.reading().of(job, own));
        }
      }
    }
    Table table = Table.comparison();
    for (Row row : rows) {
      Cost ours = Objects.requireNonNull(costs.get(row.ours()));
      Cost peer = Objects.requireNonNull(costs.get(row.peer()));
      if (row.headline()) {
        table.headline(row.work(), ours, row.against(), peer);
      } else {
        table.compare(row.work(), ours, row.against(), peer);
      }
    }
    return table;
  }

  private static RunResult turnsOf(RunResult run, int index, int contenders) {
    List<BenchmarkResult> forks = new ArrayList<>();
    for (BenchmarkResult fork : run.getBenchmarkResults()) {
      List<IterationResult> all = List.copyOf(fork.getIterationResults());
      forks.add(new BenchmarkResult(fork.getParams(), turns(all, index, contenders)));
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

  /** The fork gets this JVM's own arguments, and those that tell it where the broker is. */
  private static RunResult run(Fork fork, List<Job> jobs, BenchmarkBroker broker)
      throws IOException {
    List<String> names = jobs.stream().map(job -> job.contender().toString()).toList();
    List<String> jvmArguments =
        new ArrayList<>(ManagementFactory.getRuntimeMXBean().getInputArguments());
    jvmArguments.addAll(broker.jvmArguments());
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
