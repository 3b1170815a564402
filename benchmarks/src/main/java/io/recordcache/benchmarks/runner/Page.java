package io.recordcache.benchmarks.runner;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Markdown in which each measured table follows a line {@code <!-- name -->}. */
public record Page(String text) {
  /** A row of a {@link Table#comparison} whose ratio is bold. */
  private static final Pattern HEADLINE =
      Pattern.compile(
          "^([^|\n]+) \\|[^|]+\\| ([^|]+): [^|]+\\| \\*\\*([\\d.]+)x\\*\\*$", Pattern.MULTILINE);

  /** How many times as fast as a peer recordcache does some work. */
  public record Headline(String work, String peer, double ratio) {}

  public static Page read(Path file) throws IOException {
    return new Page(Files.readString(file));
  }

  /**
   * The lines of the named table.
   *
   * @throws IllegalArgumentException if the page has no place for it
   */
  public String table(String name) {
    return find(name).group(1);
  }

  /** This page with one table replaced, and all else as it was. */
  public Page withTable(String name, String table) {
    Matcher old = find(name);
    return new Page(text.substring(0, old.start(1)) + table + text.substring(old.end(1)));
  }

  public List<Headline> headlines() {
    return HEADLINE
        .matcher(text)
        .results()
        .map(row -> new Headline(row.group(1), row.group(2), Double.parseDouble(row.group(3))))
        .toList();
  }

  /** This page with the other's headlines as its table {@code headlines}. */
  public Page withHeadlinesOf(Page other) {
    Table table = new Table("Work", "Against", "Ratio");
    other.headlines().forEach(row -> table.row(row.work(), row.peer(), Units.ratio(row.ratio())));
    return withTable("headlines", table.toString());
  }

  private Matcher find(String name) {
    String marker = "<!-- " + name + " -->";
    Matcher table = Pattern.compile(Pattern.quote(marker) + "\n((?:.*\\|.*\n)*)").matcher(text);
    if (!table.find()) {
      throw new IllegalArgumentException("The page needs a line " + marker + " for that table");
    }
    return table;
  }
}
