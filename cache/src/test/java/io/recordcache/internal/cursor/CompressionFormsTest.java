package io.recordcache.internal.cursor;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.memory.MemoryAccount;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32;
import net.jpountz.lz4.LZ4FrameOutputStream;
import net.jpountz.lz4.LZ4FrameOutputStream.BLOCKSIZE;
import net.jpountz.lz4.LZ4FrameOutputStream.FLG.Bits;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.xerial.snappy.Snappy;

/** The forms that other clients than the Java producer write, and the size limit in each codec. */
class CompressionFormsTest {
  private static final int COUNT = 3000;
  private static final byte[] PLAIN = Logs.batch(Codec.NONE, 0, COUNT);
  private static final byte[] RECORDS = Logs.payload(PLAIN);
  private static final byte[] HEAD = Arrays.copyOf(RECORDS, 100_001);
  private static final byte[] TAIL = Arrays.copyOfRange(RECORDS, HEAD.length, RECORDS.length);

  @ParameterizedTest
  @EnumSource(names = {"GZIP", "SNAPPY", "ZSTD"})
  void streamsMayFollowEachOtherInTheMiddleOfARecord(Codec codec) {
    assertDecodes(
        codec,
        Logs.concat(codec.compress(HEAD), codec.compress(new byte[0]), codec.compress(TAIL)));
  }

  @Test
  void gzipHeaderMayHaveEveryOptionalField() {
    byte[] member = Codec.GZIP.compress(RECORDS);
    byte[] header = Logs.concat(Arrays.copyOf(member, 10), new byte[] {2, 0, 0, 7, 'n', 0, 'c', 0});
    header[3] = 2 | 4 | 8 | 16;
    CRC32 crc = new CRC32();
    crc.update(header);
    byte[] check = {(byte) crc.getValue(), (byte) (crc.getValue() >> 8)};

    assertDecodes(
        Codec.GZIP, Logs.concat(header, check, Arrays.copyOfRange(member, 10, member.length)));
  }

  @Test
  void snappyMayBeOneRawBlock() throws IOException {
    assertDecodes(Codec.SNAPPY, Snappy.compress(RECORDS));
  }

  @Test
  void snappyVersionsMayBeLittleEndian() {
    byte[] stream = Codec.SNAPPY.compress(RECORDS);
    ByteBuffer.wrap(stream).order(ByteOrder.LITTLE_ENDIAN).putInt(8, 1).putInt(12, 1);

    assertDecodes(Codec.SNAPPY, stream);
  }

  @ParameterizedTest
  @EnumSource
  void lz4MayHaveAnyBlockSizeAndEveryOptionalField(BLOCKSIZE blockSize) throws IOException {
    ByteArrayOutputStream frame = new ByteArrayOutputStream();
    try (OutputStream out =
        new LZ4FrameOutputStream(
            frame,
            blockSize,
            RECORDS.length,
            Bits.BLOCK_INDEPENDENCE,
            Bits.BLOCK_CHECKSUM,
            Bits.CONTENT_CHECKSUM,
            Bits.CONTENT_SIZE)) {
      out.write(RECORDS);
    }
    byte[] bytes = frame.toByteArray();
    assertDecodes(Codec.LZ4, bytes);

    bytes[100]++;
    assertInvalid(Codec.LZ4, bytes, "block checksum");
  }

  @Test
  void lz4MayStoreBlocksUncompressed() {
    byte[] noise = new byte[100_000];
    new Random(1).nextBytes(noise);
    byte[] batch = Logs.batch(Codec.LZ4, 0, List.of(new Entry(0, 0, null, noise)));
    assertThat(batch[Logs.HEADER + 10]).as("the stored flag").isNegative();

    assertThat(Row.all(RecordReader.of(ByteBuffer.wrap(batch))))
        .isEqualTo(KafkaReference.decode(batch).rows())
        .hasSize(1);
  }

  @Test
  void lz4WithLinkedBlocksFailsSayingSo() {
    byte[] frame = Codec.LZ4.compress(RECORDS);
    frame[4] &= ~0x20;

    assertInvalid(Codec.LZ4, frame, "linked blocks");
  }

  @Test
  void zstdMayDeclareItsSizeAndSkipFrames() {
    byte[] skippable = {0x53, 0x2A, 0x4D, 0x18, 2, 0, 0, 0, 9, 9};

    assertDecodes(Codec.ZSTD, Zstd.compress(RECORDS));
    assertDecodes(Codec.ZSTD, Logs.concat(Zstd.compress(HEAD), skippable, Zstd.compress(TAIL)));
  }

  @ParameterizedTest
  @EnumSource
  void batchAtTheLimitDecodesAndOneByteMoreNamesTheSetting(Codec codec) {
    byte[] batch = Logs.withPayload(PLAIN, codec, codec.compress(RECORDS));
    ByteBuffer readOnly = ByteBuffer.wrap(batch).asReadOnlyBuffer();

    assertThat(Row.all(RecordReader.of(readOnly, RECORDS.length))).hasSize(COUNT);
    assertThatThrownBy(() -> Row.all(RecordReader.of(readOnly, RECORDS.length - 1)))
        .isInstanceOf(RecordTooLargeException.class)
        .hasMessageContaining("maxBatchBytes");
    try (Decoder decoder = new Decoder(RECORDS.length - 1, 1, new MemoryAccount())) {
      assertThatThrownBy(() -> decoder.find(PARTITION, LogSource.whole(batch), 0))
          .isInstanceOf(RecordTooLargeException.class)
          .hasMessageContainingAll("maxBatchBytes", "orders-3", "offset 0");
    }
  }

  private static void assertDecodes(Codec codec, byte[] payload) {
    byte[] batch = Logs.withPayload(PLAIN, codec, payload);
    List<Row> expected = KafkaReference.decode(PLAIN).rows();
    // A new decoder, so that its buffer has to grow.
    try (Decoder decoder = new Decoder(256 << 20, 1, new MemoryAccount())) {
      assertThat(Row.all(decoder.forward(PARTITION, LogSource.forward(batch, 1), 0, COUNT)))
          .hasSize(COUNT)
          .isEqualTo(expected);
      for (int offset = COUNT - 1; offset >= 0; offset -= 271) {
        assertThat(Row.of(decoder.find(PARTITION, LogSource.whole(batch), offset)))
            .isEqualTo(expected.get(offset));
      }
    }
  }

  private static void assertInvalid(Codec codec, byte[] payload, String reason) {
    ByteBuffer batch = ByteBuffer.wrap(Logs.withPayload(PLAIN, codec, payload));
    assertThatThrownBy(() -> Row.all(RecordReader.of(batch)))
        .isInstanceOf(InvalidRecordException.class)
        .hasMessageContaining(reason);
  }
}
