package io.recordcache.cli.internal.input;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parts the lines that are not CSV: those of a list without a header, and aligned columns. */
final class Cells {
  /** Stands for any run of spaces, tabs, colons and at signs. */
  static final char LOOSE = ' ';

  private static final Pattern WORD = Pattern.compile("\"([^\"]*+)\"|[^\\h:@]++");
  private static final Pattern QUOTED = Pattern.compile("\"[^\"]*+\"");
  private static final Pattern COMMENT = Pattern.compile("\\h#\\h.*", Pattern.DOTALL);

  /** A spreadsheet's tab, beside which commas and spaces only group digits. */
  private static final Pattern TAB_SEPARATED = Pattern.compile("\"?\\d++\"?\\t\"?\\d");

  private Cells() {}

  /** The cells between {@link #LOOSE} separators, without their quotes. */
  static List<String> words(String line) {
    List<String> words = new ArrayList<>();
    for (Matcher word = WORD.matcher(line); word.find(); ) {
      words.add(TextLines.strip(word.group(word.start(1) < 0 ? 0 : 1)));
    }
    return words;
  }

  /** The cells of a line of numbers, which may have a table's borders and a comment after it. */
  static List<String> numbers(String line) {
    String data = COMMENT.matcher(line).replaceFirst("");
    int start = data.startsWith("|") ? 1 : 0;
    data = data.substring(start, Math.max(start, data.length() - (data.endsWith("|") ? 1 : 0)));
    // A separator between quotes groups digits.
    String masked = QUOTED.matcher(data).replaceAll(quoted -> "0".repeat(quoted.group().length()));
    String separators = TAB_SEPARATED.matcher(data).lookingAt() ? "\t" : ";|,";
    for (int i = 0; i < separators.length(); i++) {
      char separator = separators.charAt(i);
      if (masked.indexOf(separator) >= 0) {
        List<String> cells = new ArrayList<>();
        for (int from = 0, to; from <= data.length(); from = to + 1) {
          to = masked.indexOf(separator, from);
          to = to < 0 ? data.length() : to;
          cells.add(TextLines.strip(data.substring(from, to).replace("\"", "")));
        }
        return cells;
      }
    }
    return words(data);
  }

  static boolean areBlankFrom(int column, List<String> cells) {
    return cells.size() <= column || cells.stream().skip(column).allMatch(String::isEmpty);
  }
}
