package io.recordcache.internal.decode;

import io.recordcache.RecordReader;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.memory.MemoryAccount;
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
  private final @Nullable DecodedTier tier;
  private final RecordFinder finder;

  /** One with an account of its own. */
  public Decoder(int maxBatchBytes, int decodeThreads, long decodedBytes) {
    this(maxBatchBytes, decodeThreads, decodedBytes, new MemoryAccount());
  }

  /**
   * Starts no thread until a reader needs it.
   *
   * @param maxBatchBytes the most that one batch's records may take, uncompressed
   * @param decodeThreads how many threads decompress for a reader, its own included
   * @param decodedBytes the heap for the decoded tier; 0 for none
   */
  public Decoder(int maxBatchBytes, int decodeThreads, long decodedBytes, MemoryAccount account) {
    if (decodeThreads < 1) {
      throw new IllegalArgumentException("decodeThreads must be positive: " + decodeThreads);
    }
    if (decodedBytes < 0) {
      throw new IllegalArgumentException("decodedBytes must not be negative: " + decodedBytes);
    }
    this.codecs = new Codecs(account);
    this.maxBatchBytes = checkedLimit(maxBatchBytes);
    this.workers = decodeThreads == 1 ? null : new DecodeWorkers(decodeThreads - 1);
    this.tier = decodedBytes == 0 ? null : new DecodedTier(decodedBytes);
    this.finder = new RecordFinder(codecs, maxBatchBytes, tier);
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

  /** Reads from below {@code to} down to the source's log start, newest first. Owns the source. */
  public RecordReader backward(TopicPartition partition, BatchSource source, long to) {
    requireOpen(source);
    return new BackwardReader(partition, source, to, codecs, maxBatchBytes, newAhead());
  }

  /**
   * The record with this very offset, or null for a gap, a marker or an aborted record. Headers are
   * walked from the first batch, so the batches should start near the offset. Batches that came
   * from the storage may leave pages for {@link #page}.
   */
  public @Nullable ConsumerRecord<byte[], byte[]> find(
      TopicPartition partition, Slice batches, long offset) {
    codecs.requireOpen();
    return finder.find(partition, batches, offset);
  }

  /**
   * The decoded tier's page for an offset, if it has one. It may be outdated: ask the fetch cache
   * before reading it. Pages are of the one isolation level under which {@link #find} got batches.
   */
  public @Nullable Page page(TopicPartition partition, long offset) {
    return tier == null ? null : tier.get(partition.topic(), partition.partition(), offset);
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
    if (tier != null) {
      tier.clear();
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
