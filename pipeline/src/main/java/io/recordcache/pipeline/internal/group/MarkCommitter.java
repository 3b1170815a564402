package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.FencedException;
import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.MarkStore;
import io.recordcache.pipeline.MarkStoreException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidCommitOffsetSizeException;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Commits marks: to the store first, then to Kafka. For the consumer's thread only. */
public final class MarkCommitter {
  private static final Logger LOG = LoggerFactory.getLogger(MarkCommitter.class);

  /** With a store, Kafka's copy is not worth a long wait. */
  private static final Duration COPY_TIMEOUT = Duration.ofSeconds(5);

  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Assignment assignment;
  private final @Nullable MarkStore store;
  private boolean extendsCommitted = true;

  MarkCommitter(
      KafkaConsumer<byte[], byte[]> consumer, Assignment assignment, @Nullable MarkStore store) {
    this.consumer = consumer;
    this.assignment = assignment;
    this.store = store;
  }

  /** Keeps a mark for the next commit, and returns whether its partition is still owned. */
  public boolean mark(TenureMark offered) {
    AssignedPartition assigned = assignment.get(offered.mark().partition());
    Mark own = assigned == null ? null : assigned.own(offered);
    if (assigned == null || own == null) {
      return false;
    }
    if (assigned.pending == null || assigned.pending.offset() <= own.offset()) {
      assigned.pending = own;
    }
    return true;
  }

  /**
   * Stops {@link #commitPending} from extending committed marks. It is for a caller that also
   * commits offsets in transactions, which an extension of an older mark would undo.
   */
  public void leaveGapsToCaller() {
    extendsCommitted = false;
  }

  /** Commits the kept marks, and extends committed ones over gaps that were found after them. */
  public void commitPending(Collection<TopicPartition> partitions) {
    List<TenureMark> pending = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      AssignedPartition assigned = assignment.get(partition);
      if (assigned == null) {
        continue;
      }
      Mark mark = assigned.pending;
      if (mark == null && extendsCommitted && assigned.gaps != null) {
        mark = assigned.gaps.committedPastGap();
      }
      if (mark != null) {
        pending.add(new TenureMark(mark, assigned.tenure));
      }
    }
    commit(pending);
  }

  /** Whether a commit that failed in this way would fail again, however long one waited. */
  public static boolean isPermanent(RuntimeException failure) {
    return (failure instanceof MarkStoreException ofStore && !ofStore.isRetriable())
        || failure instanceof OffsetMetadataTooLarge
        || failure instanceof InvalidCommitOffsetSizeException;
  }

  /** A failure here costs repeats and loses nothing, so it must not keep the group waiting. */
  void commitBeforeLeaving(Collection<TopicPartition> partitions) {
    while (true) {
      try {
        commitPending(partitions);
        return;
      } catch (FencedException e) {
        LOG.info("Not saving the mark of {}, which another has claimed", e.partition());
        AssignedPartition fenced = assignment.get(e.partition());
        if (fenced == null || !partitions.contains(e.partition())) {
          return;
        }
        partitions = partitions.stream().filter(other -> !other.equals(fenced.partition)).toList();
      } catch (RuntimeException e) {
        LOG.warn(
            "Could not commit the marks of {}; some records will be read again", partitions, e);
        return;
      }
    }
  }

  /** Returns whether all the marks were of partitions that are still owned. */
  public boolean commit(Collection<TenureMark> marks) {
    boolean allOwned = true;
    Map<TopicPartition, Mark> owned = new HashMap<>();
    Map<TopicPartition, Boolean> byHand = new HashMap<>();
    for (TenureMark offered : marks) {
      AssignedPartition assigned = assignment.get(offered.mark().partition());
      Mark own = assigned == null ? null : assigned.own(offered);
      if (own == null) {
        allOwned = false;
      } else if (own.offset() >= owned.getOrDefault(own.partition(), own).offset()) {
        owned.put(own.partition(), own);
        byHand.put(own.partition(), offered.tenure() == null);
      }
    }
    if (owned.isEmpty()) {
      return allOwned;
    }
    for (Mark mark : owned.values()) {
      // A mark that was made by hand replaces the stored one even if it is lower.
      assigned(mark).moved |= byHand.getOrDefault(mark.partition(), false);
    }
    owned.replaceAll((partition, mark) -> assigned(mark).pastGap(mark));
    if (store == null) {
      consumer.commitSync(offsetsOf(owned.values(), Marks::next));
      published(owned.values());
      return allOwned;
    }
    save(store, owned);
    try {
      copyToGroup(owned.values());
    } catch (CommitFailedException | RebalanceInProgressException | RetriableException e) {
      LOG.info(
          "Stored {}, but the group's offsets lag until the next commit: {}",
          owned.values(),
          e.toString());
      owned.values().forEach(mark -> mark(new TenureMark(mark, assigned(mark).tenure)));
    }
    return allOwned;
  }

  /** Saves what the store lacks, and replaces in the map what it has already gone past. */
  private void save(MarkStore store, Map<TopicPartition, Mark> marks) {
    Map<TopicPartition, Mark> stored = store.load(marks.keySet());
    List<Mark> unsaved = new ArrayList<>();
    for (Mark mark : List.copyOf(marks.values())) {
      Mark held = stored.get(mark.partition());
      if (held == null || held.fence() != mark.fence()) {
        unsaved.add(mark);
      } else if (held.offset() > mark.offset() && !assigned(mark).moved) {
        marks.put(mark.partition(), Objects.requireNonNull(assigned(mark).tenure).adopt(held));
      } else if (!held.equals(mark)) {
        unsaved.add(mark);
      }
    }
    try {
      if (!unsaved.isEmpty()) {
        store.save(unsaved);
      }
    } catch (FencedException e) {
      AssignedPartition fenced = assignment.get(e.partition());
      if (fenced != null) {
        assignment.fence(fenced);
      }
      throw e;
    }
    for (Mark mark : marks.values()) {
      assigned(mark).moved = false;
      assigned(mark).abandoned = null;
    }
  }

  private void copyToGroup(Collection<Mark> marks) {
    try {
      consumer.commitSync(offsetsOf(marks, Marks::next), COPY_TIMEOUT);
    } catch (OffsetMetadataTooLarge | InvalidCommitOffsetSizeException e) {
      // The store has the metadata, and the group's offsets are needed only for its lag.
      LOG.debug("Committing {} to the group without metadata: {}", marks, e.toString());
      consumer.commitSync(
          offsetsOf(
              marks, mark -> new OffsetAndMetadata(mark.offset() + 1, mark.leaderEpoch(), "")),
          COPY_TIMEOUT);
    }
    published(marks);
  }

  private static Map<TopicPartition, OffsetAndMetadata> offsetsOf(
      Collection<Mark> marks, Function<Mark, OffsetAndMetadata> offset) {
    return marks.stream().collect(Collectors.toMap(Mark::partition, offset));
  }

  private void published(Collection<Mark> marks) {
    for (Mark mark : marks) {
      AssignedPartition assigned = assigned(mark);
      assigned.committed = true;
      if (assigned.gaps != null) {
        assigned.gaps.committed(mark);
      }
      assigned.groupOffsetUnfit = false;
      if (assigned.pending != null && assigned.pending.offset() <= mark.offset()) {
        assigned.pending = null;
      }
    }
  }

  private AssignedPartition assigned(Mark mark) {
    return Objects.requireNonNull(assignment.get(mark.partition()));
  }
}
