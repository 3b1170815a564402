package io.recordcache.benchmarks.compare;

import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Units;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;

/** The comparison as Markdown. */
final class Table {
  private Table() {}

  static String of(List<Outcome> outcomes) {
    StringBuilder text = new StringBuilder();
    text.append("| Work | recordcache | Against | Peer | Ratio |\n");
    text.append("|---|---|---|---|--:|\n");
    for (Outcome outcome : outcomes) {
      Row row = outcome.row();
      OptionalDouble ratio = outcome.ratio();
      line(
          text,
          row.work(),
          Outcome.text(outcome.ours()),
          row.against(),
          Outcome.text(outcome.peer()),
          ratio.isPresent() ? Units.number(ratio.getAsDouble()) + "x" : "");
    }
    return text.toString();
  }

  /** What the figures mean, what was read and where. */
  static String notes(Map<Dataset, IntSummaryStatistics> logs) {
    StringBuilder text = new StringBuilder();
    text.append(
        "Times are medians unless marked, and so are the passes behind records a second. B/record is heap"
            + " allocation by all threads. A ratio above 1 is in recordcache's favour.\n\n");
    if (!logs.isEmpty()) {
      text.append("| Dataset | Records | Partitions | Log | Batches | Mean batch |\n");
      text.append("|---|--:|--:|--:|--:|--:|\n");
      logs.forEach(
          (dataset, log) ->
              line(
                  text,
                  dataset.label(),
                  grouped(dataset.records()),
                  grouped(dataset.partitions().size()),
                  Units.bytes((double) log.getSum()),
                  grouped(log.getCount()),
                  Units.bytes(log.getAverage())));
      text.append('\n');
    }
    return text.append(Machine.describe()).append('\n').toString();
  }

  private static String grouped(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  private static void line(StringBuilder text, String... cells) {
    text.append("| ").append(String.join(" | ", cells)).append(" |\n");
  }
}
