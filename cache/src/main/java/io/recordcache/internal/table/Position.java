package io.recordcache.internal.table;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.EpochHistory;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.storage.PartitionKey;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** How far an index has read one partition, and what it relies on. Belongs to the updater. */
final class Position {
  final PartitionKey key;
  final TopicPartition partition;

  /** The leader whose log the index is known to be of, or -1. */
  int leaderEpoch = -1;

  /** The index has no live entry below this. */
  long logStart;

  /** The first offset that has not been read. */
  long next;

  /** The log's end as last heard. */
  long end;

  /** When the index last had all of the leader's log, in milliseconds since the epoch. */
  long confirmedAtMs;

  /** Whether the last refresh could not reach the leader, and so left the partition as it was. */
  boolean stale;

  /** In a first build, a gap from this offset on is newer than what has been read; or -1. */
  long newGapsFrom = -1;

  /** Whether some of it was read under an earlier leader. */
  boolean spansLeaders;

  /** The last batch read. A log that has it has all that was read before it too. */
  @Nullable EpochEnd claim;

  /**
   * The log up to the markers that decided the transactions read, and up to the records for whose
   * sake compaction erased others, if those may lie beyond {@link #next}.
   */
  @Nullable EpochEnd verdictClaim;

  /** Whether the leader of {@link #leaderEpoch} has been asked about the claims as they are. */
  boolean claimsChecked;

  /** The epoch of the last leader that confirmed the claims, or -1. Later ones rest on its log. */
  int confirmedEpoch = -1;

  Position(PartitionKey key) {
    this.key = key;
    partition = new TopicPartition(key.topic(), key.partition());
  }

  int number() {
    return key.partition();
  }

  /** The log that it has read. */
  ConfirmedIndex.Log log() {
    return new ConfirmedIndex.Log(partition, key, leaderEpoch, stale ? confirmedAtMs : -1);
  }

  /** The claims that this leader has to be asked about. Those on its own epoch need no asking. */
  List<EpochEnd> doubtfulClaims() {
    return claimsChecked
        ? List.of()
        : Stream.of(claim, verdictClaim)
            .filter(each -> each != null && each.epoch() != leaderEpoch)
            .toList();
  }

  /** Moves up to the start of a log whose leader has confirmed the claims. */
  void startAt(long start) {
    logStart = Math.max(logStart, start);
    next = Math.max(next, start);
    // No later leader could be asked about what is deleted.
    claim = claim != null && claim.endOffset() > start ? claim : null;
    verdictClaim = verdictClaim != null && verdictClaim.endOffset() > start ? verdictClaim : null;
  }

  /** Moves past batches that came with these watermarks, from a log with this history. */
  void pass(Slice batches, Watermarks watermarks, EpochHistory history, boolean readCommitted) {
    boolean restsOnLater = batches.hasGapFrom(next) || (readCommitted && batches.hasTransaction());
    next = batches.to();
    end = Math.max(end, watermarks.end(readCommitted));
    claim = batches.claimBelow(next);
    claimsChecked = false;
    if (restsOnLater && leaderEpoch >= 0) {
      verdictClaim = history.lasting(new EpochEnd(leaderEpoch, watermarks.high()));
    }
    if (verdictClaim != null && verdictClaim.endOffset() <= next) {
      verdictClaim = null;
    }
  }
}
