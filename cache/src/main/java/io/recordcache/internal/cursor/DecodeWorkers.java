package io.recordcache.internal.cursor;

import io.recordcache.storage.internal.Uninterruptibly;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The threads that decompress for all readers, started when first needed. A job that finds the
 * queue full or closed is dropped, which is safe because its reader runs what nobody has claimed.
 */
final class DecodeWorkers implements Executor, AutoCloseable {
  private static final int QUEUED_JOBS = 256;

  private final List<Thread> threads = new CopyOnWriteArrayList<>();
  private final ThreadPoolExecutor pool;

  DecodeWorkers(int count) {
    pool =
        new ThreadPoolExecutor(
            count,
            count,
            0,
            TimeUnit.SECONDS,
            new ArrayBlockingQueue<>(QUEUED_JOBS),
            this::newThread,
            new ThreadPoolExecutor.DiscardPolicy());
  }

  private Thread newThread(Runnable worker) {
    Thread thread = new Thread(null, worker, "recordcache-decode-" + threads.size(), 0, false);
    thread.setDaemon(true);
    threads.add(thread);
    return thread;
  }

  @Override
  public void execute(Runnable job) {
    pool.execute(job);
  }

  /** Returns once every thread has ended, which takes at most one batch. */
  @Override
  public void close() {
    pool.shutdownNow();
    threads.forEach(Uninterruptibly::join);
  }
}
