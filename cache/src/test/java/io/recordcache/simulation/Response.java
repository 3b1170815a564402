package io.recordcache.simulation;

import io.recordcache.AbortedTransaction;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.protocol.Errors;

/**
 * One partition of a Fetch response, as the protocol has it.
 *
 * @param records may end inside a batch
 * @param diverging a probe's answer, or null
 */
record Response(
    Errors error,
    Watermarks watermarks,
    ByteBuffer records,
    List<AbortedTransaction> aborted,
    EpochEnd diverging) {

  static Response failed(Errors error) {
    return new Response(error, Watermarks.UNKNOWN, ByteBuffer.allocate(0), List.of(), null);
  }

  /** What a replica answers to each part of a fetch in turn, spending the fetch's byte limit. */
  static final class Reader {
    private final boolean readCommitted;
    private int remaining;
    private boolean firstBatchExempt = true;

    Reader(Fetch fetch) {
      readCommitted = fetch.readCommitted();
      remaining = fetch.maxBytes();
    }

    /**
     * Answers from a log.
     *
     * @param segmentBatches how many batches are left in the segment, past which no read goes
     */
    Response read(Log log, Fetch.Part part, int segmentBatches) {
      int epoch = part.route().leaderEpoch();
      if (epoch != log.epoch()) {
        return failed(
            epoch < log.epoch() ? Errors.FENCED_LEADER_EPOCH : Errors.UNKNOWN_LEADER_EPOCH);
      }
      Watermarks watermarks = log.watermarks();
      EpochEnd diverging = part.isProbe() ? log.endOf(part.probedEpoch()) : null;
      if (diverging != null) {
        return new Response(Errors.NONE, watermarks, ByteBuffer.allocate(0), List.of(), diverging);
      }
      if (part.offset() < watermarks.logStart() || part.offset() > log.end()) {
        return failed(Errors.OFFSET_OUT_OF_RANGE);
      }
      ByteBuffer records = records(log, part, segmentBatches);
      firstBatchExempt &= !records.hasRemaining();
      remaining = Math.max(0, remaining - records.remaining());
      List<AbortedTransaction> aborted =
          readCommitted && records.hasRemaining() ? aborted(log, part.offset()) : List.of();
      return new Response(Errors.NONE, watermarks, records, aborted, null);
    }

    private ByteBuffer records(Log log, Fetch.Part part, int segmentBatches) {
      List<Batch> kept = log.kept();
      int first = Log.indexOf(kept, part.offset());
      int last = Log.indexOf(kept, log.watermarks().end(readCommitted));
      int limit = Math.min(remaining, part.maxBytes());
      if (first >= last || (!firstBatchExempt && kept.get(first).bytes().length > limit)) {
        return ByteBuffer.allocate(0);
      }
      List<Batch> batches = kept.subList(first, first + Math.min(last - first, segmentBatches));
      int size = 0;
      for (int i = 0; i < batches.size() && size <= limit; i++) {
        size += batches.get(i).bytes().length;
      }
      ByteBuffer out =
          ByteBuffer.allocate(Math.max(kept.get(first).bytes().length, Math.min(size, limit)));
      for (int i = 0; out.hasRemaining(); i++) {
        byte[] bytes = batches.get(i).bytes();
        out.put(bytes, 0, Math.min(bytes.length, out.remaining()));
      }
      return out.flip();
    }

    /** A broker's offset index is sparse, so it also lists transactions past what it returns. */
    private static List<AbortedTransaction> aborted(Log log, long offset) {
      List<AbortedTransaction> aborted = new ArrayList<>();
      for (Batch batch : log.kept()) {
        if (batch.abortedFrom != Batch.NONE && batch.base >= offset) {
          aborted.add(new AbortedTransaction(batch.id.producer(), batch.abortedFrom));
        }
      }
      return aborted;
    }
  }
}
