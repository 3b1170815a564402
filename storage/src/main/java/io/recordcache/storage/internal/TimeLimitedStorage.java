package io.recordcache.storage.internal;

import io.recordcache.storage.IndexContent;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts a time limit on the calls into a storage that may block.
 *
 * <p>Nothing brings a thread back from a disk that does not answer. So calls run on worker threads,
 * and a caller stops waiting when its call has passed the limit. The exceptions are the calls of a
 * hit, which would be several times slower for it: they run on the caller's thread, and are only
 * watched.
 *
 * <p>While any call is past the limit, new ones throw at once. That bounds the threads that are
 * lost, and it means that an abandoned write takes effect before any later call, or never.
 */
public final class TimeLimitedStorage implements TimeLimited {
  /** An erasure syncs whole segments, and so waits for all that was written to them lately. */
  private static final int LIMITS_TO_ERASE = 6;

  /** See {@link TimeLimited#newThread}. */
  static final class LimitedThread extends Thread {
    LimitedThread(Runnable task) {
      super(task);
    }
  }

  private final RecordStorage storage;
  private final Duration limit;
  private final CallWatch watch;
  private final Repeater checks;
  private final Set<Thread> workerThreads = ConcurrentHashMap.newKeySet();

  /** There is at most one for each waiting caller, beside those that hang. */
  private final ExecutorService workers = Executors.newCachedThreadPool(this::newWorker);

  private volatile StorageStats lastStats = new StorageStats(0, 0, 0, 0);
  private volatile boolean closed;

  public TimeLimitedStorage(RecordStorage storage, Duration limit) {
    this.storage = storage;
    this.limit = limit;
    watch = new CallWatch(String.valueOf(storage), limit);
    Duration interval = limit.dividedBy(CallWatch.CHECKS_PER_LIMIT);
    checks = new Repeater("recordcache-storage-watch", interval, watch::check);
    checks.start();
  }

  private Thread newWorker(Runnable task) {
    Thread worker = new Thread(task, "recordcache-storage");
    worker.setDaemon(true);
    workerThreads.removeIf(old -> old.getState() == Thread.State.TERMINATED);
    workerThreads.add(worker);
    return worker;
  }

  @Override
  public @Nullable Run load(PartitionKey key, long generation, long offset, int maxBytes) {
    return this.<@Nullable Run>read("load", () -> storage.load(key, generation, offset, maxBytes));
  }

  @Override
  public @Nullable Run load(
      PartitionKey key, long generation, long offset, int maxBytes, IntFunction<byte[]> arrays) {
    // A load that is abandoned must not write to the caller's array later.
    return Thread.currentThread() instanceof LimitedThread
        ? load(key, generation, offset, maxBytes)
        : this.<@Nullable Run>read(
            "load", () -> storage.load(key, generation, offset, maxBytes, arrays));
  }

  @Override
  public int minLoadBytes(PartitionKey key, long offset) {
    return read("minLoadBytes", () -> storage.minLoadBytes(key, offset));
  }

  @Override
  public List<StoredRange> list(PartitionKey key, long from, long to) {
    return read("list", () -> storage.list(key, from, to));
  }

  /** While the storage hangs, these are the last that it gave. */
  @Override
  public StorageStats stats() {
    if (closed || !isHung()) {
      lastStats = read("stats", storage::stats);
    }
    return lastStats;
  }

  @Override
  public boolean store(PartitionKey key, long generation, Run run) {
    return onWorker("store", 1, () -> storage.store(key, generation, run));
  }

  @Override
  public List<PartitionKey> partitions() {
    return onWorker("partitions", 1, storage::partitions);
  }

  @Override
  public void deleteBefore(PartitionKey key, long offset) {
    runOnWorker("deleteBefore", () -> storage.deleteBefore(key, offset));
  }

  @Override
  public void delete(PartitionKey key) {
    runOnWorker("delete", () -> storage.delete(key));
  }

  @Override
  public boolean eraseSome() {
    return onWorker("eraseSome", LIMITS_TO_ERASE, storage::eraseSome);
  }

  @Override
  public @Nullable PartitionState readState(PartitionKey key) {
    return this.<@Nullable PartitionState>onWorker("readState", 1, () -> storage.readState(key));
  }

  @Override
  public void writeState(PartitionKey key, PartitionState state) {
    runOnWorker("writeState", () -> storage.writeState(key, state));
  }

  @Override
  public boolean storeIndex(PartitionKey topic, long sizeInBytes, IndexContent content) {
    IndexContent watched = channel -> content.writeTo(new IndexOutput(channel));
    return onWorker("storeIndex", 1, () -> storage.storeIndex(topic, sizeInBytes, watched));
  }

  @Override
  public @Nullable ReadableByteChannel loadIndex(PartitionKey topic) {
    ReadableByteChannel channel =
        this.<@Nullable ReadableByteChannel>onWorker(
            "loadIndex", 1, () -> storage.loadIndex(topic));
    return channel == null ? null : new IndexInput(channel);
  }

  @Override
  public boolean isShared() {
    return storage.isShared();
  }

  @Override
  public boolean isHung() {
    return !hungThreads().isEmpty();
  }

  @Override
  public Set<Thread> hungThreads() {
    return watch.hungThreads();
  }

  /** If the storage hangs this returns, and a worker closes it should it ever answer again. */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    try {
      CompletableFuture<?> closing = submit("close", 1, Executors.callable(storage::close));
      if (!isHung()) {
        await(closing);
      }
    } catch (UncheckedIOException e) {
      if (!isHung()) {
        throw e;
      }
    } finally {
      closed = true;
      workers.shutdown();
      workerThreads.forEach(worker -> Uninterruptibly.joinUnless(worker, this::isHung));
      checks.stop();
    }
  }

  private <T extends @Nullable Object> T read(String method, Supplier<T> action) {
    if (Thread.currentThread() instanceof LimitedThread) {
      return onWorker(method, 1, action::get);
    }
    requireAnswering();
    CallWatch.Call call = new CallWatch.Call(method, 1, null);
    watch.begin(call);
    try {
      return action.get();
    } finally {
      watch.end(call);
    }
  }

  private void runOnWorker(String method, Runnable action) {
    onWorker(method, 1, Executors.callable(action));
  }

  private <T extends @Nullable Object> T onWorker(String method, int limits, Callable<T> action) {
    requireAnswering();
    return await(submit(method, limits, action));
  }

  private <T extends @Nullable Object> CompletableFuture<T> submit(
      String method, int limits, Callable<T> action) {
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      workers.execute(
          () -> {
            CallWatch.Call call = new CallWatch.Call(method, limits, result);
            watch.begin(call);
            try {
              result.complete(action.call());
            } catch (Throwable e) {
              result.completeExceptionally(new CompletionException(e));
            } finally {
              watch.end(call);
            }
          });
    } catch (RejectedExecutionException e) {
      throw closedError();
    }
    return result;
  }

  /** An interrupt does not end the wait, and the caller keeps its flag. */
  private <T extends @Nullable Object> T await(CompletableFuture<T> result) {
    try {
      return result.join();
    } catch (CancellationException e) {
      throw hungError();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      } else if (e.getCause() instanceof IOException failure) {
        throw new UncheckedIOException(failure);
      }
      throw e.getCause() instanceof RuntimeException failure ? failure : e;
    }
  }

  private void requireAnswering() {
    if (isHung()) {
      throw closed ? closedError() : hungError();
    }
  }

  private UncheckedIOException hungError() {
    String message = storage + " hangs: a call has not returned for " + limit.toSeconds() + " s";
    return new UncheckedIOException(message, new IOException(message));
  }

  private IllegalStateException closedError() {
    return new IllegalStateException(storage + " is closed");
  }

  @Override
  public String toString() {
    return String.valueOf(storage);
  }

  /** Gives each write of an index the whole limit, and stops a content that has been abandoned. */
  private final class IndexOutput implements WritableByteChannel {
    private final WritableByteChannel channel;

    IndexOutput(WritableByteChannel channel) {
      this.channel = channel;
      requireAnswering();
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
      int count = channel.write(source);
      watch.noteProgress();
      requireAnswering();
      return count;
    }

    @Override
    public boolean isOpen() {
      return channel.isOpen();
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }
  }

  /** After a failure, a read may still fill the buffer that it was given. */
  private final class IndexInput implements ReadableByteChannel {
    private final ReadableByteChannel channel;

    IndexInput(ReadableByteChannel channel) {
      this.channel = channel;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
      try {
        return onWorker("loadIndex", 1, () -> channel.read(target));
      } catch (UncheckedIOException e) {
        throw e.getCause();
      }
    }

    @Override
    public boolean isOpen() {
      return channel.isOpen();
    }

    /** Closing a file waits for its reads, so one that hangs is left open. */
    @Override
    public void close() throws IOException {
      if (!isHung()) {
        channel.close();
      }
    }
  }
}
