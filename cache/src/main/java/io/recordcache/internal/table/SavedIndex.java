package io.recordcache.internal.table;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.storage.PartitionKey;
import java.io.IOException;
import java.nio.LongBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Saves an index to the storage, and loads it. Whatever goes wrong costs a rebuild.
 *
 * <p>The format is little-endian, and each CRC-32C covers all bytes before it:
 *
 * <pre>
 * int   version, 1
 * int   partitions
 * int   CRC
 * long  topic id (2), hash secret (2), when it last had all of every log (ms since the epoch)
 * int   flags: 1 read_committed, 2 unused, 4 keys span partitions, 8 every gap was looked at
 * int   entries, tombstones among them, slots
 * for each partition:
 *   long  generation, log start, next offset
 *   int   epoch of the leader that last confirmed the claims
 *   int, long  epoch and end of its claim, then of its verdict claim; epoch -1 for none
 * int   CRC
 * long  the entries' words
 * int   the slots
 * int   CRC
 * </pre>
 *
 * The generations tie it to the stored batches: once a partition has been invalidated, by any
 * release and whatever became of this file, the index is not resumed.
 */
final class SavedIndex {
  private static final Logger LOG = LoggerFactory.getLogger(SavedIndex.class);
  private static final int VERSION = 1;
  private static final int READ_COMMITTED = 1;

  private static final int KEYS_SPAN_PARTITIONS = 4;

  /** An index without this may hold deleted keys. It is built anew, unless the cache is offline. */
  private static final int GAPS_CHECKED = 8;

  private static final int FIXED_BYTES = 5 * Long.BYTES + 9 * Integer.BYTES;
  private static final int PARTITION_BYTES = 5 * Long.BYTES + 3 * Integer.BYTES;

  private final TableContext context;

  /** Those of the index as it was last saved or loaded. */
  private long[] savedGenerations = {};

  SavedIndex(TableContext context) {
    this.context = context;
  }

  /** Saves an index, unless the storage has it already or it turns out to have been invalidated. */
  void save(TopicIndex index, BooleanSupplier invalidated) {
    PartitionKey first = index.firstKey();
    if (!context.settings().cachedTopics().test(first.topic())) {
      return;
    }
    long[] generations = generations(index);
    // When compaction makes the cache forget a partition, the index stays true but loses its file.
    if (!index.changed && Arrays.equals(generations, savedGenerations)) {
      return;
    }
    KeyIndex.Shape shape = index.keys().shape();
    long bytes =
        FIXED_BYTES
            + (long) PARTITION_BYTES * generations.length
            + (long) Entries.ENTRY_BYTES * shape.size()
            + (long) Integer.BYTES * shape.slots();
    try {
      // Asked after the generations were read, so a later invalidation outdates those.
      if (!invalidated.getAsBoolean()
          && context.storage().storeIndex(first, bytes, to -> write(index, generations, to))) {
        index.changed = false;
        savedGenerations = generations;
      }
    } catch (RuntimeException e) {
      report("save", first, e);
    }
  }

  private long[] generations(TopicIndex index) {
    return index.positions().stream().mapToLong(this::generation).toArray();
  }

  private long generation(Position position) {
    return context.cache().catalog().partition(position.key).view().generation();
  }

  private void write(TopicIndex index, long[] generations, WritableByteChannel channel)
      throws IOException {
    CheckedOutput out = new CheckedOutput(channel);
    UUID topicId = index.firstKey().topicId();
    KeyIndex keys = index.keys();
    KeyIndex.Shape shape = keys.shape();
    out.putInt(VERSION).putInt(generations.length).putChecksum();
    out.putLong(topicId.getMostSignificantBits()).putLong(topicId.getLeastSignificantBits());
    out.putLong(keys.keyHash().secret0()).putLong(keys.keyHash().secret1());
    out.putLong(
        index.positions().stream().mapToLong(position -> position.confirmedAtMs).min().orElse(0));
    out.putInt(
        isolationFlag() | GAPS_CHECKED | (index.keysSpanPartitions() ? KEYS_SPAN_PARTITIONS : 0));
    out.putInt(shape.size()).putInt(shape.tombstones()).putInt(shape.slots());
    for (Position position : index.positions()) {
      out.putLong(generations[position.number()]);
      out.putLong(position.logStart).putLong(position.next).putInt(position.confirmedEpoch);
      writeClaim(position.claim, out);
      writeClaim(position.verdictClaim, out);
    }
    out.putChecksum();
    for (LongBuffer words : keys.entryWords()) {
      out.putAll(words);
    }
    out.putAll(keys.slotWords());
    out.putChecksum();
  }

  private int isolationFlag() {
    return context.logs().readCommitted() ? READ_COMMITTED : 0;
  }

  private static void writeClaim(@Nullable EpochEnd claim, CheckedOutput out) throws IOException {
    out.putInt(claim == null ? -1 : claim.epoch()).putLong(claim == null ? 0 : claim.endOffset());
  }

  /** The saved index of the topic that has this first partition, if there is one to resume. */
  @Nullable TopicIndex load(PartitionKey first) {
    if (!context.settings().cachedTopics().test(first.topic())) {
      return null;
    }
    try (ReadableByteChannel channel = context.storage().loadIndex(first)) {
      return channel == null ? null : read(first, new CheckedInput(channel));
    } catch (IndexBudget.ExceededException e) {
      return null; // The log may hold fewer keys by now.
    } catch (IOException | RuntimeException e) {
      report("load", first, e);
      return null;
    }
  }

  private @Nullable TopicIndex read(PartitionKey first, CheckedInput in) throws IOException {
    int version = in.getInt();
    int partitions = in.getInt();
    in.check();
    if (version != VERSION) {
      return null;
    }
    boolean fits = new UUID(in.getLong(), in.getLong()).equals(first.topicId());
    KeyIndex keys = new KeyIndex(new SipHash(in.getLong(), in.getLong()), context.budget());
    TopicIndex index = new TopicIndex(keys);
    long confirmedAtMs = in.getLong();
    int flags = in.getInt();
    fits &=
        (flags & READ_COMMITTED) == isolationFlag()
            && ((flags & GAPS_CHECKED) != 0 || context.offline());
    KeyIndex.Shape shape = new KeyIndex.Shape(in.getInt(), in.getInt(), in.getInt());
    for (int i = 0; i < partitions; i++) {
      Position position =
          index.add(new PartitionKey(first.clusterId(), first.topic(), first.topicId(), i));
      long generation = in.getLong();
      position.confirmedAtMs = confirmedAtMs;
      position.logStart = in.getLong();
      position.next = in.getLong();
      position.confirmedEpoch = in.getInt();
      position.claim = readClaim(in);
      position.verdictClaim = readClaim(in);
      // A storage may forget a partition of which it has nothing.
      fits &= position.next == position.logStart || generation == generation(position);
    }
    in.check();
    if (!fits) {
      return null;
    }
    savedGenerations = generations(index);
    keys.keysSpanPartitions = (flags & KEYS_SPAN_PARTITIONS) != 0;
    try {
      keys.allocate(shape);
      for (LongBuffer words : keys.entryWords()) {
        in.getAll(words);
      }
      in.getAll(keys.slotWords());
      in.check();
      if (keys.keysSpanPartitions) {
        keys.visitLive(
            List.of(entry -> keys.keysInSeveralPartitions += entry.inSeveralPartitions ? 1 : 0));
      }
      index.complete = true;
      return index;
    } finally {
      if (!index.complete) {
        keys.release();
      }
    }
  }

  private static @Nullable EpochEnd readClaim(CheckedInput in) throws IOException {
    EpochEnd claim = new EpochEnd(in.getInt(), in.getLong());
    return claim.epoch() < 0 ? null : claim;
  }

  private void report(String action, PartitionKey first, Exception failure) {
    context.cache().counters().error();
    LOG.warn("Could not {} the index of {}, which costs a rebuild", action, first.topic(), failure);
  }
}
