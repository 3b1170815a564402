package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;

/** A partition of the shared broker, with the records and the batches that it held when read. */
final class SampleLog {
  /** Where a batch's records begin. */
  static final int HEADER_BYTES = 61;

  private static SampleLog small;
  private static SampleLog large;

  final TopicPartition partition;
  final Doors doors;
  final byte[] bytes;

  /** Where each batch begins in the bytes, and then their end. */
  private final List<Integer> bounds = new ArrayList<>(List.of(0));

  SampleLog(TopicPartition partition) {
    this.partition = partition;
    doors = new Doors(KafkaCluster.shared(), partition, READ_COMMITTED);
    bytes = KafkaCluster.shared().broker(0).logBytes(partition);
    for (int at = 0; at < bytes.length; bounds.add(at)) {
      at += 12 + ByteBuffer.wrap(bytes).getInt(at + 8);
    }
  }

  /** 20 batches of 10 records, about 1 kB a batch. Tests share it and leave it as it is. */
  static synchronized SampleLog small() {
    if (small == null) {
      small = write(20, 10, 100);
    }
    return small;
  }

  /** 400 batches of 40 records, 16 MB in all. Tests share it and leave it as it is. */
  static synchronized SampleLog large() {
    if (large == null) {
      large = write(400, 40, 1000);
    }
    return large;
  }

  static SampleLog write(int batches, int recordsEach, int valueBytes) {
    return write(
        KafkaCluster.shared().topics().createPartition(), batches, recordsEach, valueBytes);
  }

  static SampleLog write(TopicPartition partition, int batches, int recordsEach, int valueBytes) {
    append(partition, Map.of(), batches, recordsEach, valueBytes);
    return new SampleLog(partition);
  }

  static void append(
      TopicPartition partition,
      Map<String, ?> settings,
      int batches,
      int recordsEach,
      int valueBytes) {
    append(
        settings,
        recordsEach,
        IntStream.range(0, batches * recordsEach)
            .mapToObj(n -> Records.of(partition, "key-" + n, value(partition, n, valueBytes)))
            .toList());
  }

  private static String value(TopicPartition partition, int number, int length) {
    String word = number + " of " + partition + ", ";
    return word.repeat(length / word.length() + 1).substring(0, length);
  }

  /** Sends the records in batches of exactly this many, with a producer of its own. */
  static void append(
      Map<String, ?> settings, int recordsEach, List<ProducerRecord<byte[], byte[]>> records) {
    Map<String, Object> all = new HashMap<>(Map.of("linger.ms", 60_000, "batch.size", 1 << 20));
    all.putAll(settings);
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    try (KafkaProducer<byte[], byte[]> producer = KafkaCluster.shared().producer(all)) {
      for (ProducerRecord<byte[], byte[]> record : records) {
        sent.add(producer.send(record));
        if (sent.size() % recordsEach == 0) {
          producer.flush();
        }
      }
    }
    OnSharedBroker.resultOf(sent.get(sent.size() - 1));
  }

  List<RecordSnapshot> records() {
    return doors.expected();
  }

  List<RecordSnapshot> records(long from, long to) {
    return doors.expected(from, to);
  }

  /** The record at an offset of a log without gaps. */
  RecordSnapshot record(long offset) {
    return records().get((int) offset);
  }

  long end() {
    return records().get(records().size() - 1).offset() + 1;
  }

  int batchCount() {
    return bounds.size() - 1;
  }

  /** The batches {@code [from, to)}, counted from the log's first. */
  ByteBuffer batches(int from, int to) {
    return ByteBuffer.wrap(bytes, bounds.get(from), size(from, to)).slice();
  }

  int size(int fromBatch, int toBatch) {
    return bounds.get(toBatch) - bounds.get(fromBatch);
  }

  /** The offsets that each batch spans. */
  List<OffsetRange> spans() {
    return IntStream.range(0, batchCount())
        .mapToObj(index -> batches(index, index + 1))
        .map(batch -> new OffsetRange(batch.getLong(0), batch.getLong(0) + batch.getInt(23) + 1))
        .toList();
  }

  void assertGets(RecordCache cache, long offset) {
    assertThat(cache.get(partition, offset).map(RecordSnapshot::of)).contains(record(offset));
  }

  /** Replays a log without gaps, checking offsets and values only, which is quick. */
  void assertReplays(RecordCache cache) {
    try (RecordReader reader = cache.read(partition)) {
      assertContinues(reader, 0, end());
      assertThat(reader.next()).isFalse();
    }
  }

  /** Checks the offsets and values of a reader's next records, and leaves it open. */
  void assertContinues(RecordReader reader, long from, long to) {
    for (long offset = from; offset < to; offset++) {
      ByteBuffer value = ByteBuffer.wrap(record(offset).value().getBytes(UTF_8));
      if (!reader.next() || reader.offset() != offset || !value.equals(reader.value())) {
        throw new AssertionError("The reader lacks the record at " + offset + " of " + partition);
      }
    }
  }

  /** Replaces a batch in the broker's file with an edit of the one that was written. */
  void overwrite(int index, Consumer<ByteBuffer> edit) {
    byte[] batch = Arrays.copyOfRange(bytes, bounds.get(index), bounds.get(index + 1));
    edit.accept(ByteBuffer.wrap(batch));
    Path directory = KafkaCluster.shared().broker(0).logDirectory(partition);
    try (var file =
        new RandomAccessFile(directory.resolve("0".repeat(20) + ".log").toFile(), "rw")) {
      file.seek(bounds.get(index));
      file.write(batch);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** As {@link #overwrite}, with a CRC to match: as if a client had written it that way. */
  void forge(int index, Consumer<ByteBuffer> edit) {
    overwrite(
        index,
        edit.andThen(
            batch -> {
              CRC32C crc = new CRC32C();
              crc.update(batch.slice(21, batch.capacity() - 21));
              batch.putInt(17, (int) crc.getValue());
            }));
  }
}
