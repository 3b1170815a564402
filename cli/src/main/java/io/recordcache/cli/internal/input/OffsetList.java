package io.recordcache.cli.internal.input;

import io.recordcache.cli.internal.console.CommandException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code partition offset} lines, as people type them and as scripts, databases and
 * spreadsheets export them. A header row names the columns, and there may then be more than two.
 */
public final class OffsetList {
  public record Entry(int partition, long offset) {}

  /** Stands for any run of spaces, colons and at signs. */
  private static final char LOOSE = ' ';

  /** Spreadsheets add ".0" and group digits. "1.000" could be either, so it is refused. */
  private static final Pattern NUMBER =
      Pattern.compile(
          "\\+?(\\d+|[1-9]\\d{0,2}(?:(?:[,\\h']\\d{3})+|(?:\\.\\d{3}){2,}))(?:[.,]00?)?");

  /** A comment, a rule under a header, an empty row, Excel's separator, or psql's row count. */
  private static final Pattern NO_DATA =
      Pattern.compile("#.*|[-+=|,;:\"\\h]*|\"?sep=.?\"?|\\(\\d+ rows?\\)");

  /** A failed formula, such as #N/A or #REF!, looks like a comment but stands for a record. */
  private static final Pattern SPREADSHEET_ERROR =
      Pattern.compile("#(N/A|[A-Z/0]+[!?])([\\t,;].*)?");

  /** A spreadsheet's tab, beside which commas and spaces only group digits. */
  private static final Pattern TAB_SEPARATED = Pattern.compile("\"?\\d+\"?\\t\"?\\d.*");

  private final TextLines lines;
  private final String topic;
  private final @Nullable Integer onlyPartition;
  private List<String> header = List.of();
  private char headerSeparator;

  /** How many columns the first row has, in a list without a header. */
  private int columns;

  /**
   * Reads a list of one topic's offsets.
   *
   * @param onlyPartition the partition that {@code -p} names; a line then needs only an offset
   */
  public OffsetList(TextLines lines, String topic, @Nullable Integer onlyPartition) {
    this.lines = lines;
    this.topic = topic;
    this.onlyPartition = onlyPartition;
  }

  /** The entry on the line that was just read, or null if it is a header or holds no data. */
  public @Nullable Entry parse(String raw) {
    String line = TextLines.strip(raw);
    if (NO_DATA.matcher(line).matches() && !SPREADSHEET_ERROR.matcher(line).matches()) {
      return null;
    }
    if (takeAsHeader(raw)) {
      return null;
    }
    if (!header.isEmpty()) {
      List<String> cells = split(raw, headerSeparator);
      if (cells.size() > header.size() && !isBlankFrom(header.size(), cells)) {
        throw error(quote(line) + " has more columns than the header");
      }
      String named = cell(cells, "topic");
      if (named != null && !named.equals(topic)) {
        throw error("the topic is " + quote(named) + ", but -t is " + topic);
      }
      return entry(cell(cells, "partition"), String.valueOf(cell(cells, "offset")));
    }
    String data = line.replaceFirst("\\h#\\h.*", "").replaceAll("^\\||\\|$", "");
    List<String> cells =
        split(data, TAB_SEPARATED.matcher(data).matches() ? '\t' : separator(data, ";|,"));
    if (!isBlankFrom(2, cells)) {
      throw error("expected 'partition offset', but found " + quote(line));
    }
    int width = Math.min(2, cells.size());
    Entry entry = entry(width == 1 ? null : cells.get(0), cells.get(width - 1));
    // Among lone offsets, "1,234" is no pair; among pairs, a lone number has lost its offset.
    if (columns != 0 && columns != width) {
      throw error(quote(line) + " does not have the columns of the lines before it");
    }
    columns = width;
    return entry;
  }

  private boolean takeAsHeader(String raw) {
    String lowerCase = raw.toLowerCase(Locale.ROOT);
    char separator = separator(TextLines.strip(lowerCase), ";|,\t");
    List<String> names = lowerCase.contains("offset") ? split(lowerCase, separator) : List.of();
    // Beside other columns, one for the partition may hide under another name.
    boolean isHeader =
        names.contains("offset") && (names.contains("partition") || isBlankFrom(1, names));
    if (isHeader) {
      header = names;
      headerSeparator = separator;
    }
    return isHeader;
  }

  private @Nullable String cell(List<String> cells, String name) {
    int column = header.indexOf(name);
    return column < 0 ? null : column < cells.size() ? cells.get(column) : "";
  }

  private Entry entry(@Nullable String partitionCell, String offsetCell) {
    if (partitionCell == null) {
      long offset = number("an offset", offsetCell, Long.MAX_VALUE);
      if (onlyPartition == null) {
        throw error("expected 'partition offset'; an offset alone needs -p");
      }
      return new Entry(onlyPartition, offset);
    }
    int partition = (int) number("a partition", partitionCell, Integer.MAX_VALUE);
    if (onlyPartition != null && partition != onlyPartition) {
      throw error("it names partition " + partition + ", but -p is " + onlyPartition);
    }
    return new Entry(partition, number("an offset", offsetCell, Long.MAX_VALUE));
  }

  /** The first of the candidates that parts this line. */
  private static char separator(String line, String candidates) {
    for (int i = 0; i < candidates.length(); i++) {
      if (split(line, candidates.charAt(i)).size() > 1) {
        return candidates.charAt(i);
      }
    }
    return LOOSE;
  }

  /** The cells, without their quotes; at least one. */
  private static List<String> split(String line, char separator) {
    List<String> cells = new ArrayList<>();
    StringBuilder cell = new StringBuilder();
    boolean quoted = false;
    for (int i = 0; i < line.length(); i++) {
      char c = line.charAt(i);
      boolean parts =
          separator == LOOSE ? Character.isSpaceChar(c) || "\t:@".indexOf(c) >= 0 : c == separator;
      if (c == '"') {
        quoted = !quoted;
      } else if (quoted || !parts) {
        cell.append(c);
      } else if (separator != LOOSE || !cell.isEmpty()) {
        cells.add(TextLines.strip(cell.toString()));
        cell.setLength(0);
      }
    }
    if (separator != LOOSE || !cell.isEmpty() || cells.isEmpty()) {
      cells.add(TextLines.strip(cell.toString()));
    }
    return cells;
  }

  private static boolean isBlankFrom(int column, List<String> cells) {
    return cells.stream().skip(column).allMatch(String::isEmpty);
  }

  private long number(String what, String cell, long max) {
    Matcher number = NUMBER.matcher(cell);
    if (cell.length() > 100 || !number.matches()) {
      throw error(quote(cell) + " is not " + what + "; write a whole number, in digits only");
    }
    BigInteger value = new BigInteger(number.group(1).replaceAll("\\D", ""));
    if (value.compareTo(BigInteger.valueOf(max)) > 0) {
      throw error(quote(cell) + " is too large for " + what);
    }
    return value.longValue();
  }

  private CommandException error(String problem) {
    return lines.error(lines.number(), problem);
  }

  private static String quote(String text) {
    return "'" + (text.length() > 60 ? text.substring(0, 60) + "..." : text) + "'";
  }
}
