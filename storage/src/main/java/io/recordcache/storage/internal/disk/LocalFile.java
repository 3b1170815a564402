package io.recordcache.storage.internal.disk;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.FileSystem;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.util.List;
import java.util.Set;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A file of the file system.
 *
 * <p>An interrupt closes a {@code FileChannel} for every thread, and a {@code RandomAccessFile} has
 * no positioned read. An asynchronous channel has neither flaw, and with an executor that runs its
 * tasks in the caller it is a plain {@code pread} or {@code pwrite}.
 */
final class LocalFile implements OpenFile {
  private static final ExecutorService IN_CALLER = new InCaller();

  private final Path path;
  private final AsynchronousFileChannel channel;

  LocalFile(Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes)
      throws IOException {
    this.path = path;
    this.channel =
        AsynchronousFileChannel.open(path, options, executor(path.getFileSystem()), attributes);
  }

  /**
   * Null on Windows, which selects the JDK's one shared pool. There a channel that is given an
   * executor gets a completion port and a thread of its own, whatever the executor does.
   */
  static @Nullable ExecutorService executor(FileSystem fileSystem) {
    return LocalDirectory.isPosix(fileSystem) ? IN_CALLER : null;
  }

  @Override
  public void read(ByteBuffer target, long position) throws IOException {
    while (target.hasRemaining()) {
      int count = result(channel.read(target, position));
      if (count < 0) {
        throw new EOFException(path + " ends before byte " + position);
      }
      position += count;
    }
  }

  @Override
  public void write(ByteBuffer source, long position) throws IOException {
    while (source.hasRemaining()) {
      position += result(channel.write(source, position));
    }
  }

  @Override
  public long size() throws IOException {
    return channel.size();
  }

  @Override
  public void truncate(long size) throws IOException {
    channel.truncate(size);
  }

  @Override
  public void sync() throws IOException {
    channel.force(true);
  }

  /** Locks the file until it is closed. False if another process holds it. */
  boolean tryLock(boolean shared) throws IOException {
    return channel.tryLock(0, Long.MAX_VALUE, shared) != null;
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  /** The operation has finished already, unless it runs on another thread, as on Windows. */
  private int result(Future<Integer> operation) throws IOException {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return operation.get();
        } catch (InterruptedException e) {
          interrupted = true;
        } catch (ExecutionException e) {
          throw new IOException(path + ": " + e.getCause(), e);
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Has no threads, so there is nothing to shut down. */
  private static final class InCaller extends AbstractExecutorService {
    @Override
    public void execute(Runnable task) {
      task.run();
    }

    @Override
    public void shutdown() {}

    @Override
    public List<Runnable> shutdownNow() {
      return List.of();
    }

    @Override
    public boolean isShutdown() {
      return false;
    }

    @Override
    public boolean isTerminated() {
      return false;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
      return false;
    }
  }
}
