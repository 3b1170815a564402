package io.recordcache.benchmarks;

import io.recordcache.benchmarks.demo.Demo;
import io.recordcache.benchmarks.runner.Child;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The entry point of {@code benchmarks.jar}, which runs from the project's root. */
public final class Main {
  private static final String USAGE =
      """
      Usage: java -jar benchmarks.jar COMMAND

        run [GROUP...]          Measures these groups, or all, and writes their tables into
                                docs/performance.md.
        run --quick [GROUP...]  Tries them on a twentieth of the data, and only prints the tables.
        demo                    Reads topics with a consumer, with the cache, and through the proxy.
        jmh ARGUMENTS           JMH's own command line, for profiling: -l lists the benchmarks.

      The groups are:
      """;

  private Main() {}

  public static void main(String[] args) throws Exception {
    System.getProperties().putIfAbsent(Child.COMMAND_PROPERTY, "cli/target/recordcache.jar");
    List<String> rest = Stream.of(args).skip(1).toList();
    switch (args.length == 0 ? "" : args[0]) {
      case "run" -> System.exit(run(rest) ? 0 : 1);
      case "demo" -> Demo.run();
      case "jmh" -> org.openjdk.jmh.Main.main(rest.toArray(String[]::new));
      default -> exitWithUsage();
    }
  }

  private static boolean run(List<String> arguments) throws IOException, InterruptedException {
    List<String> names = new ArrayList<>(arguments);
    boolean quick = names.remove("--quick");
    for (String name : names) {
      if (!Groups.names().contains(name)) {
        System.err.println("There is no group " + name);
        exitWithUsage();
      }
    }
    return GroupRunner.run(
        names.isEmpty() ? Groups.ALL : names.stream().map(Groups::named).toList(), quick);
  }

  private static void exitWithUsage() {
    System.err.println(USAGE + String.join(" ", Groups.names()));
    System.exit(2);
  }
}
