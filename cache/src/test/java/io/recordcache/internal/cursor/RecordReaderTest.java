package io.recordcache.internal.cursor;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.recordcache.RecordReader;
import io.recordcache.internal.memory.MemoryAccount;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class RecordReaderTest {
  private static final byte[] LOG = Logs.log(Codec.ZSTD, 4, 50);

  @AutoClose private final Decoder decoder = new Decoder(1 << 20, 1, new MemoryAccount());

  @Test
  void accessorsThrowUnlessTheReaderIsOnARecord() {
    LogSource source = LogSource.forward(LOG, 1);
    RecordReader reader = decoder.forward(PARTITION, source, 0, 1);
    assertThatIllegalStateException().isThrownBy(reader::offset);
    assertThat(source.reads).isEmpty();

    assertThat(reader.next()).isTrue();
    assertThat(reader.next()).isFalse();
    assertThat(reader.next()).isFalse();
    assertThatIllegalStateException().isThrownBy(reader::value);
  }

  @Test
  void closedReaderRefusesEverythingButClosingAgain() {
    LogSource source = LogSource.forward(LOG, 1);
    RecordReader reader = decoder.forward(PARTITION, source, 0, 200);
    reader.next();
    reader.close();
    reader.close();

    assertThat(source.closes).isEqualTo(1);
    for (Supplier<?> use :
        List.<Supplier<?>>of(
            reader::next,
            reader::offset,
            reader::timestamp,
            reader::key,
            reader::value,
            reader::headers,
            reader::copy,
            reader::stream)) {
      assertThatIllegalStateException().isThrownBy(use::get).withMessageContaining("closed");
    }
  }

  @Test
  void closedDecoderRefusesNewWorkAndClosesTheSourceItWasGiven() {
    LogSource source = LogSource.forward(LOG, 1);
    decoder.close();

    assertThatIllegalStateException().isThrownBy(() -> decoder.forward(PARTITION, source, 0, 1));
    assertThatIllegalStateException().isThrownBy(() -> decoder.backward(PARTITION, source, 1));
    assertThatIllegalStateException()
        .isThrownBy(() -> decoder.find(PARTITION, LogSource.whole(LOG), 0));
    assertThat(source.closes).isEqualTo(2);
  }

  @Test
  void limitMustBePositive() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RecordReader.of(ByteBuffer.wrap(LOG), 0))
        .withMessageContaining("maxBatchBytes");
  }

  @Test
  void viewsAreReadOnlyAndSetAfreshOnEachCall() {
    try (RecordReader reader = RecordReader.of(ByteBuffer.wrap(Logs.batch(Codec.NONE, 0, 2)))) {
      reader.next();
      assertThat(reader.key().isReadOnly()).isTrue();
      assertThat(reader.value().isReadOnly()).isTrue();
      assertThatIllegalStateException().isThrownBy(() -> reader.headers().add("x", null));

      reader.key().order(ByteOrder.LITTLE_ENDIAN).limit(0);

      assertThat(reader.key().order()).isEqualTo(ByteOrder.BIG_ENDIAN);
      assertThat(Row.text(reader.key())).isEqualTo("key-0");
    }
  }

  @Test
  void streamGivesTheRestLazilyAndClosesTheReader() {
    LogSource source = LogSource.forward(LOG, 1);
    RecordReader reader = decoder.forward(PARTITION, source, 0, 200);
    reader.next();

    try (Stream<ConsumerRecord<byte[], byte[]>> rest = reader.stream()) {
      assertThat(rest.limit(60).toList().stream().map(Row::of))
          .isEqualTo(KafkaReference.decode(LOG).rows().subList(1, 61));
    }
    assertThat(source.reads).containsExactly(0L, 50L);
    assertThat(source.closes).isEqualTo(1);
  }

  @Test
  void failedReadOfTheSourceIsTriedAgainAtTheSamePosition() {
    LogSource source = LogSource.forward(LOG, 1);
    source.beforeRead =
        () -> {
          if (source.reads.size() == 2) {
            throw new TimeoutException("slow");
          }
        };
    RecordReader reader = decoder.forward(PARTITION, source, 49, 52);
    reader.next();

    assertThatThrownBy(reader::next).isInstanceOf(TimeoutException.class);
    assertThatIllegalStateException().isThrownBy(reader::offset);
    assertThat(Row.offsets(reader)).containsExactly(50L, 51L);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void batchesThatStopBeingCurrentAreDroppedEvenIfDecompressed(int threads) {
    LogSource source = LogSource.forward(LOG, 4);
    int[] asked = {0};
    source.current = () -> ++asked[0] != 2;
    source.beforeRead = () -> source.aborted = asked[0] == 0 ? new long[0] : new long[] {100, 150};

    try (Decoder pooled = new Decoder(1 << 20, threads, new MemoryAccount())) {
      assertThat(Row.offsets(pooled.forward(PARTITION, source, 0, 200)))
          .hasSize(150)
          .containsSequence(99L, 150L);
    }
    assertThat(source.reads).containsExactly(0L, 100L);
    assertThat(asked[0]).isEqualTo(2);
  }

  @Test
  void backwardReaderStopsAtALogStartThatRisesUnderIt() {
    LogSource source = LogSource.backward(LOG, 4);
    RecordReader reader = decoder.backward(PARTITION, source, 151);
    reader.next();
    source.logStartOffset = 148;

    assertThat(Row.offsets(reader)).containsExactly(149L, 148L);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void badBatchFailsWhenReachedAndIsNeverPassed(int threads) {
    byte[] log = Logs.concat(LOG, Logs.poisoned(200, 210), Logs.batch(Codec.ZSTD, 210, 260));
    try (Decoder pooled = new Decoder(1 << 20, threads, new MemoryAccount())) {
      Outcome up = Outcome.of(pooled.forward(PARTITION, LogSource.forward(log, 9), 0, 260));
      Outcome down = Outcome.of(pooled.backward(PARTITION, LogSource.backward(log, 9), 260));

      assertThat(up.rows()).hasSize(200);
      assertThat(down.rows()).hasSize(50);
      for (Outcome outcome : List.of(up, down)) {
        assertThat(outcome.failure())
            .isInstanceOf(InvalidRecordException.class)
            .hasMessageContaining("offset 200 of orders-3");
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void allocatesNothingPerRecordOrPerBatch(Codec codec) {
    int batches = 200;
    byte[] log = Logs.log(codec, batches, 25);
    ByteBuffer direct = ByteBuffer.allocateDirect(log.length).put(log).flip();
    LogSource up = LogSource.forward(log, batches);
    LogSource down = LogSource.backward(log, batches);
    long records = batches * 25L;

    for (Supplier<RecordReader> open :
        List.<Supplier<RecordReader>>of(
            () -> decoder.forward(PARTITION, up, 0, records),
            () -> decoder.backward(PARTITION, down, records),
            () -> RecordReader.of(direct))) {
      long least = Long.MAX_VALUE;
      for (int pass = 0; pass < 3; pass++) {
        least = Math.min(least, bytesAllocatedAfterTheFirstRecord(open.get(), records));
      }
      // Any object takes 16 bytes, so this is less than one for every fourth batch.
      assertThat(least).isLessThan(4L * batches);
    }
  }

  private static long bytesAllocatedAfterTheFirstRecord(RecordReader reader, long records) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (reader) {
      reader.next();
      long count = 1;
      long before = threads.getCurrentThreadAllocatedBytes();
      while (reader.next()) {
        if (reader.key().hasRemaining()
            && reader.value().hasRemaining()
            && reader.headers() != null
            && reader.timestamp() > reader.offset()) {
          count++;
        }
      }
      long allocated = threads.getCurrentThreadAllocatedBytes() - before;
      assertThat(count).isEqualTo(records);
      return allocated;
    }
  }
}
