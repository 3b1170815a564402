package io.recordcache.benchmarks.runner;

/** A Markdown table: a column of words, and then columns of figures. */
public final class Table {
  private final StringBuilder text = new StringBuilder();

  public Table(String... headings) {
    row(headings);
    text.append("---").append("|--:".repeat(headings.length - 1)).append('\n');
  }

  /** A table for {@link #compare}, in which a ratio above 1 is in recordcache's favour. */
  public static Table comparison() {
    return new Table("Work", "recordcache", "Peer", "Ratio");
  }

  public void row(String... cells) {
    text.append(String.join(" | ", cells)).append('\n');
  }

  public void compare(String work, Cost ours, String peer, Cost theirs) {
    row(work, ours.text(), peer + ": " + theirs.text(), ratio(ours, theirs));
  }

  /** As {@link #compare}, for a row that the README shows too. */
  public void headline(String work, Cost ours, String peer, Cost theirs) {
    row(work, ours.text(), peer + ": " + theirs.text(), "**" + ratio(ours, theirs) + "**");
  }

  private static String ratio(Cost ours, Cost theirs) {
    return Units.ratio(theirs.amount() / ours.amount());
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
