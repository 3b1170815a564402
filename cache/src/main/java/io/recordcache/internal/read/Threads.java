package io.recordcache.internal.read;

import io.recordcache.internal.transport.Environment;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.internal.TimeLimited;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A cache's threads, all daemons that start when first needed. User code runs on the callback pool
 * alone, so it may block, and call the cache, without stopping the work that it waits for.
 */
public final class Threads implements Environment, AutoCloseable {
  private static final long IDLE_SECONDS = 60;
  private static final int CORES = Runtime.getRuntime().availableProcessors();

  private static final int READERS = Math.max(4, CORES);

  /** How often to look for threads that a hung disk is keeping. */
  private static final long HUNG_CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /** How long close lets running tasks finish before it interrupts them, and again after. */
  private static final long CLOSE_WAIT_SECONDS = 30;

  private final Set<Thread> started = ConcurrentHashMap.newKeySet();
  private final Map<Thread, Runnable> ifHungTasks = new ConcurrentHashMap<>();
  private final AtomicInteger numbers = new AtomicInteger();
  private final ThreadPoolExecutor readers = pool(READERS, task -> track(new Thread(task), "read"));
  private final ThreadPoolExecutor writers = pool(2, factory("write"));
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(1, factory("timer"), new ThreadPoolExecutor.DiscardPolicy());
  private final ForkJoinPool callbacks =
      new ForkJoinPool(
          Math.max(2, CORES),
          pool ->
              track(ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool), "callback"),
          null,
          true);
  private final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

  private volatile Supplier<Set<Thread>> hung = Set::of;

  public Threads() {
    timer.setRemoveOnCancelPolicy(true);
    timer.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
  }

  private ThreadPoolExecutor pool(int size, ThreadFactory factory) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            size,
            Integer.MAX_VALUE, // Never reached, since the queue takes what the core threads cannot.
            IDLE_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            factory,
            new ThreadPoolExecutor.DiscardPolicy());
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  /**
   * From now on, a thread that this storage keeps past its time limit is replaced in the pool of
   * readers, and {@link #close} does not wait for it.
   */
  public void outlastHangsOf(RecordStorage storage) {
    if (storage instanceof TimeLimited limited) {
      hung = limited::hungThreads;
      Future<?> unused =
          timer.scheduleWithFixedDelay(
              this::replaceHungThreads, HUNG_CHECK_NANOS, HUNG_CHECK_NANOS, TimeUnit.NANOSECONDS);
    }
  }

  private void replaceHungThreads() {
    Set<Thread> lost = hung.get();
    readers.setCorePoolSize(READERS + lost.size());
    lost.stream().map(ifHungTasks::remove).filter(Objects::nonNull).forEach(readers::execute);
  }

  /** Makes threads that {@link #close} waits for, and that a hung disk cannot keep. */
  public ThreadFactory factory(String role) {
    return task -> track(TimeLimited.newThread(task), role);
  }

  private <T extends Thread> T track(T thread, String role) {
    thread.setName("recordcache-" + role + "-" + numbers.incrementAndGet());
    thread.setDaemon(true);
    thread.setContextClassLoader(loader);
    started.removeIf(old -> old.getState() == Thread.State.TERMINATED);
    started.add(thread);
    return thread;
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public long currentTimeMillis() {
    return System.currentTimeMillis();
  }

  @Override
  public void read(Runnable task) {
    readers.execute(task);
  }

  @Override
  public void read(Runnable task, Runnable ifHung) {
    readers.execute(
        () -> {
          ifHungTasks.put(Thread.currentThread(), ifHung);
          try {
            task.run();
          } finally {
            ifHungTasks.remove(Thread.currentThread());
          }
        });
  }

  @Override
  public void write(Runnable task) {
    writers.execute(task);
  }

  @Override
  public void writeHere(Runnable task) {
    // An attached consumer may still land a download after the cache has closed.
    if (!writers.isShutdown()) {
      task.run();
    }
  }

  @Override
  public Future<?> schedule(long delayNanos, Runnable task) {
    return timer.schedule(task, delayNanos, TimeUnit.NANOSECONDS);
  }

  /** Runs a task that may run user code. After close it runs on the calling thread. */
  public void callback(Runnable task) {
    try {
      callbacks.execute(task);
    } catch (RejectedExecutionException closed) {
      task.run();
    }
  }

  /** Finishes the queued work and waits for every thread but the calling one to end. */
  @Override
  public void close() {
    List<ExecutorService> pools = List.of(timer, readers, writers, callbacks);
    pools.forEach(ExecutorService::shutdown);
    if (!joinAll()) {
      pools.forEach(ExecutorService::shutdownNow);
      joinAll();
    }
  }

  private boolean joinAll() {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(CLOSE_WAIT_SECONDS);
    boolean interrupted = Thread.interrupted();
    try {
      for (Thread thread = nextAlive(); thread != null; thread = nextAlive()) {
        long left = deadline - System.nanoTime();
        if (left <= 0) {
          return false;
        }
        try {
          TimeUnit.NANOSECONDS.timedJoin(thread, Math.min(left, HUNG_CHECK_NANOS));
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** A fork-join pool's workers stay while one of them is busy, so one cannot wait for the rest. */
  private @Nullable Thread nextAlive() {
    boolean inCallback =
        Thread.currentThread() instanceof ForkJoinWorkerThread worker
            && worker.getPool() == callbacks;
    return started.stream()
        .filter(thread -> thread.isAlive() && thread != Thread.currentThread())
        .filter(thread -> !(inCallback && thread instanceof ForkJoinWorkerThread))
        .filter(thread -> !hung.get().contains(thread))
        .findAny()
        .orElse(null);
  }
}
