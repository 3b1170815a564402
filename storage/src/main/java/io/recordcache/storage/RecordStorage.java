package io.recordcache.storage;

import io.recordcache.storage.internal.TimeLimited;
import io.recordcache.storage.internal.disk.DiskStorage;
import io.recordcache.storage.internal.disk.ReadOnlyStorage;
import io.recordcache.storage.internal.memory.MemoryStorage;
import io.recordcache.storage.internal.tiered.TieredStorage;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Keeps runs of raw batches and finds them by partition and offset.
 *
 * <p>A storage may block, decline or forget anything, but it never returns other bytes than it was
 * given. The cache counts its exceptions and treats them as misses, except those of an
 * invalidation. Implementations are thread-safe, and after {@link #close} their other methods throw
 * {@link IllegalStateException}.
 *
 * <p>To write your own, run the contract suite from this module's test-jar against it.
 */
public interface RecordStorage extends AutoCloseable {

  /**
   * Opens a storage in a directory, creating it if need be. Its data outlasts restarts and crashes,
   * and its files never total more than {@code maxBytes}; if they do now, it evicts. Damaged data,
   * a full disk and a read-only directory cost misses and count as {@link StorageStats#errors}.
   * Files in the directory that are not the storage's own are neither counted nor touched.
   *
   * @param maxBytes at least 32 KiB
   * @throws StorageLockedException if the directory is open, in this process or another
   * @throws java.io.UncheckedIOException if the directory cannot be created, or holds a newer
   *     version of the format
   */
  static RecordStorage onDisk(Path directory, long maxBytes) {
    return TimeLimited.of(DiskStorage.open(directory, maxBytes));
  }

  /**
   * Serves what a directory of {@link #onDisk} holds, whether or not its owner has it open. It
   * takes no lock and changes nothing, so any number of processes may do this at once.
   *
   * <p>One thread looks at the directory every second. What the owner stores appears, a file that
   * vanishes is a miss, and what the owner invalidates is not served for more than 3 seconds
   * longer. {@link #store} declines, {@link #writeState} and {@link #deleteBefore} do nothing, and
   * {@link #delete} only hides the partition's present generation until this is closed.
   *
   * <p>As the large tier of {@link #tiered} it is a seed: the fast tier keeps what it lacks.
   *
   * @throws java.io.UncheckedIOException if the directory is missing or cannot be read, or holds a
   *     newer version of the format
   */
  static RecordStorage readOnly(Path directory) {
    return TimeLimited.of(ReadOnlyStorage.open(directory));
  }

  /**
   * A storage on the Java heap. A hit waits for no lock and copies nothing, and it starts no
   * thread.
   *
   * @param maxBytes the heap that it may hold, its own overhead included
   * @throws IllegalArgumentException if the limit is not positive
   */
  static RecordStorage inMemory(long maxBytes) {
    return new MemoryStorage(maxBytes, System::nanoTime);
  }

  /**
   * A fast storage in front of a large one, usually memory in front of disk. It owns both and
   * closes them.
   *
   * <p>A hit in {@code large} is copied to {@code fast}. A store goes to {@code fast} at once and
   * to {@code large} through a queue, which one thread writes out and {@link #close} drains. The
   * queue holds up to 128 MiB of heap, or a fifth of the heap if that is less, outside both limits.
   * While it is full, runs go to {@code fast} alone and count as {@link StorageStats#errors}. A
   * store never waits for a write to {@code large}; an invalidation does.
   *
   * @throws IllegalArgumentException if both are the same storage
   */
  static RecordStorage tiered(RecordStorage fast, RecordStorage large) {
    return new TieredStorage(fast, large, TieredStorage.MAX_QUEUED_BYTES);
  }

  /**
   * Offers a run. Where it overlaps older runs it replaces them; their batches outside it stay (see
   * {@link Run#within}). The storage may keep the run's arrays.
   *
   * @param generation the partition's generation, as read before the batches were fetched
   * @return false if declined, as it must be unless the partition's state has this generation
   */
  boolean store(PartitionKey partition, long generation, Run run);

  /**
   * Loads the batch that covers an offset and those after it, up to about {@code maxBytes}.
   *
   * <p>The result is a stored run or a part of one, with that run's metadata, and it covers the
   * offset. It may begin with earlier batches, pass the limit, or end short of it. It stays
   * readable whatever happens to the storage afterwards.
   *
   * @return null if the offset is not covered, or the partition's state has another generation
   */
  @Nullable Run load(PartitionKey partition, long generation, long offset, int maxBytes);

  /**
   * As {@link #load(PartitionKey, long, long, int)}, for a caller that is done with each result
   * before it loads the next. A storage that would fill a new array for this one result may fill
   * the caller's instead, and must not keep it. The result then lasts until the caller's next load.
   *
   * @param arrays gives an array of at least the length asked for, with any contents. Call it on
   *     this thread; each call may give the same array.
   */
  default @Nullable Run load(
      PartitionKey partition,
      long generation,
      long offset,
      int maxBytes,
      IntFunction<byte[]> arrays) {
    return load(partition, generation, offset, maxBytes);
  }

  /**
   * About how many bytes the smallest {@link #load} at an offset would read into a new array, told
   * without reading them. The cache then reserves memory for a large batch first, and does not load
   * one that would not fit its response. By default 0, which stands for none or not known.
   */
  default int minLoadBytes(PartitionKey partition, long offset) {
    return 0;
  }

  /**
   * The covered ranges that overlap {@code [from, to)}, in order and disjoint. Neighbours may
   * touch, and the first and the last may reach outside.
   */
  List<StoredRange> list(PartitionKey partition, long from, long to);

  /**
   * The partitions that have a state, in no order. An invalidation relies on this list, so a
   * storage that cannot tell must throw.
   */
  List<PartitionKey> partitions();

  /**
   * Frees batches that lie wholly below an offset, because the log has dropped them. This only
   * saves space: a storage may keep some, and they may return after a reopen. Others stay.
   */
  void deleteBefore(PartitionKey partition, long offset);

  /**
   * Forgets a partition's state and runs. This is an invalidation: once it returns, they never come
   * back, not after a crash either. If that cannot be made sure, it throws.
   */
  void delete(PartitionKey partition);

  /**
   * Removes from the storage's files some of the bytes that invalidations have left there, and
   * returns within seconds. Once it has returned false, no file holds a run or an index of a
   * partition that was invalidated before that call. If that cannot be made sure, it throws.
   *
   * <p>By default there is nothing to remove. A storage that wraps another should pass this on.
   *
   * @return whether to call it again
   */
  default boolean eraseSome() {
    return false;
  }

  /** The partition's state, or null if it has none. A partition without one has no runs. */
  @Nullable PartitionState readState(PartitionKey partition);

  /**
   * Sets a partition's state. A storage may forget it again, together with all the partition's
   * runs.
   *
   * <p>Replacing a state with one of another generation is an invalidation, as in {@link #delete}.
   * A write that keeps the generation is frequent and should be cheap: a crash may lose it, but
   * {@link #close} does not.
   */
  void writeState(PartitionKey partition, PartitionState state);

  /**
   * Offers the index of a table, in place of any earlier one of the same topic. A storage that
   * keeps it counts it against its limit, may forget it, and should when any of the topic's
   * partitions is {@linkplain #delete deleted}. By default it is declined.
   *
   * @param topic any of the topic's partitions
   * @param sizeInBytes exactly what the content will write, on this thread and at most once
   * @return false if declined
   */
  default boolean storeIndex(PartitionKey topic, long sizeInBytes, IndexContent content) {
    return false;
  }

  /**
   * Opens the index last stored for a topic. The caller closes the channel. An index carries its
   * own checksums, so unlike a run it may come back damaged or cut short.
   *
   * @param topic any of the topic's partitions
   * @return null if there is none
   */
  default @Nullable ReadableByteChannel loadIndex(PartitionKey topic) {
    return null;
  }

  /**
   * Whether a call may wait for a disk, a network or a lock that is held for long. If not, the
   * cache saves a hand-off by calling the storage on threads that must not wait, such as a
   * consumer's own. A storage that wraps another should pass this on. The answer must not change.
   */
  default boolean mayBlock() {
    return true;
  }

  /**
   * Whether another process writes and invalidates what this holds, as under {@link #readOnly}.
   * Callers that remember a partition's state then read it again from time to time. A storage that
   * wraps another should pass this on. The answer must not change.
   */
  default boolean isShared() {
    return false;
  }

  /**
   * Whether a call has waited for the disk for over 10 seconds and has not returned, for a health
   * check. Meanwhile the calls that need that disk throw {@link java.io.UncheckedIOException} at
   * once, and {@link #close} does not wait for it. Never blocks.
   *
   * <p>A storage of your own need not implement this: the cache puts the same limit on its calls.
   */
  default boolean isHung() {
    return false;
  }

  /** The current size and counters. */
  StorageStats stats();

  /** Finishes pending writes and releases everything. Closing twice is harmless. */
  @Override
  void close();
}
