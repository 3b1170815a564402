package io.recordcache.benchmarks;

import io.recordcache.benchmarks.compare.Comparison;
import io.recordcache.benchmarks.demo.Demo;
import io.recordcache.benchmarks.live.LiveEnd;
import io.recordcache.benchmarks.proxy.ProxyComparison;
import java.util.Arrays;

/** The entry point of {@code benchmarks.jar}. */
public final class Main {
  private static final String USAGE =
      """
      Usage: java -jar benchmarks.jar COMMAND

        compare    Measures recordcache beside its peers, and writes a table and a chart.
          --only REGEX          only the rows in whose id this is found
          --out FOLDER          where to write; target/comparison by default
          --bootstrap ADDRESS   use the broker that serve keeps, and write the topics it lacks
          --link ADDRESS        that broker's link of 20 ms
          --short-link ADDRESS  and of 2 ms
          --release FOLDER      the jars of an earlier release, as a peer
          --no-peers            measure recordcache alone
          -- JMH OPTIONS        for every fork, such as: -- -wi 5 -w 1 -prof stack
        serve      Keeps a broker for many runs, with the topics of all rows or of --only.
        rows       Lists the rows' ids and their benchmarks.
        proxy      Measures recordcache serve: all short rows, or those that are named after it.
        live       Measures consumers at the log's end: latency, idle or disk, or all three.
        demo       Reads one topic with a consumer, with the cache, and through the proxy.

      Anything else is JMH's own command line: -l lists the benchmarks, -h its options.
      """;

  private Main() {}

  public static void main(String[] args) throws Exception {
    switch (args.length == 0 ? "help" : args[0]) {
      case "compare" -> System.exit(comparison(args).compare() ? 0 : 1);
      case "serve" -> comparison(args).serve();
      case "rows" -> comparison(args).list();
      case "proxy" -> System.exit(ProxyComparison.run(Arrays.asList(args).subList(1, args.length)));
      case "live" -> System.exit(LiveEnd.run(Arrays.asList(args).subList(1, args.length)) ? 0 : 1);
      case "demo" -> Demo.run();
      case "help", "--help" -> System.out.print(USAGE);
      default -> org.openjdk.jmh.Main.main(args);
    }
  }

  private static Comparison comparison(String[] args) {
    try {
      return new Comparison(Arrays.copyOfRange(args, 1, args.length));
    } catch (IllegalArgumentException e) {
      System.err.print(e.getMessage() + "\n\n" + USAGE);
      System.exit(2);
      throw e;
    }
  }
}
