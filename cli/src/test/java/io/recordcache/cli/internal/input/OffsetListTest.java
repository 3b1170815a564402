package io.recordcache.cli.internal.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.cli.internal.input.OffsetList.Entry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class OffsetListTest {
  private static final List<Entry> EXPECTED = List.of(new Entry(0, 7), new Entry(12, 1234567));

  @ParameterizedTest
  @EnumSource
  void readsAListHoweverItWasSaved(Saved saved) throws IOException {
    assertThat(read(saved.bytes("0 7\n12 1234567\n"), null)).isEqualTo(EXPECTED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0\t7\n12   1234567",
        "0\t7\n12\t1,234,567",
        "0\t7\t\n12\t1 234 567\t",
        "0,\t7\n12\t\t1234567",
        "0:7\n12@1234567",
        "0\u00a07 # the first\n+12 01234567",
        "partition,offset\n0,7\n,\n12, 1234567,",
        "sep=;\n\"Partition\";\"Offset\"\n\"0\";\"7\"\n\"\";\"\"\n\"12\";\"1 234 567\"",
        "OFFSET,PARTITION\n7.0,0.0\n\"1,234,567\",12",
        "topic,note,partition,offset\norders,\"a, b\",0,7\norders,,12,1234567",
        "note\tpartition\toffset\tsize\n\t0\t7\t3\nmy note\t12\t1234567\t",
        "0;7\n12;1\u00a0234\u00a0567",
        "| 0 | 7 |\n| 12 | 1.234.567 |",
        " partition | offset \n-----------+--------\n 0 | 7\n 12 | 1234567\n(2 rows)\n"
      })
  void readsWhatScriptsAndSpreadsheetsExport(String text) throws IOException {
    assertThat(read(text.getBytes(UTF_8), null)).isEqualTo(EXPECTED);
  }

  @Test
  void withAPartitionALineNeedsOnlyTheOffset() throws IOException {
    for (String text : List.of("5\n%d", "offset\n5\n%d", "3 5\n3 %d")) {
      assertThat(read(String.format(Locale.ROOT, text, Long.MAX_VALUE).getBytes(UTF_8), 3))
          .containsExactly(new Entry(3, 5), new Entry(3, Long.MAX_VALUE));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"7\n1,234", "7\n1 234", "1\t7\n1\t"})
  void loneOffsetsAndPairsDoNotMix(String text) {
    assertThatThrownBy(() -> read(text.getBytes(UTF_8), 1))
        .hasMessageContainingAll("line 2", "columns of the lines before it");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "5 | | an offset alone needs -p",
        "0 1 2 | | expected 'partition offset'",
        "0 1,234 | | '0 1' is not a partition",
        "0, | 0 | '' is not an offset",
        ",7 | | '' is not a partition",
        "'#N/A,7' | | '#N/A' is not a partition",
        "'#REF!' | 0 | '#REF!' is not an offset",
        "0 -1 | | '-1' is not an offset",
        "0 1.5 | | '1.5' is not an offset",
        "0 1.000 | | '1.000' is not an offset",
        "0 1.2E+07 | | is not an offset",
        "orders 5 | | 'orders' is not a partition",
        "0 9223372036854775808 | | too large for an offset",
        "2147483648 0 | | too large for a partition",
        "1,234 | 0 | names partition 1, but -p is 0"
      })
  void namesALineThatItWouldHaveToGuessAt(String line, Integer partition, String message) {
    assertThatThrownBy(() -> read(("0 0\r\n\r\n" + line).getBytes(UTF_8), partition))
        .hasMessageContainingAll("input, line 3: ", message);
  }

  @Test
  void aRowMustAgreeWithItsHeaderAndTheTopic() {
    assertThatThrownBy(() -> read("partition,offset\n0,1,234".getBytes(UTF_8), null))
        .hasMessageContaining("more columns than the header");
    assertThatThrownBy(() -> read("topic partition offset\nusers 0 1".getBytes(UTF_8), null))
        .hasMessageContaining("the topic is 'users', but -t is orders");
  }

  private static List<Entry> read(byte[] bytes, Integer partition) throws IOException {
    TextLines lines = new TextLines("input", new ByteArrayInputStream(bytes));
    OffsetList list = new OffsetList(lines, "orders", partition);
    List<Entry> entries = new ArrayList<>();
    for (String line = lines.next(); line != null; line = lines.next()) {
      Entry entry = list.parse(line);
      if (entry != null) {
        entries.add(entry);
      }
    }
    return entries;
  }
}
