package io.recordcache;

import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.Watermarks;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** What {@link RecordCache#fetch} found. Immutable, and unaffected by later evictions. */
public final class FetchResult {
  private final Map<TopicPartition, Partition> partitions;

  FetchResult(Map<TopicPartition, Partition> partitions) {
    this.partitions = Collections.unmodifiableMap(partitions);
  }

  /** An entry for every partition of the query, in its order. */
  public Map<TopicPartition, Partition> partitions() {
    return partitions;
  }

  /**
   * One partition's entry.
   *
   * @throws IllegalArgumentException if the query did not name it
   */
  public Partition partition(TopicPartition partition) {
    Partition found = partitions.get(partition);
    if (found == null) {
      throw new IllegalArgumentException(partition + " was not in the query");
    }
    return found;
  }

  /** One partition's error, or its watermarks and batches. With an error, the rest throw it. */
  public static final class Partition {
    record Content(
        Watermarks watermarks,
        long nextOffset,
        ByteBuffer batches,
        List<AbortedTransaction> abortedTransactions,
        Supplier<RecordReader> readers) {}

    private final @Nullable KafkaException error;
    private final Supplier<Content> content;

    Partition(Content content) {
      this.error = null;
      this.content = () -> content;
    }

    Partition(KafkaException error) {
      this.error = error;
      this.content =
          () -> {
            throw Failures.here(error);
          };
    }

    /** Why the partition could not be read, if it could not. */
    public Optional<KafkaException> error() {
      return Optional.ofNullable(error);
    }

    /** The log's start, as last seen. */
    public long logStartOffset() {
      return content.get().watermarks().logStart();
    }

    /** The offset below which every transaction is decided, as last seen. */
    public long lastStableOffset() {
      return content.get().watermarks().lastStable();
    }

    /** The offset below which the log is replicated, as last seen. */
    public long highWatermark() {
      return content.get().watermarks().high();
    }

    /** Where to fetch next: after the last batch, or the offset asked for if there is none. */
    public long nextOffset() {
      return content.get().nextOffset();
    }

    /**
     * A new read-only view of the whole batches, byte for byte as the broker sent them. It includes
     * markers and aborted batches, and the first batch may begin before the offset asked for.
     */
    public ByteBuffer batches() {
      return content.get().batches().asReadOnlyBuffer();
    }

    /**
     * The list under which a consumer skips exactly the aborted ones of {@link #batches}, by
     * ascending first offset. It is made for these batches and may differ from a broker's. Empty
     * under read_uncommitted.
     */
    public List<AbortedTransaction> abortedTransactions() {
      return content.get().abortedTransactions();
    }

    /** A new reader of the records that a consumer would deliver from these batches. */
    public RecordReader reader() {
      return content.get().readers().get();
    }
  }
}
