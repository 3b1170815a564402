package io.recordcache.cli.internal.input;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The header of a list of offsets. A column is its index, or {@link #ABSENT}.
 *
 * <p>Names may have a prefix, as in {@code source_partition} and {@code source_offset}. It must be
 * the same for both, so that a column such as {@code utc_offset} is not taken for the offset.
 *
 * @param width how many columns there are
 */
record ListHeader(char separator, int width, int topic, int partition, int offset) {
  static final int ABSENT = -1;

  /** A wider row is no header, which bounds the search for pairs of names. */
  private static final int MAX_COLUMNS = 20_000;

  private static final int MAX_NAME_CHARS = 200;
  private static final Pattern WORD_BREAK =
      Pattern.compile("[^\\p{L}\\p{N}]++|(?<=\\p{Ll})(?=\\p{Lu})");
  private static final Pattern NAME =
      Pattern.compile("(.* |kafka|)(topic|partition|offset)(?: (?:id|name|no|num|number))?");

  /** Prefixes that say nothing of which record is meant. */
  private static final Pattern GENERIC = Pattern.compile("\\b(?:kafka|record|message|msg)\\b");

  private record Column(int index, String name, String prefix, String kind) {
    boolean isExact() {
      return name.equalsIgnoreCase(kind);
    }
  }

  /**
   * The header that a text ends with, or null.
   *
   * @throws BadRow if it is one, but leaves open which columns are meant
   */
  static @Nullable ListHeader atEndOf(String text) throws IOException, BadRow {
    if (!text.toLowerCase(Locale.ROOT).contains("offset")) {
      return null;
    }
    for (char separator : new char[] {';', '|', ',', '\t'}) {
      ListHeader header =
          text.indexOf(separator) < 0 ? null : of(CsvRows.lastRow(text, separator), separator);
      if (header != null) {
        return header;
      }
    }
    List<String> words = Cells.words(text.substring(text.lastIndexOf('\n') + 1));
    return of(words, Cells.LOOSE);
  }

  private static @Nullable ListHeader of(List<String> names, char separator) throws BadRow {
    if (names.size() > MAX_COLUMNS) {
      return null;
    }
    List<Column> columns = columns(names);
    List<Column> offsets = ofKind("offset", columns);
    List<Column> partitions = ofKind("partition", columns);
    List<Column> pair = List.of();
    for (Column offset : offsets) {
      for (Column partition : partitions) {
        if (partition.prefix().equals(offset.prefix())) {
          if (!pair.isEmpty()) {
            throw new BadRow(
                "the header has %s and %s, but also %s and %s; keep one pair"
                    .formatted(
                        BadRow.quote(pair.get(0).name()),
                        BadRow.quote(pair.get(1).name()),
                        BadRow.quote(partition.name()),
                        BadRow.quote(offset.name())));
          }
          pair = List.of(partition, offset);
        }
      }
    }
    if (pair.isEmpty()) {
      // Beside other columns, one for the partition may hide under another name.
      boolean isAlone =
          offsets.size() == 1
              && offsets.get(0).prefix().isEmpty()
              && names.stream().filter(name -> !name.isEmpty()).count() == 1;
      return isAlone
          ? new ListHeader(separator, names.size(), ABSENT, ABSENT, offsets.get(0).index())
          : null;
    }
    String prefix = pair.get(0).prefix();
    int topic =
        ofKind("topic", columns).stream()
            .filter(column -> column.prefix().equals(prefix))
            .mapToInt(Column::index)
            .findFirst()
            .orElse(ABSENT);
    return new ListHeader(separator, names.size(), topic, pair.get(0).index(), pair.get(1).index());
  }

  private static List<Column> columns(List<String> names) {
    List<Column> columns = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      String words = name.length() > MAX_NAME_CHARS ? "" : WORD_BREAK.matcher(name).replaceAll(" ");
      Matcher parts = NAME.matcher(words.strip().toLowerCase(Locale.ROOT));
      if (parts.matches()) {
        String prefix = GENERIC.matcher(parts.group(1)).replaceAll("").strip();
        columns.add(new Column(i, name, prefix, parts.group(2)));
      }
    }
    // Where the plain names stand, no other is meant.
    List<Column> exact = columns.stream().filter(Column::isExact).toList();
    return ofKind("partition", exact).isEmpty() || ofKind("offset", exact).isEmpty()
        ? columns
        : exact;
  }

  private static List<Column> ofKind(String kind, List<Column> columns) {
    return columns.stream().filter(column -> column.kind().equals(kind)).toList();
  }

  /** Whether the first column is one that is not read, and so may hold any text. */
  boolean startsWithFreeText() {
    return topic != 0 && partition != 0 && offset != 0;
  }

  /** Whether a column that is not read stands before the partition or the offset. */
  boolean hasFreeTextBeforeNumbers() {
    return IntStream.range(0, Math.max(partition, offset))
        .anyMatch(column -> column != topic && column != partition && column != offset);
  }
}
