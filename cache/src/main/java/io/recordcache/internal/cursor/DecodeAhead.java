package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.codec.OutputBuffer;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One reader's window of batches that are being decompressed ahead of it. Used by that reader's
 * thread only.
 *
 * <p>The window starts small, so that a short read wastes little. It is refilled when half empty,
 * so that an idle worker is woken once for many batches. Each job has a limit on its output, and
 * the reader itself decompresses a batch that needs more. The limits of the window's jobs add up to
 * at most {@code budgetBytes}, and so do the buffers that are kept for reuse. All of it needs room
 * in the memory account.
 */
final class DecodeAhead implements AutoCloseable {
  private static final int MAX_JOBS = 32;
  private static final int BUDGET_BYTES = 16 << 20;
  private static final int MIN_ALLOWANCE_BYTES = 128 << 10;

  /** Handing over a smaller batch costs more than decompressing it. */
  private static final int MIN_BATCH_BYTES = 512;

  private final Codecs codecs;
  private final Executor workers;
  private final int maxBatchBytes;
  private final int budgetBytes;
  private final Reservation room;
  private final List<DecodeJob> window = new ArrayList<>();
  private final ArrayDeque<DecodeJob> spares = new ArrayDeque<>();
  private @Nullable DecodeJob delivered;
  private int depth = 1;
  private int considered;
  private long windowBytes;
  private long spareBytes;
  private int lastSize;

  DecodeAhead(Codecs codecs, Executor workers, int maxBatchBytes) {
    this.codecs = codecs;
    this.workers = workers;
    this.room = codecs.account().newShare().take(0);
    this.maxBatchBytes = maxBatchBytes;
    this.budgetBytes = Math.min(BUDGET_BYTES, Math.max(maxBatchBytes, 4 << 20));
  }

  /**
   * The records of the batch at {@code plan.get(index)}, valid until the next call, or null if the
   * reader must open that batch itself.
   *
   * @param plan where in the array the batches start that the reader will read, in order
   */
  @Nullable OutputBuffer take(byte[] array, Positions plan, int index) {
    if (delivered != null) {
      keep(delivered);
      delivered = null;
    }
    considered = Math.max(considered, index + 1);
    if (window.size() <= depth / 2) {
      depth = Math.min(MAX_JOBS, 2 * depth);
      refill(array, plan);
    }
    if (window.isEmpty() || window.get(0).index() != index) {
      return null;
    }
    DecodeJob job = window.get(0);
    for (int i = 0; i < window.size() && !job.isDone(); i++) {
      window.get(i).run();
    }
    window.remove(0);
    windowBytes -= job.reservedBytes();
    OutputBuffer records = job.await();
    delivered = job;
    if (records != null) {
      expect(records.size());
    }
    return records;
  }

  /** Notes a batch's decompressed size, as the next ones are likely to be similar. */
  void expect(int size) {
    lastSize = size;
  }

  private void refill(byte[] array, Positions plan) {
    for (; considered < plan.size() && window.size() < depth; considered++) {
      int at = plan.get(considered);
      int size = BatchHeader.sizeInBytes(array, at);
      if (size < MIN_BATCH_BYTES
          || size > budgetBytes / 2
          || lastSize > budgetBytes / 2
          || RawBatch.isLegacy(array, at)
          || BatchHeader.codec(array, at) == Codecs.NONE) {
        continue;
      }
      long wanted = Math.max(MIN_ALLOWANCE_BYTES, Math.max(8L * size, 2L * lastSize));
      int allowance = (int) Math.min(wanted, Math.min(maxBatchBytes, budgetBytes / 2));
      DecodeJob spare = spares.peek();
      int spareCapacity = spare == null ? 0 : spare.capacity();
      if (windowBytes + Math.max(allowance, spareCapacity) > budgetBytes
          || !hasRoomFor(windowBytes + spareBytes + Math.max(0, allowance - spareCapacity))) {
        return;
      }
      DecodeJob job = spare == null ? new DecodeJob(codecs) : spares.pop();
      spareBytes -= job.capacity();
      job.prepare(array, at, considered, allowance);
      window.add(job);
      windowBytes += job.reservedBytes();
      workers.execute(job);
    }
  }

  private boolean hasRoomFor(long bytes) {
    return bytes <= room.bytes() || room.tryResize(bytes);
  }

  private void keep(DecodeJob job) {
    if (spareBytes + job.capacity() <= budgetBytes) {
      spareBytes += job.capacity();
      spares.push(job);
    }
  }

  /** Withdraws the window's jobs, because the reader has dropped their batches. */
  void cancel() {
    for (int i = 0; i < window.size(); i++) {
      DecodeJob job = window.get(i);
      if (job.cancel()) {
        keep(job);
      }
    }
    window.clear();
    windowBytes = 0;
    considered = 0;
    if (!room.tryResize(spareBytes)) {
      dropSpares();
    }
  }

  private void dropSpares() {
    spares.clear();
    spareBytes = 0;
    room.close();
  }

  @Override
  public void close() {
    cancel();
    dropSpares();
    delivered = null;
  }
}
