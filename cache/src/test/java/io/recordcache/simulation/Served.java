package io.recordcache.simulation;

import io.recordcache.AbortedTransaction;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/** What a client makes of an answer: a record or none at each offset, decoded by kafka-clients. */
final class Served {
  final long from;

  /** For each offset, the serial of the batch whose record was served, or {@link Batch#NONE}. */
  final List<Long> serials = new ArrayList<>();

  private Served(long from) {
    this.from = from;
  }

  /** As the cache's own readers see slices. */
  static Served byVerdicts(long offset, List<Slice> slices) {
    Served served = new Served(offset);
    for (Slice slice : slices) {
      if (!slice.covers(served.to())) {
        throw new AssertionError(describe(slices) + " do not continue at " + served.to());
      }

      for (RecordBatch batch : batches(slice.buffer())) {
        served.add(batch, slice.isAborted(batch.baseOffset()));
      }
    }
    return served;
  }

  /** As a {@code KafkaConsumer} sees the response that is made of slices. */
  static Served byAbortedList(long offset, List<Slice> slices, boolean readCommitted) {
    Verdicts.Listed listed = Verdicts.list(slices);
    List<AbortedTransaction> ahead = new ArrayList<>(readCommitted ? listed.aborted() : List.of());
    Set<Long> marked = new HashSet<>();
    Served served = new Served(offset);
    for (RecordBatch batch : batches(Slice.copyOf(listed.slices()))) {
      for (int i = ahead.size() - 1; i >= 0; i--) {
        if (ahead.get(i).firstOffset() <= batch.lastOffset()) {
          marked.add(ahead.remove(i).producerId());
        }
      }
      if (batch.isControlBatch()) {
        for (Record marker : batch) {
          if (ControlRecordType.parse(marker.key()) == ControlRecordType.ABORT) {
            marked.remove(batch.producerId());
          }
        }
      }
      served.add(batch, batch.isTransactional() && marked.contains(batch.producerId()));
    }
    return served;
  }

  static Iterable<? extends RecordBatch> batches(ByteBuffer bytes) {
    return MemoryRecords.readableRecords(bytes).batches();
  }

  private void add(RecordBatch batch, boolean aborted) {
    if (batch.nextOffset() <= to() || (batch.baseOffset() < to() && !serials.isEmpty())) {
      throw new AssertionError(batch + " was served again at " + to());
    }
    if (!aborted && !batch.isControlBatch()) {
      for (Record record : batch) {
        if (record.offset() >= from) {
          skipTo(record.offset());
          serials.add(record.timestamp());
        }
      }
    }
    skipTo(batch.nextOffset());
  }

  private void skipTo(long offset) {
    while (to() < offset) {
      serials.add(Batch.NONE);
    }
  }

  long to() {
    return from + serials.size();
  }

  static String describe(List<Slice> slices) {
    return slices.stream()
        .map(slice -> (slice.wasDownloaded() ? "" : "stored ") + slice.from() + ".." + slice.to())
        .toList()
        .toString();
  }
}
