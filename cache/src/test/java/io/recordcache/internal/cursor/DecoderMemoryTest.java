package io.recordcache.internal.cursor;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import io.recordcache.ForkedJvm;
import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.memory.MemoryAccount;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Each test runs in a JVM of its own with a 64 MiB heap, which ends if that runs out. */
class DecoderMemoryTest {
  private static final int LIMIT = 8 << 20;

  @TempDir Path folder;

  @Test
  void lengthsAndSizesPastTheLimitFailWithinASmallHeap() throws Exception {
    fork(PastTheLimit.class, folder.resolve("huge.log").toString());
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void nativeMemoryStaysFlatWhetherReadersAreClosedHalfWayOrAbandoned() throws Exception {
    fork(HalfRead.class, Boolean.getBoolean("recordcache.soak") ? "1000000" : "20000");
  }

  private static void fork(Class<?> main, String argument) throws Exception {
    ForkedJvm.run(List.of("-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch"), main, argument);
  }

  static final class PastTheLimit {
    private static final byte[] SMALL = Logs.batch(Codec.NONE, 1, 2);
    private static final byte[] MAX_VARINT = {-2, -1, -1, -1, 0x0F};

    public static void main(String[] args) throws IOException {
      try (Decoder decoder = new Decoder(LIMIT, 2, new MemoryAccount())) {
        for (Codec codec : List.of(Codec.GZIP, Codec.SNAPPY, Codec.LZ4, Codec.ZSTD)) {
          byte[] zeros = compressedZeros(codec, 80);
          assertFails(
              decoder, Logs.withPayload(SMALL, codec, zeros), RecordTooLargeException.class);
          if (codec != Codec.ZSTD) {
            assertFails(decoder, legacyWrapper(codec, zeros), RecordTooLargeException.class);
          }
        }
        for (Codec codec : Codec.values()) {
          declaredLengths(decoder, codec);
          byte[] fits = Logs.batch(codec, 0, List.of(new Entry(0, 0, null, new byte[LIMIT - 100])));
          assertThat(decoder.find(PARTITION, LogSource.whole(fits), 0).serializedValueSize())
              .isEqualTo(LIMIT - 100);
        }
        declaredSizes(decoder);
      }
      mappedFile(Path.of(args[0]));
    }

    /** The record's own length, then its key's, its value's, its header count and the count. */
    private static void declaredLengths(Decoder decoder, Codec codec) {
      byte[] fields = {40, 0, 0, 0, 1, 1};
      for (int kept : new int[] {0, 4, 5, 6}) {
        byte[] record = Arrays.copyOf(Logs.concat(Arrays.copyOf(fields, kept), MAX_VARINT), 21);
        assertFails(
            decoder,
            Logs.withPayload(SMALL, codec, codec.compress(record)),
            InvalidRecordException.class);
      }
      byte[] batch = Logs.spanning(Logs.withCount(Logs.batch(codec, 0, 1), Integer.MAX_VALUE), 1);
      assertFails(decoder, batch, InvalidRecordException.class);
    }

    private static void declaredSizes(Decoder decoder) {
      byte[] snappyBlock = {-1, -1, -1, -1, 0x07, 0, 0};
      byte[] snappyChunk = Codec.SNAPPY.compress(new byte[100]);
      ByteBuffer.wrap(snappyChunk).putInt(16, Integer.MAX_VALUE);
      byte[] lz4Block = Codec.LZ4.compress(new byte[100]);
      ByteBuffer.wrap(lz4Block).putInt(7, -1);
      byte[] zstdFrame = Zstd.compress(new byte[LIMIT / 2]);
      ByteBuffer.wrap(zstdFrame).order(ByteOrder.LITTLE_ENDIAN).putInt(6, Integer.MAX_VALUE);

      Class<?> invalid = InvalidRecordException.class;
      assertFails(decoder, Logs.withPayload(SMALL, Codec.SNAPPY, snappyBlock), invalid);
      assertFails(decoder, Logs.withPayload(SMALL, Codec.SNAPPY, snappyChunk), invalid);
      assertFails(decoder, Logs.withPayload(SMALL, Codec.LZ4, lz4Block), invalid);
      assertFails(
          decoder, Logs.withPayload(SMALL, Codec.ZSTD, zstdFrame), RecordTooLargeException.class);
    }

    /** A file larger than the heap: a small batch, then one whose length is past the limit. */
    private static void mappedFile(Path file) throws IOException {
      int length = 200 << 20;
      Files.write(
          file, Logs.concat(SMALL, ByteBuffer.wrap(SMALL.clone()).putInt(8, length).array()));
      try (FileChannel channel =
          FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
        ByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, length + 1000);
        Outcome outcome = Outcome.of(RecordReader.of(mapped, LIMIT));

        assertThat(outcome.rows()).hasSize(1);
        assertThat(outcome.failure()).isInstanceOf(RecordTooLargeException.class);
      }
    }

    /** The batch spans offset 1. A good one comes first, so that it is also tried ahead. */
    private static void assertFails(Decoder decoder, byte[] batch, Class<?> error) {
      boolean startsAtZero = ByteBuffer.wrap(batch).getLong(0) == 0;
      byte[] log = startsAtZero ? batch : Logs.concat(Logs.batch(Codec.LZ4, 0, 1), batch);
      for (RecordReader reader :
          List.of(
              RecordReader.of(ByteBuffer.wrap(log), LIMIT),
              decoder.forward(PARTITION, LogSource.forward(log, 2), 0, 2),
              decoder.backward(PARTITION, LogSource.backward(log, 2), 2))) {
        assertThatThrownBy(() -> Row.all(reader)).isInstanceOf(error);
      }
      assertThatThrownBy(() -> decoder.find(PARTITION, LogSource.whole(log), 1))
          .isInstanceOf(error);
    }

    private static byte[] compressedZeros(Codec codec, int mebibytes) throws IOException {
      ByteArrayOutputStream compressed = new ByteArrayOutputStream();
      byte[] zeros = new byte[1 << 20];
      try (OutputStream out = codec.wrap(compressed)) {
        for (int i = 0; i < mebibytes; i++) {
          out.write(zeros);
        }
      }
      return compressed.toByteArray();
    }

    private static byte[] legacyWrapper(Codec codec, byte[] value) {
      ByteBuffer message = ByteBuffer.allocate(34 + value.length).putLong(1).putLong(0);
      message.put((byte) 1).put((byte) codec.id).putLong(0).putInt(-1).putInt(value.length);
      return Logs.sealed(message.put(value).array());
    }
  }

  static final class HalfRead {
    /** One leaked inflater holds about 7 KiB, and one zstd context about 90. */
    private static final long SLACK_KIB = 16 << 10;

    public static void main(String[] args) throws IOException {
      List<byte[]> logs =
          List.of(Codec.GZIP, Codec.SNAPPY, Codec.LZ4, Codec.ZSTD).stream()
              .map(codec -> Logs.log(codec, 2, 10))
              .toList();
      run(logs, 2000);
      long before = residentKib();

      run(logs, Integer.parseInt(args[0]));

      assertThat(residentKib() - before).isLessThan(SLACK_KIB);
    }

    private static void run(List<byte[]> logs, int rounds) {
      for (int done = 0; done < rounds; done += 20) {
        try (Decoder decoder = new Decoder(LIMIT, 1, new MemoryAccount())) {
          for (int i = 0; i < 20; i++) {
            byte[] log = logs.get(i % logs.size());
            closeTwice(halfRead(decoder.forward(PARTITION, LogSource.forward(log, 2), 0, 20)));
            closeTwice(halfRead(RecordReader.of(ByteBuffer.wrap(log))));
            if (i < logs.size()) {
              halfRead(decoder.backward(PARTITION, LogSource.backward(log, 2), 20));
              halfRead(RecordReader.of(ByteBuffer.wrap(log)));
            }
          }
        }
      }
    }

    private static RecordReader halfRead(RecordReader reader) {
      for (int i = 0; i < 5; i++) {
        assertThat(reader.next()).isTrue();
      }
      return reader;
    }

    private static void closeTwice(RecordReader reader) {
      reader.close();
      reader.close();
    }

    private static long residentKib() throws IOException {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("VmRSS:"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .findFirst()
          .orElseThrow();
    }
  }
}
