package io.recordcache.internal.cursor;

import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.codec.OutputBuffer;
import io.recordcache.storage.internal.BatchHeader;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The decompression of one magic 2 batch, done by whichever thread claims it first. Its reader
 * reuses it. While the job runs, its fields belong to the thread that runs it, and otherwise to the
 * reader. Writing {@code state} hands them over. A job that is run twice, or too late, does
 * nothing.
 */
final class DecodeJob implements Runnable {
  private static final int IDLE = 0;
  private static final int WAITING = 1;
  private static final int RUNNING = 2;
  private static final int SPINS = 1 << 10;
  private static final byte[] EMPTY = {};

  private final Codecs codecs;
  private final AtomicInteger state = new AtomicInteger(IDLE);
  private final OutputBuffer output = new OutputBuffer();
  private volatile @Nullable Thread waiter;
  private byte[] array = EMPTY;
  private int at;
  private int index;
  private int reservedBytes;
  private boolean succeeded;

  DecodeJob(Codecs codecs) {
    this.codecs = codecs;
  }

  /** Offers the batch that is {@code planIndex}th in its reader's plan to any thread. */
  void prepare(byte[] batches, int batch, int planIndex, int maxBytes) {
    array = batches;
    at = batch;
    index = planIndex;
    succeeded = false;
    output.reset(maxBytes);
    reservedBytes = Math.max(maxBytes, capacity());
    state.set(WAITING);
  }

  int index() {
    return index;
  }

  /** The most memory that the job can come to hold before it is prepared again. */
  int reservedBytes() {
    return reservedBytes;
  }

  int capacity() {
    return output.array().length;
  }

  /** Does the job unless another thread has claimed it. */
  @Override
  public void run() {
    if (state.get() != WAITING || !state.compareAndSet(WAITING, RUNNING)) {
      return;
    }
    try {
      codecs.decompress(
          BatchHeader.codec(array, at),
          BatchHeader.magic(array, at),
          array,
          at + BatchHeader.SIZE,
          at + BatchHeader.sizeInBytes(array, at),
          output,
          null);
      succeeded = true;
    } catch (IOException | OutOfMemoryError e) {
      // The reader decompresses this batch itself if it gets that far, and reports what it meets.
      succeeded = false;
    } finally {
      array = EMPTY;
      state.set(IDLE);
      LockSupport.unpark(waiter);
    }
  }

  boolean isDone() {
    return state.get() == IDLE;
  }

  /** Waits for the thread that runs the job, which never blocks. Returns null if it failed. */
  @Nullable OutputBuffer await() {
    for (int i = 0; i < SPINS && !isDone(); i++) {
      Thread.onSpinWait();
    }
    if (!isDone()) {
      boolean interrupted = false;
      waiter = Thread.currentThread();
      while (!isDone()) {
        LockSupport.park(this);
        interrupted |= Thread.interrupted();
      }
      waiter = null;
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    return succeeded ? output : null;
  }

  /** Withdraws the job. Returns false if it is running, and so cannot be reused. */
  boolean cancel() {
    if (state.compareAndSet(WAITING, IDLE)) {
      array = EMPTY;
    }
    return isDone();
  }
}
