package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The first lookups by key of a new JVM, in a directory that another has filled with pages. */
public final class RestartedLookups implements Child.Task {
  private static final int LOOKUPS_BEFORE_LATER_TURN = 100_000;

  /** The costs of the first turn and of a later one, in a heap as large as this JVM's. */
  static List<Cost> measure(KeyedTopic topic, Path directory)
      throws IOException, InterruptedException {
    long heap = Runtime.getRuntime().maxMemory();
    List<String> turns =
        Child.task(
                List.of("-Xms" + heap, "-Xmx" + heap),
                RestartedLookups.class,
                topic.bootstrap(),
                topic.name(),
                topic.keys(),
                directory)
            .result()
            .lines()
            .toList();
    return List.of(parse(turns.get(0)), parse(turns.get(turns.size() - 1)));
  }

  private static Cost parse(String turn) {
    String[] nanos = turn.split(" ", 2);
    return Cost.latency(Double.parseDouble(nanos[0]), Double.parseDouble(nanos[1]));
  }

  /** Prints each turn's median and 99th percentile, once all have ended. */
  @Override
  public void run(List<String> arguments) {
    KeyedTopic topic =
        new KeyedTopic(arguments.get(0), arguments.get(1), Integer.parseInt(arguments.get(2)));
    try (RecordCache cache = topic.onDisk(Path.of(arguments.get(3)))) {
      Gets.Contender ours = Keying.KEY.of(topic, cache);
      Gets gets = Keying.KEY.uniform(topic, cache);
      List<Samples> turns = new ArrayList<>();
      for (int done = 0; done <= LOOKUPS_BEFORE_LATER_TURN; done += Gets.LOOKUPS_IN_A_TURN) {
        turns.add(gets.timeOnce(ours));
      }
      turns.forEach(nanos -> System.out.println(nanos.median() + " " + nanos.percentile(99)));
    }
  }
}
