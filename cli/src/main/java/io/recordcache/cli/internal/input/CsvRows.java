package io.recordcache.cli.internal.input;

import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/**
 * Parts the rows under a header into cells. The parser is handed one line at a time, so it never
 * waits for input beyond its row, and a quote that is left open cannot fill the heap.
 */
final class CsvRows {
  private final TextLines lines;
  private final char separator;
  private final Iterator<CSVRecord> records;

  /** The lines of the row so far, and how much of them the parser has had. */
  private final StringBuilder row = new StringBuilder();

  private int position;
  private long firstLine;

  CsvRows(TextLines lines, char separator) throws IOException {
    this.lines = lines;
    this.separator = separator;
    this.records = format(separator, true).parse(new RowReader()).iterator();
  }

  /** The cells of the last row of a text; none if that ends inside quotes. */
  static List<String> lastRow(CharSequence text, char separator) throws IOException {
    return lastRow(text, format(separator, true));
  }

  private static List<String> lastRow(CharSequence text, CSVFormat format) throws IOException {
    try (CSVParser parser = CSVParser.parse(text.toString(), format)) {
      List<CSVRecord> all = parser.getRecords();
      return all.isEmpty() ? List.of() : cells(all.get(all.size() - 1));
    } catch (UncheckedIOException malformed) {
      return List.of();
    }
  }

  private static CSVFormat format(char separator, boolean allowsTextAfterQuotes) {
    return CSVFormat.RFC4180
        .builder()
        .setDelimiter(separator)
        .setIgnoreSurroundingSpaces(true)
        .setTrailingData(allowsTextAfterQuotes)
        .get();
  }

  private static List<String> cells(CSVRecord record) {
    List<String> cells = record.toList();
    cells.replaceAll(TextLines::strip);
    return cells;
  }

  /** The cells of the row that starts with the line just read. It may take further lines. */
  List<String> read(String line) throws IOException {
    firstLine = lines.number();
    position = 0;
    row.setLength(0);
    row.append(line).append('\n');
    CSVRecord record;
    try {
      record = records.next();
    } catch (UncheckedIOException e) {
      if (e.getCause() instanceof CSVException) {
        throw lines.error(firstLine, "a cell starts with a quote that is never closed");
      }
      throw e.getCause();
    }
    // Two stray quotes in an export that quotes nothing would swallow the rows between them.
    if (lines.number() > firstLine && lastRow(row, format(separator, false)).isEmpty()) {
      throw lines.error(
          firstLine,
          "a cell starts with a quote that is not closed at the end of a cell, but in line "
              + lines.number());
    }
    return cells(record);
  }

  /** All lines of the row last read. */
  String text() {
    return row.substring(0, row.length() - 1);
  }

  private final class RowReader extends Reader {
    @Override
    public int read(char[] into, int offset, int length) throws IOException {
      if (position == row.length()) {
        String line = lines.next();
        if (line == null) {
          return -1;
        }
        if (row.length() + line.length() > TextLines.MAX_LINE_CHARS) {
          throw lines.error(
              firstLine, "a quoted cell makes the row longer than a million characters");
        }
        row.append(line).append('\n');
      }
      int count = Math.min(length, row.length() - position);
      row.getChars(position, position + count, into, offset);
      position += count;
      return count;
    }

    @Override
    public void close() {}
  }
}
