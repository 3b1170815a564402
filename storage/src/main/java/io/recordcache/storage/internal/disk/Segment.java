package io.recordcache.storage.internal.disk;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** One segment file, as its readers see it. Changes need the storage's lock. */
final class Segment {
  /**
   * Threads that share an open file contend on it, in the JDK and in the kernel. So threads are
   * divided into a few stripes by their ids, and each stripe opens the file for itself.
   */
  private static final int STRIPES =
      Math.min(4, Integer.highestOneBit(2 * Runtime.getRuntime().availableProcessors()));

  /** Beyond this many extra open files in the process, stripes share their segment's first. */
  private static final int MAX_EXTRA_READERS = 512;

  private static final AtomicInteger EXTRA_READERS = new AtomicInteger();

  final long id;
  final String name;
  final long salt;
  final SegmentUsage usage;
  final List<Entry> entries = new ArrayList<>();

  /** The entries of deleted partitions that may still have their bytes. */
  final Deque<Eraser.Blocks> toErase = new ArrayDeque<>(0);

  /**
   * Where the remains of a failed or unfinished write start, or 0 if there are none. Nothing says
   * whose batches they hold, so they are cut off.
   */
  long remainsFrom;

  private final Directory directory;
  private final AtomicReferenceArray<@Nullable OpenFile> stripes =
      new AtomicReferenceArray<>(STRIPES);

  // Both guarded by this.
  private final List<OpenFile> readers = new ArrayList<>(1);
  private boolean closed;

  Segment(Directory directory, long id, long salt) {
    this.directory = directory;
    this.id = id;
    this.name = FileNames.segment(id);
    this.salt = salt;
    this.usage = new SegmentUsage(id);
  }

  /** The file for this thread to read. It may be closed at any moment. */
  OpenFile reader() throws IOException {
    int stripe = (int) Thread.currentThread().getId() & (STRIPES - 1);
    OpenFile file = stripes.get(stripe);
    return file != null ? file : open(stripe);
  }

  private synchronized OpenFile open(int stripe) throws IOException {
    if (closed) {
      throw new ClosedChannelException();
    }
    OpenFile file = stripes.get(stripe);
    if (file == null) {
      if (readers.isEmpty() || EXTRA_READERS.get() < MAX_EXTRA_READERS) {
        file = directory.openToRead(name);
        EXTRA_READERS.addAndGet(readers.isEmpty() ? 0 : 1);
        readers.add(file);
      } else {
        file = readers.get(0);
      }
      stripes.set(stripe, file);
    }
    return file;
  }

  /** Closes the open files, which fails reads in flight, so a deleted file holds no space. */
  synchronized void close(DiskFaults faults) {
    closed = true;
    EXTRA_READERS.addAndGet(-Math.max(0, readers.size() - 1));
    readers.forEach(faults::close);
    readers.clear();
  }

  synchronized boolean isClosed() {
    return closed;
  }
}
