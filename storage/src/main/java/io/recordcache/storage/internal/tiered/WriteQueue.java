package io.recordcache.storage.internal.tiered;

import io.recordcache.storage.internal.Uninterruptibly;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Runs writes in order on one thread, and bounds how many may wait. Thread-safe. */
final class WriteQueue {
  /** A miss scans its partition's waiting runs, so their number is bounded as well. */
  private static final int MAX_WRITES = 16_384;

  private record Write(long bytes, Runnable action) {}

  private final long maxBytes;
  private final TierFaults faults;
  private final Thread thread = new Thread(this::drain, "recordcache-write-behind");

  // Guarded by this. A write stays in the queue until it has run.
  private final Queue<Write> writes = new ArrayDeque<>();
  private long bytes;
  private boolean closed;

  WriteQueue(long maxBytes, TierFaults faults) {
    this.maxBytes = maxBytes;
    this.faults = faults;
    thread.setDaemon(true);
    thread.start();
  }

  /** Queues a write unless there is no room. One that holds any number of bytes fits alone. */
  synchronized boolean offer(long heldBytes, Runnable action) {
    if (writes.size() >= MAX_WRITES || (bytes > 0 && bytes + heldBytes > maxBytes)) {
      return false;
    }
    add(new Write(heldBytes, action));
    return true;
  }

  synchronized boolean isHalfFull() {
    return writes.size() >= MAX_WRITES / 2 || bytes >= maxBytes / 2;
  }

  /** Queues a write however full the queue is. The caller bounds how many there are. */
  synchronized void force(Runnable action) {
    add(new Write(0, action));
  }

  /** The bytes held by writes that have not finished. */
  synchronized long bytes() {
    return bytes;
  }

  private void add(Write write) {
    if (closed) {
      throw new IllegalStateException("the storage is closed");
    }
    writes.add(write);
    bytes += write.bytes();
    notifyAll();
  }

  /** Returns once every write has run and the thread has ended, even if interrupted. */
  void close() {
    synchronized (this) {
      closed = true;
      notifyAll();
    }
    Uninterruptibly.join(thread);
  }

  private void drain() {
    for (Write write; (write = next()) != null; finish()) {
      try {
        write.action().run();
      } catch (RuntimeException | Error e) {
        faults.failed(e);
      }
    }
  }

  private synchronized @Nullable Write next() {
    while (writes.isEmpty() && !closed) {
      try {
        wait();
      } catch (InterruptedException e) {
        // Only close may end this thread: without it, accepted writes would be lost.
      }
    }
    return writes.peek();
  }

  private synchronized void finish() {
    bytes -= writes.remove().bytes();
  }
}
