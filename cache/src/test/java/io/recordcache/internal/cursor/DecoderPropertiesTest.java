package io.recordcache.internal.cursor;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.pages.PagedLogs;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.PropertyDefaults;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.record.TimestampType;

/** Each try is built from one seed, which jqwik prints with its own when a property fails. */
@PropertyDefaults(shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
class DecoderPropertiesTest {
  private static final int ROUNDS = Boolean.getBoolean("recordcache.soak") ? 50 : 1;
  private static final int LIMIT = 8 << 20;

  @Provide
  Arbitrary<Long> seeds() {
    return Arbitraries.randomValue(Random::nextLong);
  }

  @Property(tries = 100)
  void anyKindOfBufferReadsAsKafkaReadsIt(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] log = Logs.random(random, 6);
      log = random.nextBoolean() ? log : Arrays.copyOf(log, random.nextInt(log.length));
      ByteBuffer buffer =
          random.nextBoolean()
              ? ByteBuffer.allocate(log.length + 20).position(5).slice()
              : ByteBuffer.allocateDirect(log.length + 20);
      buffer.position(7).put(log).flip().position(7);
      buffer = random.nextBoolean() ? buffer : buffer.asReadOnlyBuffer();

      assertThat(Row.all(RecordReader.of(buffer.order(ByteOrder.LITTLE_ENDIAN))))
          .isEqualTo(reference(log));
      assertThat(buffer.position()).isEqualTo(7);
      assertThat(buffer.remaining()).isEqualTo(log.length);
    }
  }

  @Property(tries = 150)
  void anyRangeReadsAsKafkaReadsItInBothDirections(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] log = Logs.random(random, 12);
      long[] aborted = abortSome(random, log);
      List<Row> rows = committed(log, aborted);
      long first = Math.max(0, ByteBuffer.wrap(log).getLong(0) - 50);
      long end = LogSource.whole(log).to() + 3;
      long from = random.nextBoolean() ? 0 : random.nextLong(first, end);
      long to = random.nextBoolean() ? Long.MAX_VALUE : random.nextLong(from, end + 1);
      List<Row> expected = new ArrayList<>(rows);
      expected.removeIf(row -> row.offset() < from || row.offset() >= to);

      int lapses = random.nextInt(3);
      LogSource up = LogSource.forward(log, 1 + random.nextInt(12));
      LogSource down = LogSource.backward(log, 1 + random.nextInt(12));
      for (LogSource source : List.of(up, down)) {
        source.aborted = aborted;
        source.logStartOffset = from;
        source.current = () -> random.nextInt(2) >= lapses;
      }
      try (Decoder decoder = new Decoder(LIMIT, 1 + random.nextInt(3), new MemoryAccount())) {
        assertThat(Row.all(decoder.forward(PARTITION, up, from, to))).isEqualTo(expected);
        assertThat(up.reads).allMatch(position -> position < to);
        Collections.reverse(expected);
        assertThat(Row.all(decoder.backward(PARTITION, down, to))).isEqualTo(expected);
      }
    }
  }

  @Property(tries = 60)
  void everyOffsetFindsItsOwnRecordOrNone(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] log = Logs.random(random, 4);
      long[] aborted = abortSome(random, log);
      List<Row> rows = committed(log, aborted);
      Slice batches = LogSource.whole(log, aborted);
      long first = Math.max(0, ByteBuffer.wrap(log).getLong(0) - 130);
      try (Decoder decoder = new Decoder(LIMIT, 1, new MemoryAccount());
          PagedLogs pages = new PagedLogs(decoder, random.nextBoolean() ? 20_000 : 1 << 20)) {
        Slice stored = pages.store(PARTITION, batches, 1);
        for (long offset = first; offset <= batches.to(); offset++) {
          assertThat(Row.of(decoder.find(PARTITION, batches, offset))).isEqualTo(at(rows, offset));
          assertThat(Row.of(pages.get(PARTITION, stored, offset))).isEqualTo(at(rows, offset));
        }
      }
    }
  }

  @Property(tries = 300)
  void damageAnywhereInALogEndsWhereKafkaEnds(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] log = Logs.random(random, 3);
      byte[] damaged = damage(random, log, 0, random.nextBoolean() ? 30 : log.length);

      Outcome kafka = KafkaReference.decode(damaged);
      Outcome ours = Outcome.of(RecordReader.of(ByteBuffer.wrap(damaged), LIMIT));

      assertThat(ours.rows()).isEqualTo(kafka.rows());
      assertThat(ours.failed()).isEqualTo(kafka.failed());
    }
  }

  @Property(tries = 2000)
  void damagedRecordsUnderAGoodCrcEndWhereKafkaEnds(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] plain = smallBatch(random, 2, Codec.NONE);
      plain = Logs.sealed(damage(random, plain, 27, plain.length));
      if (plain.length <= Logs.HEADER) {
        continue;
      }
      Codec codec = Codec.withId(random.nextInt(5));
      byte[] batch = Logs.withPayload(plain, codec, codec.compress(Logs.payload(plain)));

      Outcome kafka = KafkaReference.decode(batch);
      Outcome ours = Outcome.of(RecordReader.of(ByteBuffer.wrap(batch), LIMIT));

      assertThat(ours.rows()).isEqualTo(kafka.rows());
      assertThat(ours.failed()).isEqualTo(kafka.failed());
      assertOtherWaysAgree(batch, ours);
    }
  }

  /**
   * Kafka streams, so it may deliver a damaged batch's first records where we deliver none, and may
   * never reach damage at the very end. Streaming zstd also has checks of its own, such as a limit
   * on the window that we have no need of.
   */
  @Property(tries = 4)
  void damagedCompressionUnderAGoodCrcNeverGivesOtherRecordsThanKafka(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    int rounds = 500 * ROUNDS;
    int otherVerdicts = 0;
    for (int round = 0; round < rounds; round++) {
      int magic = Math.min(2, random.nextInt(4));
      Codec codec = Codec.withId(magic == 2 ? 1 + random.nextInt(4) : random.nextInt(4));
      byte[] batch = Logs.split(smallBatch(random, magic, codec)).get(0);
      batch = Logs.sealed(damage(random, batch, magic == 2 ? Logs.HEADER : 17, batch.length));

      Outcome ours = Outcome.of(RecordReader.of(ByteBuffer.wrap(batch), LIMIT));
      Outcome kafka = KafkaReference.decode(batch);

      int common = Math.min(ours.rows().size(), kafka.rows().size());
      assertThat(ours.rows().subList(0, common)).isEqualTo(kafka.rows().subList(0, common));
      if (!ours.failed() && (codec != Codec.ZSTD || !kafka.failed())) {
        assertThat(kafka).isEqualTo(ours);
      }
      boolean kafkaDropsATail = String.valueOf(ours.failure()).contains("wraps a cut-off message");
      otherVerdicts += ours.failed() == kafka.failed() || kafkaDropsATail ? 0 : 1;
    }
    assertThat(otherVerdicts).isLessThan(rounds / 100);
  }

  /** A consumer passes over a record whose offset does not rise, and so must every reader. */
  private static void assertOtherWaysAgree(byte[] batch, Outcome raw) {
    List<Row> rising = new ArrayList<>();
    long next = 0;
    for (Row row : raw.rows()) {
      if (row.offset() >= next) {
        rising.add(row);
        next = row.offset() + 1;
      }
    }
    try (Decoder decoder = new Decoder(LIMIT, 1, new MemoryAccount());
        PagedLogs pages = new PagedLogs(decoder, 1 << 20)) {
      Outcome forward =
          Outcome.of(decoder.forward(PARTITION, LogSource.forward(batch, 1), 0, Long.MAX_VALUE));
      assertThat(forward.rows()).isEqualTo(rising);
      assertThat(forward.failed()).isEqualTo(raw.failed());

      Slice batches = LogSource.whole(batch);
      Slice stored = pages.store(PARTITION, batches, 1);
      rising.removeIf(row -> row.offset() >= batches.to());
      for (long offset = 0; offset < batches.to(); offset++) {
        try {
          assertThat(Row.of(pages.get(PARTITION, stored, offset))).isEqualTo(at(rising, offset));
        } catch (InvalidRecordException | RecordTooLargeException e) {
          assertThat(raw.failed()).isTrue();
          assertThat(at(rising, offset)).isNull();
        }
      }

      Outcome backward =
          Outcome.of(decoder.backward(PARTITION, LogSource.backward(batch, 1), batches.to()));
      Collections.reverse(rising);
      assertThat(backward.rows()).isEqualTo(raw.failed() ? List.of() : rising);
      assertThat(backward.failed()).isEqualTo(raw.failed());
    }
  }

  private static byte[] smallBatch(Random random, int magic, Codec codec) {
    List<Entry> entries =
        LongStream.range(0, 1 + random.nextInt(5))
            .mapToObj(offset -> Logs.randomEntry(random, offset, magic))
            .map(
                entry ->
                    entry.value == null || random.nextInt(4) == 0
                        ? entry
                        : new Entry(entry.offset, 9, entry.key, new byte[5], entry.headers))
            .toList();
    return KafkaReference.encode(magic, codec, TimestampType.CREATE_TIME, -1, 0, entries);
  }

  /** Changes, inserts or removes bytes somewhere in {@code [from, to)}. */
  private static byte[] damage(Random random, byte[] bytes, int from, int to) {
    int at = random.nextInt(from, Math.min(to, bytes.length));
    byte[] damaged = bytes.clone();
    byte[] head = Arrays.copyOf(bytes, at);
    switch (random.nextInt(8)) {
      case 0 -> damaged = Arrays.copyOf(bytes, Math.max(at, 26));
      case 1 -> damaged = Logs.concat(head, Arrays.copyOfRange(bytes, at + 1, bytes.length));
      case 2 ->
          damaged = Logs.concat(head, new byte[1], Arrays.copyOfRange(bytes, at, bytes.length));
      case 3 ->
          Arrays.fill(damaged, at, Math.min(bytes.length, at + 1 + random.nextInt(11)), (byte) -1);
      case 4 -> damaged[at] = (byte) random.nextInt(256);
      default -> damaged[at] = (byte) (damaged[at] ^ (1 << random.nextInt(8)));
    }
    return damaged;
  }

  private static long[] abortSome(Random random, byte[] log) {
    List<Long> edges = new ArrayList<>();
    for (byte[] batch : Logs.split(log)) {
      ByteBuffer header = ByteBuffer.wrap(batch);
      long base = header.getLong(0);
      if (batch[16] == 2 && random.nextInt(5) == 0 && !edges.contains(base)) {
        edges.addAll(List.of(base, base + header.getInt(23) + 1));
      }
    }
    return edges.stream().mapToLong(Long::longValue).toArray();
  }

  private static List<Row> committed(byte[] log, long[] aborted) {
    List<Row> rows = new ArrayList<>(reference(log));
    for (int i = 0; i < aborted.length; i += 2) {
      long from = aborted[i];
      long to = aborted[i + 1];
      rows.removeIf(row -> row.offset() >= from && row.offset() < to);
    }
    return rows;
  }

  private static List<Row> reference(byte[] log) {
    Outcome kafka = KafkaReference.decode(log);
    assertThat(kafka.failure()).isNull();
    return kafka.rows();
  }

  private static Row at(List<Row> rows, long offset) {
    return rows.stream().filter(row -> row.offset() == offset).findFirst().orElse(null);
  }
}
