package io.recordcache.cli.internal.input;

import static io.recordcache.cli.internal.input.BadRow.quote;

import io.recordcache.cli.internal.console.CommandException;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code partition offset} lines, as people type them and as scripts, databases and
 * spreadsheets export them. Under a header the list is CSV, and may have any other columns.
 */
public final class OffsetList {
  public record Entry(int partition, long offset) {}

  /** How many lines a title and the header under it may take. */
  private static final int MAX_TITLE_LINES = 50;

  private static final int MAX_NUMBER_CHARS = 100;

  /** Spreadsheets add ".0" and group digits. "1.000" could be either, so it is refused. */
  private static final Pattern NUMBER =
      Pattern.compile(
          "\\+?(\\d+|[1-9]\\d{0,2}(?:(?:[,\\h'’]\\d{3})+|(?:\\.\\d{3}){2,}))(?:[.,]00?)?");

  private static final Pattern NOT_A_DIGIT = Pattern.compile("\\D");

  /** A rule under a header, an empty row, Excel's separator, or psql's row count. */
  private static final Pattern NO_DATA =
      Pattern.compile("(?:[-+=|,;:\\h]|\"[-+=|,;:\\h]*+\")*+|\"?sep=.?\"?|\\(\\d+ rows?\\)");

  /**
   * No comments: a failed formula in any language, a number too wide for its cell, and a header's
   * column "#".
   */
  private static final Pattern CELL_WITH_HASH =
      Pattern.compile(
          "(?s)#(N/[A-Z]|NV|[\\p{Lu}/0¡¿]++[!?])([\\t,;].*)?"
              + "|#[^\\h\\d\\p{Ll},;]++[\\t,;][\\d#].*|(?i)#[,;].*offset.*");

  /** A mistyped row of numbers, as opposed to a title, which has a letter or a date. */
  private static final Pattern NO_TITLE = Pattern.compile("(?!\\d++[-./]\\d++[-./])\\d\\P{L}*+");

  private final TextLines lines;
  private final String topic;
  private final @Nullable Integer onlyPartition;
  private @Nullable ListHeader header;

  /** Null without a header, and under one whose columns are aligned with spaces. */
  private @Nullable CsvRows csv;

  /** How many columns the first row has, in a list without a header. */
  private int columns;

  private boolean hasRows;
  private long rowStart;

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

  /** The next entry, or null at the end. It reads no further than that entry's row. */
  public @Nullable Entry next() throws IOException {
    for (String line = lines.next(); line != null; line = lines.next()) {
      rowStart = lines.number();
      String stripped = TextLines.strip(line);
      if (NO_DATA.matcher(stripped).matches() || isComment(stripped)) {
        continue;
      }
      try {
        Entry entry = header == null ? plainRow(stripped) : row(header, line);
        hasRows = true;
        return entry;
      } catch (BadRow notARow) {
        header = findHeader(csv == null ? line : csv.text(), notARow);
        csv = header.separator() == Cells.LOOSE ? null : new CsvRows(lines, header.separator());
      }
    }
    return null;
  }

  /** An error that names the line on which the last row started. */
  public CommandException error(String problem) {
    return lines.error(rowStart, problem);
  }

  /** Where the first column is free text, a row may start with # too, as an order number does. */
  private boolean isComment(String line) throws IOException {
    if (!line.startsWith("#")) {
      return false;
    }
    if (header == null || !header.startsWithFreeText()) {
      return !CELL_WITH_HASH.matcher(line).matches();
    }
    List<String> cells =
        csv == null ? Cells.words(line) : CsvRows.lastRow(line, header.separator());
    boolean hasColumns = cells.size() > Math.max(header.partition(), header.offset());
    if (!line.startsWith("# ")) {
      // No cells means that a quoted one goes on in the next line.
      return !hasColumns && !cells.isEmpty() && !line.matches("(?s)#\\d.*");
    }
    if (csv != null && hasColumns && isNumber(cells.get(header.offset()))) {
      throw error(
          quote(line) + " may be a comment or a row; remove it, or put its first cell in quotes");
    }
    return true;
  }

  /**
   * The header that a text which is no row turns out to be. Above the first row and any CSV header
   * the text may be a title, so the lines after it are tried too.
   */
  private ListHeader findHeader(String first, BadRow notARow) throws IOException {
    boolean mayBeTitle =
        !hasRows && csv == null && !NO_TITLE.matcher(TextLines.strip(first)).matches();
    String text = first;
    for (int count = 1; ; count++) {
      ListHeader found;
      try {
        found = ListHeader.atEndOf(text);
      } catch (BadRow unclear) {
        throw lines.error(lines.number(), String.valueOf(unclear.getMessage()));
      }
      if (found != null) {
        return found;
      }
      boolean goesOn =
          mayBeTitle && count < MAX_TITLE_LINES && text.length() < TextLines.MAX_LINE_CHARS;
      String line = goesOn ? lines.next() : null;
      if (line == null || isPlainRow(line)) {
        boolean lacksHeader = mayBeTitle && header == null && lines.whyNotText(first) == null;
        throw error(
            notARow.getMessage()
                + (lacksHeader ? "; nor is there a header that names partition and offset" : ""));
      }
      text += "\n" + line;
    }
  }

  private boolean isPlainRow(String line) {
    List<String> cells = Cells.numbers(TextLines.strip(line));
    return cells.size() <= 2
        && cells.size() >= (onlyPartition == null ? 2 : 1)
        && cells.stream().allMatch(OffsetList::isNumber);
  }

  private Entry plainRow(String line) throws BadRow {
    List<String> cells = Cells.numbers(line);
    if (cells.isEmpty() || !Cells.areBlankFrom(2, cells)) {
      throw bad(line, "expected 'partition offset', but found " + quote(line));
    }
    int width = Math.min(2, cells.size());
    Entry entry = entry(width == 1 ? null : cells.get(0), cells.get(width - 1));
    // Among lone offsets, "1,234" is no pair; among pairs, a lone number has lost its offset.
    if (columns != 0 && columns != width) {
      throw new BadRow(quote(line) + " does not have the columns of the lines before it");
    }
    columns = width;
    return entry;
  }

  private Entry row(ListHeader names, String line) throws IOException, BadRow {
    List<String> cells = csv == null ? Cells.words(TextLines.strip(line)) : csv.read(line);
    if (!Cells.areBlankFrom(names.width(), cells)) {
      throw new BadRow(quote(TextLines.strip(line)) + " has more columns than the header");
    }
    // Spaces do not show which cell is missing, and the rest would move into its place.
    if (csv == null && cells.size() < names.width() && names.hasFreeTextBeforeNumbers()) {
      throw new BadRow(
          quote(TextLines.strip(line))
              + " has fewer columns than the header; part them with commas or tabs");
    }
    String named = cell(cells, names.topic());
    if (named != null && !named.equals(topic)) {
      throw bad(named, "the topic is " + quote(named) + ", but -t is " + topic);
    }
    return entry(cell(cells, names.partition()), String.valueOf(cell(cells, names.offset())));
  }

  private static @Nullable String cell(List<String> cells, int column) {
    return column == ListHeader.ABSENT ? null : column < cells.size() ? cells.get(column) : "";
  }

  private Entry entry(@Nullable String partitionCell, String offsetCell) throws BadRow {
    if (partitionCell == null) {
      long offset = number("an offset", offsetCell, Long.MAX_VALUE);
      if (onlyPartition == null) {
        throw new BadRow("expected 'partition offset'; an offset alone needs -p");
      }
      return new Entry(onlyPartition, offset);
    }
    int partition = (int) number("a partition", partitionCell, Integer.MAX_VALUE);
    if (onlyPartition != null && partition != onlyPartition) {
      throw new BadRow("it names partition " + partition + ", but -p is " + onlyPartition);
    }
    return new Entry(partition, number("an offset", offsetCell, Long.MAX_VALUE));
  }

  private static boolean isNumber(String cell) {
    return cell.length() <= MAX_NUMBER_CHARS && NUMBER.matcher(cell).matches();
  }

  private long number(String what, String cell, long max) throws BadRow {
    Matcher number = NUMBER.matcher(cell);
    if (cell.length() > MAX_NUMBER_CHARS || !number.matches()) {
      throw bad(cell, quote(cell) + " is not " + what + "; write a whole number, in digits only");
    }
    long value;
    try {
      value = Long.parseLong(NOT_A_DIGIT.matcher(number.group(1)).replaceAll(""));
    } catch (NumberFormatException tooLarge) {
      value = -1;
    }
    if (value < 0 || value > max) {
      throw new BadRow(quote(cell) + " is too large for " + what);
    }
    return value;
  }

  /** If a piece is not valid in the file's encoding, that is the cause of its problem. */
  private BadRow bad(String piece, String problem) {
    String notText = lines.whyNotText(piece);
    return new BadRow(notText != null ? notText : problem);
  }
}
