package io.recordcache.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.benchmarks.contender.Release;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.RawLog;
import io.recordcache.benchmarks.workload.Units;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import joptsimple.OptionException;
import joptsimple.OptionParser;
import joptsimple.OptionSet;
import joptsimple.OptionSpec;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.Options;

/** The commands {@code compare}, {@code serve} and {@code rows}. */
public final class Comparison {
  private final OptionParser parser = new OptionParser(false);
  private final OptionSpec<String> only = parser.accepts("only").withRequiredArg().defaultsTo("");
  private final OptionSpec<String> out =
      parser.accepts("out").withRequiredArg().defaultsTo("target/comparison");
  private final OptionSpec<String> bootstrap = parser.accepts("bootstrap").withRequiredArg();
  private final OptionSpec<String> link =
      parser.accepts("link").availableIf(bootstrap).withRequiredArg();
  private final OptionSpec<String> shortLink =
      parser.accepts("short-link").availableIf(bootstrap).withRequiredArg();
  private final OptionSpec<String> release = parser.accepts("release").withRequiredArg();
  private final OptionSpec<Void> noPeers = parser.accepts("no-peers");
  private final OptionSet given;
  private final Options jmh;
  private final List<Row> rows;

  /**
   * Reads a command's arguments.
   *
   * @throws IllegalArgumentException if they are wrong, or select no row
   */
  public Comparison(String... arguments) {
    OptionSpec<String> rest = parser.nonOptions();
    Pattern filter;
    try {
      given = parser.parse(arguments);
      filter = Pattern.compile(given.valueOf(only));
      jmh = new CommandLineOptions(given.valuesOf(rest).toArray(String[]::new));
    } catch (OptionException | CommandLineOptionException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
    if (!jmh.getIncludes().isEmpty()) {
      throw new IllegalArgumentException("Select rows with --only, not " + jmh.getIncludes());
    }
    if (given.has(release) && !Files.isDirectory(Path.of(given.valueOf(release)))) {
      throw new IllegalArgumentException("--release names no folder: " + given.valueOf(release));
    }
    rows = Rows.all().stream().filter(row -> filter.matcher(row.id()).find()).toList();
    if (rows.isEmpty()) {
      throw new IllegalArgumentException("No row's id matches " + filter);
    }
  }

  /** Prints the selected rows, and the benchmarks behind them. */
  public void list() {
    for (Row row : rows) {
      System.out.printf("%-30s %s  against  %s%n", row.id(), row.ours(), row.peer());
    }
  }

  /** Prepares a broker for the selected rows, and keeps it until this process is ended. */
  public void serve() throws InterruptedException {
    try (BenchmarkBroker broker = BenchmarkBroker.start()) {
      prepare(broker);
      System.out.println(
          "For compare: --bootstrap "
              + broker.bootstrap()
              + " --link "
              + broker.link()
              + " --short-link "
              + broker.address(2));
      System.out.println("For JMH, before -jar: " + String.join(" ", broker.jvmArguments()));
      Thread.currentThread().join();
    }
  }

  /**
   * Measures the selected rows, and writes the results.
   *
   * @return false if a benchmark failed
   */
  public boolean compare() throws IOException {
    long start = System.nanoTime();
    System.err.println("Measuring " + rows.size() + " of " + Rows.all().size() + " rows");
    Path folder = Files.createDirectories(Path.of(given.valueOf(out)));
    Map<Dataset, IntSummaryStatistics> logs = new EnumMap<>(Dataset.class);
    List<Outcome> outcomes = new ArrayList<>();
    boolean failed;
    try (PrintStream log =
            new PrintStream(Files.newOutputStream(folder.resolve("jmh.log")), true, UTF_8);
        BenchmarkBroker broker = broker()) {
      if (broker != null) {
        prepare(broker);
        datasets().stream()
            .filter(dataset -> dataset.records() > 0)
            .forEach(dataset -> logs.put(dataset, RawLog.sizes(broker.bootstrap(), dataset)));
      }
      List<Job> jobs = new ArrayList<>();
      for (Row row : rows) {
        jobs.addAll(measuresPeer(row) ? List.of(row.ours(), row.peer()) : List.of(row.ours()));
      }
      List<String> arguments = new ArrayList<>(broker == null ? List.of() : broker.jvmArguments());
      if (given.has(release)) {
        arguments.add("-D" + Release.PROPERTY + "=" + given.valueOf(release));
      }
      JobRunner runner = new JobRunner(jobs, jmh, arguments, log);
      for (Row row : rows) {
        Figure peer = measuresPeer(row) ? runner.measure(row.peer()) : null;
        Outcome outcome = new Outcome(row, runner.measure(row.ours()), peer);
        outcomes.add(outcome);
        System.err.printf(
            "  %s: %s against %s%n", row.id(), Outcome.text(outcome.ours()), Outcome.text(peer));
      }
      failed = runner.anyFailed();
    }
    List<Outcome> leading = new ArrayList<>();
    for (String id : Rows.LEADING) {
      outcomes.stream().filter(outcome -> outcome.row().id().equals(id)).forEach(leading::add);
    }
    outcomes.removeAll(leading);
    String table = Table.of(leading) + "\n" + Table.of(outcomes);
    Files.writeString(folder.resolve("comparison.md"), table + "\n" + Table.notes(logs));
    Files.writeString(folder.resolve("comparison.svg"), Chart.of(leading));
    System.out.print(table);
    System.err.println(
        "Wrote comparison.md, comparison.svg and jmh.log to " + folder + since(start));
    return !failed;
  }

  private boolean measuresPeer(Row row) {
    return !given.has(noPeers) && (given.has(release) || !row.peer().needsRelease());
  }

  private @Nullable BenchmarkBroker broker() {
    if (datasets().isEmpty()) {
      return null;
    }
    return given.has(bootstrap)
        ? BenchmarkBroker.at(
            given.valueOf(bootstrap), given.valueOf(link), given.valueOf(shortLink))
        : BenchmarkBroker.start();
  }

  private void prepare(BenchmarkBroker broker) {
    for (Dataset dataset : datasets()) {
      long start = System.nanoTime();
      broker.ensure(dataset);
      System.err.println(dataset.topic() + " is ready" + since(start));
    }
    broker.warmUp();
  }

  private Set<Dataset> datasets() {
    return rows.stream()
        .flatMap(row -> Stream.of(row.ours(), row.peer()))
        .map(Job::dataset)
        .filter(Objects::nonNull)
        .collect(Collectors.toCollection(() -> EnumSet.noneOf(Dataset.class)));
  }

  static String since(long startNanos) {
    return " (took " + Units.time((double) (System.nanoTime() - startNanos)) + ")";
  }
}
