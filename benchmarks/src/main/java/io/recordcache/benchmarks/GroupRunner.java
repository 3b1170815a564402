package io.recordcache.benchmarks;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Page;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs groups one after another. Each gets a new JVM, so that its figures do not depend on which
 * others ran. A group that fails leaves its table as it was, and the others still run.
 */
final class GroupRunner {
  private static final Path PAGE = Path.of("docs/performance.md");
  private static final Path README = Path.of("README.md");

  private GroupRunner() {}

  /**
   * Returns whether all of them succeeded.
   *
   * @param quick whether to run at a small {@link Scale}, and write no file
   */
  static boolean run(List<Groups.Group> groups, boolean quick)
      throws IOException, InterruptedException {
    // A missing marker should show now, and not after minutes of measuring.
    Page page = Page.read(PAGE);
    groups.forEach(group -> page.table(group.name()));
    System.setProperty(Scale.QUICK_PROPERTY, Boolean.toString(quick));
    List<String> failed = new ArrayList<>();
    for (Groups.Group group : groups) {
      System.err.println("Measuring " + group.name());
      String heap = group.heapGib() + "g";
      try (Child jvm =
          Child.task(List.of("-Xms" + heap, "-Xmx" + heap), Groups.class, group.name())) {
        double nanos = jvm.finish();
        System.out.printf("%s took %s%n%s%n", group.name(), Units.time(nanos), jvm.output());
        if (!quick) {
          publish(group.name(), jvm.output());
        }
      } catch (IOException e) {
        System.err.println(e.getMessage());
        failed.add(group.name());
      }
    }
    if (!failed.isEmpty()) {
      System.err.println("These groups failed: " + String.join(" ", failed));
    }
    return failed.isEmpty();
  }

  /** The README repeats the page's headlines, so it is written with it. */
  private static void publish(String name, String table) throws IOException {
    Page page = Page.read(PAGE).withTable(name, table);
    Files.writeString(PAGE, page.text());
    Files.writeString(README, Page.read(README).withHeadlinesOf(page).text());
  }
}
