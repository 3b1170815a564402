package io.recordcache.internal.codec;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.cursor.Codec;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.cursor.KafkaReference;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.cursor.LogSource;
import io.recordcache.internal.cursor.Logs;
import io.recordcache.internal.cursor.Row;
import io.recordcache.internal.memory.MemoryAccount;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A lookup decompresses an lz4 block only as far as it guesses that its record lies. */
class PartialDecompressionTest {
  private static final int COUNT = 600;

  /** Batches of several blocks, most of which mislead the guess or the search for a cut. */
  enum Shape {
    EVEN,
    LARGE_FIRST,
    LARGE_LAST,
    SHORT_LITERALS,
    LONG_LITERALS,
    LONG_MATCHES,
    OFFSET_GAPS;

    Entry entry(int i, Random random) {
      byte[] value =
          switch (this) {
            case EVEN, OFFSET_GAPS -> mixed(random, 12, 20, 250);
            case LARGE_FIRST -> mixed(random, 12, 20, i < 30 ? 4000 : 30);
            case LARGE_LAST -> mixed(random, 12, 20, i < COUNT - 30 ? 30 : 4000);
            case SHORT_LITERALS -> mixed(random, 2, 6, 250);
            case LONG_LITERALS -> mixed(random, 700, 100, 900);
            case LONG_MATCHES -> mixed(random, 20, 900, 1000);
          };
      return new Entry(this == OFFSET_GAPS ? (long) i * i : i, i, null, value);
    }

    /** Stretches of noise between runs of 0xFF, a byte that also continues a length. */
    private static byte[] mixed(Random random, int noise, int run, int size) {
      byte[] bytes = new byte[size];
      for (int i = 0; i < size; i++) {
        bytes[i] = (byte) (i % (noise + run) < noise ? random.nextInt() : -1);
      }
      return bytes;
    }

    byte[] batch() {
      Random random = new Random(name().hashCode());
      return Logs.batch(
          Codec.LZ4, 0, IntStream.range(0, COUNT).mapToObj(i -> entry(i, random)).toList());
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyRecordIsFoundWhateverTheGuess(Shape shape) {
    byte[] batch = shape.batch();
    List<Row> expected = KafkaReference.decode(batch).rows();

    try (Decoder decoder = new Decoder(1 << 20, 1, new MemoryAccount())) {
      assertThat(expected)
          .hasSize(COUNT)
          .allSatisfy(
              row ->
                  assertThat(Row.of(decoder.find(PARTITION, LogSource.whole(batch), row.offset())))
                      .isEqualTo(row));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aCutAnywhereYieldsAPrefixOfTheRecords(Shape shape) throws IOException {
    byte[] frame = Logs.payload(shape.batch());
    byte[] whole = decompress(frame, null);

    for (double share = 0; share < 1; share += 0.003) {
      byte[] part = decompress(frame, new Guess(share, (int) (share * whole.length) + 1));
      assertThat(Arrays.mismatch(part, whole)).as("at share %s", share).isIn(-1, part.length);
      assertThat(part.length).isGreaterThan((int) (share * whole.length));
    }
  }

  /** One search for a cut may miss, so this is about the mean. */
  @Test
  void lookupsSpreadOverOneBlockDecompressLittleMoreThanHalfOfIt() throws IOException {
    byte[] frame = Logs.payload(Logs.batch(Codec.LZ4, 0, 500));
    int whole = decompress(frame, null).length;
    assertThat(whole).isLessThan(64 << 10);

    long total = 0;
    for (int percent = 1; percent <= 100; percent++) {
      total += decompress(frame, new Guess(percent / 100.0, whole * percent / 100)).length;
    }
    assertThat(total / 100.0 / whole).isBetween(0.5, 0.7);
  }

  private record Guess(double likelyShare, int enoughBytes) implements EarlyStop {
    @Override
    public boolean isSatisfiedBy(OutputBuffer output) {
      return output.size() >= enoughBytes;
    }
  }

  private static byte[] decompress(byte[] frame, EarlyStop stop) throws IOException {
    OutputBuffer out = new OutputBuffer();
    out.reset(1 << 20);
    Lz4Codec.decompress(frame, 0, frame.length, (byte) 2, out, stop);
    return Arrays.copyOf(out.array(), out.size());
  }
}
