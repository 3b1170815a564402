package io.recordcache.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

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
    if (jmh.getMeasurementIterations().orElse(2) < 2) {
      throw new IllegalArgumentException("Sides that take turns need two iterations or more");
    }
    rows = Rows.all().stream().filter(row -> filter.matcher(row.id()).find()).toList();
    if (rows.isEmpty()) {
      throw new IllegalArgumentException("No row's id matches " + filter);
    }
  }

  /** Prints the selected rows, and the benchmarks behind them. */
  public void list() {
    for (Row row : rows) {
      String peer = row.peer().side() == Side.WHOLE ? "against  " + row.peer() : "in turns";
      System.out.printf("%-30s %s  %s%n", row.id(), row.ours(), peer);
    }
  }

  /** Prepares a broker for the selected rows, and keeps it until this process is ended. */
  public void serve() throws InterruptedException {
    try (BenchmarkBroker broker = BenchmarkBroker.start()) {
      prepare(broker);
      System.out.println(
          "For compare: --bootstrap " + broker.bootstrap() + " --link " + broker.link());
      System.out.println("For JMH, before -jar: " + String.join(" ", broker.jvmArguments()));
      Thread.currentThread().join();
    }
  }

  /**
   * Measures the selected rows, each peer next to its first use, and writes the results.
   *
   * @return false if a benchmark failed; a missed target is only reported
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
      JobRunner runner =
          new JobRunner(jmh, broker == null ? List.of() : broker.jvmArguments(), log);
      for (Row row : rows) {
        Figure peer = given.has(noPeers) ? null : runner.measure(row.peer());
        outcomes.add(
            new Outcome(row, runner.measure(row.ours()), peer, logs.get(row.ours().dataset())));
      }
      failed = runner.anyFailed();
    }
    String table = Table.of(outcomes);
    Files.writeString(folder.resolve("comparison.md"), table + "\n" + Table.notes(logs));
    Files.writeString(folder.resolve("comparison.svg"), Chart.of(outcomes));
    System.out.print(table);
    System.err.println(
        "Wrote comparison.md, comparison.svg and jmh.log to " + folder + since(start));
    return !failed;
  }

  private @Nullable BenchmarkBroker broker() {
    if (datasets().isEmpty()) {
      return null;
    }
    return given.has(bootstrap)
        ? BenchmarkBroker.at(given.valueOf(bootstrap), given.valueOf(link))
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
        .map(row -> row.ours().dataset())
        .filter(Objects::nonNull)
        .collect(Collectors.toCollection(() -> EnumSet.noneOf(Dataset.class)));
  }

  static String since(long startNanos) {
    return " (took " + Units.time((double) (System.nanoTime() - startNanos)) + ")";
  }
}
