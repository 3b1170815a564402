package io.recordcache.benchmarks;

import io.recordcache.benchmarks.workload.Events;
import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;

/** The batches that a producer would write, built by kafka-clients with no broker. */
final class ProducedBatches {
  /** The producer's default {@code batch.size}. */
  private static final int BATCH_BYTES = 16_384;

  private static final long START_MILLIS = 1_700_000_000_000L;
  private static final byte[] RUN_METADATA = new byte[32];

  private ProducedBatches() {}

  /** JSON events of about 250 bytes, in full lz4 batches of the default size. */
  static List<byte[]> events(int records) {
    SplittableRandom random = new SplittableRandom(1);
    List<byte[]> batches = new ArrayList<>();
    float ratio = 1;
    for (int offset = 0; offset < records; ) {
      MemoryRecordsBuilder batch = builder(BATCH_BYTES, Compression.lz4().build(), offset);
      // As in a producer, how much fits is judged by how well earlier batches compressed.
      batch.setEstimatedCompressionRatio(ratio);
      do {
        batch.append(START_MILLIS + offset, Events.key(offset), Events.value(offset, random));
      } while (++offset < records && !batch.isFull());
      batches.add(bytes(batch));
      ratio = (float) batch.compressionRatio();
    }
    return batches;
  }

  /** Batches of one record and 70 bytes. */
  static List<byte[]> tiny(int records) {
    List<byte[]> batches = new ArrayList<>();
    for (int offset = 0; offset < records; offset++) {
      MemoryRecordsBuilder batch = builder(128, Compression.NONE, offset);
      batch.append(START_MILLIS + offset, null, new byte[2]);
      batches.add(bytes(batch));
    }
    return batches;
  }

  /** Joins batches into runs, as fetches of at most {@code runBytes} would. */
  static List<Run> runs(List<byte[]> batches, int runBytes) {
    List<Run> runs = new ArrayList<>();
    for (int i = 0; i < batches.size(); ) {
      long from = BatchHeader.baseOffset(batches.get(i), 0);
      ByteArrayOutputStream run = new ByteArrayOutputStream();
      do {
        run.writeBytes(batches.get(i++));
      } while (i < batches.size() && run.size() + batches.get(i).length <= runBytes);
      long to = BatchHeader.nextOffset(batches.get(i - 1), 0);
      runs.add(new Run(from, to, RUN_METADATA, run.toByteArray(), 0, run.size()));
    }
    return runs;
  }

  private static MemoryRecordsBuilder builder(int bytes, Compression compression, long offset) {
    return MemoryRecords.builder(
        ByteBuffer.allocate(bytes), compression, TimestampType.CREATE_TIME, offset);
  }

  private static byte[] bytes(MemoryRecordsBuilder batch) {
    ByteBuffer buffer = batch.build().buffer();
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }
}
