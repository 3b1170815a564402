package io.recordcache.internal.decode;

import static io.recordcache.internal.decode.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.internal.log.Slice;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.common.InvalidRecordException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DecodedTierTest {
  private static final byte[] BATCH = Logs.batch(Codec.ZSTD, 0, 10);

  /** The same header over bytes that do not decompress: only a kept batch can answer for it. */
  private static final Slice HEADER_ONLY =
      LogSource.whole(Arrays.copyOf(Arrays.copyOf(BATCH, Logs.HEADER), BATCH.length));

  private static final byte[] FULL = Logs.batch(Codec.NONE, 0, 160);
  private static final int CAPACITY = 2000;

  @AutoClose private final Decoder decoder = new Decoder(1 << 20, 1, 1 << 20);
  private final DecodedTier tier = new DecodedTier(CAPACITY * sample().weight());

  @Test
  void batchIsKeptOnItsSecondLookupAndOnlyForItsGeneration() {
    decoder.find(PARTITION, 7, LogSource.whole(BATCH), 1);
    decoder.find(PARTITION, 7, LogSource.whole(BATCH), 2);
    decoder.find(PARTITION, 8, LogSource.whole(BATCH), 2);

    assertThat(Row.of(decoder.find(PARTITION, 7, HEADER_ONLY, 3)))
        .isEqualTo(KafkaReference.decode(BATCH).rows().get(3));
    assertNotKept(decoder, 8);
  }

  @Test
  void nothingIsKeptForGenerationZeroOrWithoutRoom() {
    try (Decoder off = new Decoder(1 << 20, 1, 0);
        Decoder tiny = new Decoder(1 << 20, 1, 100)) {
      for (int offset = 0; offset < 10; offset++) {
        assertThat(decoder.find(PARTITION, 0, LogSource.whole(BATCH), offset)).isNotNull();
        assertThat(off.find(PARTITION, 7, LogSource.whole(BATCH), offset)).isNotNull();
        assertThat(tiny.find(PARTITION, 7, LogSource.whole(BATCH), offset)).isNotNull();
      }
      assertNotKept(decoder, 0);
      assertNotKept(off, 7);
      assertNotKept(tiny, 7);
    }
  }

  @Test
  void batchRewrittenByCompactionIsNotAnsweredFromItsOldForm() {
    for (int offset = 0; offset < 3; offset++) {
      decoder.find(PARTITION, 7, LogSource.whole(BATCH), offset);
    }
    Slice compacted = LogSource.whole(Logs.batch(Codec.ZSTD, 0, List.of(Logs.entry(9))));

    assertThat(decoder.find(PARTITION, 7, compacted, 0)).isNull();
    assertThat(decoder.find(PARTITION, 7, compacted, 9)).isNotNull();
    assertThat(decoder.find(PARTITION, 7, LogSource.whole(BATCH, 0, 10), 0)).as("aborted").isNull();
  }

  @Test
  void uniformLookupsAdmitFewAndStayWithinTheLimit() {
    Random random = new Random(1);
    int batches = 10 * CAPACITY;
    int admitted = 0;
    for (int i = 0; i < 200_000; i++) {
      admitted += lookUp(random.nextInt(batches)) ? 1 : 0;
    }

    assertThat(admitted).isLessThan(200_000 / 20);
    assertThat(kept(0, batches)).isEqualTo(CAPACITY);
  }

  @Test
  void loopThatFitsReplacesAnOldHotSetAndOutlastsAScan() {
    for (int first : new int[] {0, 100_000}) {
      for (int i = 0; i < 100 * 1500; i++) {
        lookUp(first + i % 1500);
      }
      assertThat(kept(first, first + 1500)).isEqualTo(1500);
    }

    IntStream.range(200_000, 300_000).forEach(this::lookUp);

    assertThat(kept(100_000, 101_500)).isEqualTo(1500);
  }

  @Test
  void concurrentLookupsUnderEvictionGetTheirOwnRecords() {
    byte[] log = Logs.log(Codec.LZ4, 40, 20);
    List<Row> rows = KafkaReference.decode(log).rows();
    Slice batches = LogSource.whole(log);
    try (Decoder small = new Decoder(1 << 20, 1, 20_000)) {
      assertThat(
              new Random(1)
                  .ints(20_000, 0, rows.size())
                  .parallel()
                  .filter(i -> !rows.get(i).equals(Row.of(small.find(PARTITION, 7, batches, i)))))
          .isEmpty();
    }
  }

  /** Returns whether the lookup put its batch in the tier. */
  private boolean lookUp(int batch) {
    DecodedTier.Key key = key(batch);
    boolean admit = tier.get(key) == null && tier.admits(key, 5000);
    if (admit) {
      tier.put(key, sample());
    }
    return admit;
  }

  private long kept(int from, int to) {
    return IntStream.range(from, to).filter(batch -> tier.get(key(batch)) != null).count();
  }

  private static DecodedTier.Key key(int batch) {
    return new DecodedTier.Key(7, 60L * batch, 31 * batch);
  }

  /** About 16 KiB of decompressed records. */
  private static DecodedBatch sample() {
    RecordCursor cursor = new RecordCursor(PARTITION);
    cursor.open(FULL, 0, FULL, Logs.HEADER, FULL.length);
    return DecodedBatch.of(cursor, FULL.length, true);
  }

  private static void assertNotKept(Decoder decoder, long generation) {
    assertThatThrownBy(() -> decoder.find(PARTITION, generation, HEADER_ONLY, 3))
        .isInstanceOf(InvalidRecordException.class);
  }
}
