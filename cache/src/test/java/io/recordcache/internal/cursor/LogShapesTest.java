package io.recordcache.internal.cursor;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static io.recordcache.internal.cursor.Logs.batch;
import static io.recordcache.internal.cursor.Logs.concat;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.pages.PagedLogs;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What compaction and transactions leave in a log, read forward, backward and by offset. */
class LogShapesTest {
  @AutoClose private final Decoder decoder = new Decoder(1 << 20, 2, new MemoryAccount());

  @ParameterizedTest
  @EnumSource
  void readFromInsideACompactedBatchGoesOnToTheNext(Codec codec) {
    byte[] log =
        concat(Logs.spanning(batch(codec, 0, List.of(Logs.entry(2))), 6), batch(codec, 13, 14));

    assertOffsets(log, 3, 20, 13);
    assertOffsets(log, 0, 20, 2, 13);
  }

  @Test
  void emptyBatchIsSkippedBetweenOthersOrAlone() {
    byte[] empty = Logs.emptied(batch(Codec.NONE, 5, 10));

    assertOffsets(concat(batch(Codec.LZ4, 4, 5), empty, batch(Codec.LZ4, 10, 11)), 0, 20, 4, 10);
    assertOffsets(empty, 5, 20);
  }

  @ParameterizedTest
  @EnumSource
  void readMayStartAndEndInsideABatch(Codec codec) {
    byte[] log = batch(codec, 80, 120);

    assertOffsets(log, 100, 120, LongStream.range(100, 120).toArray());
    assertOffsets(log, 100, 102, 100, 101);
  }

  @Test
  void markerIsHiddenAndEndsABoundedRead() {
    byte[] log = concat(batch(Codec.NONE, 0, 2), Logs.marker(2, true), batch(Codec.NONE, 3, 4));
    LogSource source = LogSource.forward(log, 1);

    assertThat(Row.offsets(decoder.forward(PARTITION, source, 0, 3))).containsExactly(0L, 1L);
    assertThat(source.reads).containsExactly(0L, 2L);
    assertOffsets(log, 0, 4, 0, 1, 3);
  }

  @Test
  void emptiedMarkerAndStrayAbortMarkerAreSkipped() {
    byte[] log =
        concat(Logs.emptied(Logs.marker(0, true)), Logs.marker(1, false), batch(Codec.GZIP, 2, 3));

    assertOffsets(log, 0, 3, 2);
    assertThat(Row.offsets(RecordReader.of(ByteBuffer.wrap(log)))).containsExactly(2L);
  }

  @Test
  void batchesThatAreNotWantedAreNeverDecompressed() {
    byte[] log =
        concat(
            Logs.poisoned(0, 2),
            batch(Codec.ZSTD, 2, 3),
            Logs.asControl(Logs.poisoned(3, 4)),
            Logs.poisoned(4, 6),
            batch(Codec.ZSTD, 6, 7),
            Logs.poisoned(7, 9));

    assertOffsets(log, new long[] {4, 6}, 2, 7, 2, 6);
  }

  @ParameterizedTest
  @EnumSource
  void nullAndEmptyStayApartAndHeadersStayInOrder(Codec codec) {
    byte[] none = {};
    byte[] log =
        batch(
            codec,
            0,
            List.of(
                new Entry(
                    0, 0, null, none, new RecordHeader("a", null), new RecordHeader("", none)),
                new Entry(1, 0, none, null, header("x", "1"), header("x", "2"), header("y", "3"))));

    List<Row> rows = Row.all(RecordReader.of(ByteBuffer.wrap(log)));

    assertThat(rows).extracting(Row::key).containsExactly(null, "");
    assertThat(rows).extracting(Row::keySize).containsExactly(-1, 0);
    assertThat(rows).extracting(Row::value).containsExactly("", null);
    assertThat(rows.get(0).headers()).containsExactly("a is null", "=");
    assertThat(rows.get(1).headers()).containsExactly("x=1", "x=2", "y=3");
    assertOffsets(log, 0, 2, 0, 1);
  }

  @ParameterizedTest
  @EnumSource
  void underLogAppendTimeEveryRecordHasTheMaxTimestamp(Codec codec) {
    byte[] log = batch(codec, 0, 3);
    log[22] |= 0x08;
    Logs.sealed(ByteBuffer.wrap(log).putLong(35, 5000).array());

    assertThat(Row.all(RecordReader.of(ByteBuffer.wrap(log))))
        .hasSize(3)
        .allMatch(row -> row.timestamp() == 5000)
        .allMatch(row -> row.timestampType() == TimestampType.LOG_APPEND_TIME);
    assertOffsets(log, 0, 3, 0, 1, 2);
  }

  @Test
  void bufferCutAtAnyByteGivesItsWholeBatches() {
    byte[] first = batch(Codec.LZ4, 0, 2);
    byte[] log = concat(first, batch(Codec.NONE, 2, 4));

    for (int size = 0; size < log.length; size++) {
      assertThat(Row.offsets(RecordReader.of(ByteBuffer.wrap(log, 0, size))))
          .isEqualTo(size < first.length ? List.of() : List.of(0L, 1L));
    }
  }

  private static RecordHeader header(String key, String value) {
    return new RecordHeader(key, value.getBytes(UTF_8));
  }

  private void assertOffsets(byte[] log, long from, long to, long... expected) {
    assertOffsets(log, Slice.NONE_ABORTED, from, to, expected);
  }

  private void assertOffsets(byte[] log, long[] aborted, long from, long to, long... expected) {
    List<Row> found = new ArrayList<>();
    try (PagedLogs pages = new PagedLogs(decoder, 1 << 20)) {
      Slice stored = pages.store(PARTITION, LogSource.whole(log, aborted), 1);
      for (long offset = from; offset < to; offset++) {
        ConsumerRecord<byte[], byte[]> record = pages.get(PARTITION, stored, offset);
        if (record != null) {
          assertThat(record.offset()).isEqualTo(offset);
          assertThat(record.topic() + "-" + record.partition()).isEqualTo("orders-3");
          found.add(Row.of(record));
        }
      }
    }
    assertThat(found.stream().mapToLong(Row::offset).toArray()).isEqualTo(expected);

    List<Row> reversed = new ArrayList<>(found);
    Collections.reverse(reversed);
    for (int batchesPerRead : new int[] {1, 10}) {
      LogSource up = LogSource.forward(log, batchesPerRead);
      LogSource down = LogSource.backward(log, batchesPerRead);
      up.aborted = aborted;
      down.aborted = aborted;
      down.logStartOffset = from;
      assertThat(Row.all(decoder.forward(PARTITION, up, from, to))).isEqualTo(found);
      assertThat(Row.all(decoder.backward(PARTITION, down, to))).isEqualTo(reversed);
    }
  }
}
