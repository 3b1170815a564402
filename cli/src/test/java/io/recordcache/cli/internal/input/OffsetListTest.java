package io.recordcache.cli.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.cli.internal.input.OffsetList.Entry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.commons.io.input.BrokenInputStream;
import org.apache.commons.io.input.InfiniteCircularInputStream;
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

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ticket,partition,offset\n#41,0,7\n# a remark, with commas, too\n#todo\n#42,12,1234567",
        "ticket partition offset\n#41 0 7\n# 2 more to come\nT-2 12 1234567",
        "#,partition,offset\n1,0,7\n2,12,1234567",
        "partition,offset\n#3,4\n0,7\n# 5,6\n12,1234567",
        "# offset,partition\n0,7\n12,1234567",
        "partition,offset,note\n0,7,\"to do:\n3,4\n\n# 5,6\"\n12,1234567,\"say \"\"hi\"\"\"",
        "id,note,partition,offset\n#1,\"a\nb\",0,7\n#2,,12,1234567",
        "note,partition,offset\n\"\n1,2,3\nend\",0,7\n\"\",\"-\",\n,12,1234567",
        "partition offset note\n0 7 late\n12 1234567",
        "part;partition;offset\n3\" nail;0;7\n\"big\" nail;12;1234567",
        "partition,\"free\ntext\",offset\n0,a,7\n12,b,1234567",
        "Lost orders\nas of 2025-03-01,,\n,,\n\npartition,offset,why\n0,7,\n12,1234567,",
        "2025-03-01\n\"Hits, by\nday\"\npartition\toffset\n0\t7\n12\t1234567",
        "Hits by partition and offset\nMarch\noffset;partition\n7;0\n1234567;12",
        "partition,offset\n0,7\n\uFEFFoffset;partition\n1234567;12",
        "partition,offset,a,b\n0,7,partition,offset\n12,1234567,,",
        "kafka_partition,kafka_offset\n0,7\n12,1234567",
        "_topic,_partition,_offset\norders,0,7\norders,12,1234567",
        "Partition ID,Kafka Offset,UTC offset\n0,7,1\n12,1234567,2",
        "srcPartition|tz_offset|srcOffset\n0|1|7\n12|2|1234567",
        "partition,offset,dlq_partition,dlq_offset\n0,7,1,1\n12,1234567,1,2",
        "+---+\n| partition | offset |\n+---+\n| 0 | 7 |\n| 12 | 1234567 |\n+---+",
        "topic:partition:offset\norders:0:7\norders:12:1234567"
      })
  void underAHeaderNoRowIsLostAndNoneMadeUp(String text) throws IOException {
    for (Saved saved : Saved.values()) {
      // A tab at the end of each line would start another column.
      if (saved != Saved.SPACES || !text.contains("\t")) {
        assertThat(read(saved.bytes(text), null)).as(saved.name()).isEqualTo(EXPECTED);
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "id,partition,offset/# 41,0,7 | line 2 | may be a comment or a row",
        "id,partition,offset/#41,0 | line 2 | '' is not an offset",
        "id,partition,offset/#41,#REF!,7 | line 2 | '#REF!' is not a partition",
        "partition,offset/0,1/####,7 | line 3 | '####' is not a partition",
        "partition;offset/0;1/#NV;7 | line 3 | '#NV' is not a partition",
        "partition;offset/0;1/#¡VALOR!;#¡VALOR! | line 3 | '#¡VALOR!' is not a partition",
        "id,partition,offset/a,0,?/b,1,8/id,partition,offset/c,2,9 | line 2 | '?' is not an offset",
        "Order ID  Partition  Offset  Size/1001  0  7  512 | line 2 | fewer columns than the header",
        "id partition offset size/a 0 7 512/  1 8 512 | line 3 | fewer columns than the header",
        "id,partition,offset/\"a,0,7/b,1,8 | line 2 | never closed",
        "id,partition,offset/\"a,0,7/3\" nail,1,8 | line 2 | but in line 3",
        "partition,offset,note/0,1,\"a/b\"/x,2, | line 4 | 'x' is not a partition",
        "partition,offset,offset/0,1,2 | line 1 | keep one pair",
        "a_partition,a_offset,b_partition,b_offset | line 1 | 'b_partition' and 'b_offset'",
        "partition,utc_offset/0,1 | line 1 | a header that names partition and offset",
        "Hits/0 7 | line 1 | a header that names partition and offset",
        "kafka_topic,kafka_partition,kafka_offset/users,0,1 | line 2 | the topic is 'users'"
      })
  void aRefusalNamesItsLineAndCause(String text, String line, String cause) {
    assertThatThrownBy(() -> read(text.replace('/', '\n').getBytes(UTF_8), null))
        .hasMessageContainingAll(line + ": ", cause);
  }

  @Test
  void onlyWhatIsUsedMustBeUtf8() throws IOException {
    String list = "Aufträge\nGröße;partition;offset\nü\0;0;7\nß;12;1234567\n";
    assertThat(read(list.getBytes(ISO_8859_1), null)).isEqualTo(EXPECTED);
    assertThat(read("0 7 # für\n12 1234567".getBytes(ISO_8859_1), null)).isEqualTo(EXPECTED);

    assertThatThrownBy(() -> read((list + "a;1;1\u00a0234").getBytes(ISO_8859_1), null))
        .hasMessageContainingAll("line 5", "not valid UTF-8");
    assertThatThrownBy(() -> read(list.getBytes(UTF_16LE), null))
        .hasMessageContainingAll("line 1", "byte order mark", "UTF-8");
  }

  @ParameterizedTest
  @CsvSource({
    "'0 ', 7, line 1: the line is longer than a million",
    "'partition,offset,note/0,7,\"', a/, line 2: a quoted cell makes the row longer than a million",
    "'', title/, line 1: 'title' is not an offset"
  })
  void inputWithoutEndIsRefusedAtALimit(String start, String repeated, String message) {
    InputStream endless =
        new SequenceInputStream(
            new ByteArrayInputStream(start.replace('/', '\n').getBytes(UTF_8)),
            new InfiniteCircularInputStream(repeated.replace('/', '\n').getBytes(UTF_8)));

    assertThatThrownBy(() -> read(endless, null)).hasMessageContaining(message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"7\n", "7\r", "partition,offset,note\r\n0,7,\"a\r\nb\"\r\n"})
  void aRowIsGivenWithoutWaitingForMore(String text) throws IOException {
    InputStream keyboard =
        new SequenceInputStream(
            new ByteArrayInputStream(text.getBytes(UTF_8)), new BrokenInputStream()) {
          @Override
          public int available() {
            return 0;
          }
        };

    assertThat(new OffsetList(new TextLines("input", keyboard, () -> {}), "orders", 0).next())
        .isEqualTo(new Entry(0, 7));
  }

  private static List<Entry> read(byte[] bytes, Integer partition) throws IOException {
    return read(new ByteArrayInputStream(bytes), partition);
  }

  private static List<Entry> read(InputStream in, Integer partition) throws IOException {
    OffsetList list = new OffsetList(new TextLines("input", in, () -> {}), "orders", partition);
    List<Entry> entries = new ArrayList<>();
    for (Entry entry = list.next(); entry != null; entry = list.next()) {
      entries.add(entry);
    }
    return entries;
  }
}
