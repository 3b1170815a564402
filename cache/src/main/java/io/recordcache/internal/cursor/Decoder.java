package io.recordcache.internal.cursor;

import io.recordcache.RecordReader;
import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Makes one cache's readers and finds its single records. Thread-safe.
 *
 * <p>A batch with a wrong checksum or length is a {@code CorruptRecordException}, one that cannot
 * be decoded an {@code InvalidRecordException}, and one past the limit a {@code
 * RecordTooLargeException}. A reader never passes what it failed on.
 */
public final class Decoder implements AutoCloseable {
  private final int maxBatchBytes;
  private final Codecs codecs;
  private final @Nullable DecodeWorkers workers;

  /**
   * Starts no thread until a reader needs it.
   *
   * @param maxBatchBytes the most that one batch's records may take, uncompressed
   * @param decodeThreads how many threads decompress for a reader, its own included
   */
  public Decoder(int maxBatchBytes, int decodeThreads, MemoryAccount account) {
    if (decodeThreads < 1) {
      throw new IllegalArgumentException("decodeThreads must be positive: " + decodeThreads);
    }
    this.codecs = new Codecs(account);
    this.maxBatchBytes = checkedLimit(maxBatchBytes);
    this.workers = decodeThreads == 1 ? null : new DecodeWorkers(decodeThreads - 1);
  }

  static int checkedLimit(int maxBatchBytes) {
    if (maxBatchBytes < 1) {
      throw new IllegalArgumentException("maxBatchBytes must be positive: " + maxBatchBytes);
    }
    return maxBatchBytes;
  }

  /** Reads {@code [from, to)}, never asking the source at or past {@code to}. Owns the source. */
  public RecordReader forward(TopicPartition partition, BatchSource source, long from, long to) {
    requireOpen(source);
    return new ForwardReader(partition, source, from, to, codecs, maxBatchBytes, newAhead());
  }

  /** The same, for batches that are on the heap already. */
  public RecordReader forward(TopicPartition partition, List<Slice> batches, long from, long to) {
    return forward(partition, new FixedSource(batches), from, to);
  }

  /** Reads from below {@code to} down to the source's log start, newest first. Owns the source. */
  public RecordReader backward(TopicPartition partition, BatchSource source, long to) {
    requireOpen(source);
    return new BackwardReader(partition, source, to, codecs, maxBatchBytes, newAhead());
  }

  /**
   * The record with this very offset, or null for a gap, a marker or an aborted record. Headers are
   * walked from the first batch, so the batches should start near the offset.
   */
  public @Nullable ConsumerRecord<byte[], byte[]> find(
      TopicPartition partition, Slice batches, long offset) {
    RecordCursor cursor = new RecordCursor(partition);
    try (BatchOpener opener = opener(cursor, BatchOpener.WithoutRoom.TAKE_TURNS)) {
      int at = RawBatch.holding(partition, batches, offset);
      if (at < 0) {
        return null;
      }
      OffsetSearch search = new OffsetSearch(cursor, offset);
      opener.open(batches.array(), at, search);
      return search.finish();
    }
  }

  /** An opener that takes a batch for too large if the memory account has no room for it. */
  public BatchOpener backgroundOpener(RecordCursor cursor) {
    return opener(cursor, BatchOpener.WithoutRoom.REFUSE);
  }

  private BatchOpener opener(RecordCursor cursor, BatchOpener.WithoutRoom withoutRoom) {
    codecs.requireOpen();
    return new BatchOpener(codecs, maxBatchBytes, cursor, withoutRoom);
  }

  /**
   * Ends the threads and frees the codecs. Open readers throw {@link IllegalStateException} at
   * their next batch.
   */
  @Override
  public void close() {
    codecs.close();
    if (workers != null) {
      workers.close();
    }
  }

  private void requireOpen(BatchSource owned) {
    try {
      codecs.requireOpen();
    } catch (IllegalStateException e) {
      owned.close();
      throw e;
    }
  }

  private @Nullable DecodeAhead newAhead() {
    return workers == null ? null : new DecodeAhead(codecs, workers, maxBatchBytes);
  }
}
