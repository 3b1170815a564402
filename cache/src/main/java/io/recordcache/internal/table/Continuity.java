package io.recordcache.internal.table;

import io.recordcache.NotCachedException;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.internal.stored.StoredLog;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.NetworkException;

/**
 * Makes sure that what an index has read and what it goes on to read are of one log, through
 * elections, truncations and a topic's recreation. Its methods wait, and throw a {@link
 * LogChangedException} if they are not. Belongs to the updater.
 */
final class Continuity {
  private final TableContext context;
  private final TopicIndex index;
  private final Awaiter awaiter;
  private final Logs logs;

  Continuity(TableContext context, TopicIndex index, Awaiter awaiter) {
    this.context = context;
    this.index = index;
    this.awaiter = awaiter;
    logs = context.logs();
  }

  /**
   * Makes sure that the leaders' logs continue what has been read, and moves up to their starts.
   *
   * @param asked every partition's bounds, asked for after the index last changed
   * @return the watermarks of each partition
   */
  List<Watermarks> align(Map<TopicPartition, CompletableFuture<Bounds>> asked) {
    List<Watermarks> all = new ArrayList<>();
    for (Position position : index.positions()) {
      Bounds bounds = awaiter.await(Objects.requireNonNull(asked.get(position.partition)));
      Watermarks watermarks = bounds.watermarks();
      if (!bounds.key().equals(position.key)) {
        throw LogChangedException.leaderChanged(position.partition);
      }
      position.stale = bounds.isStale();
      if (position.stale) {
        all.add(stayAt(position, bounds));
        continue;
      }
      if (!context.offline()
          && (position.next > watermarks.end(logs.readCommitted())
              || position.logStart > watermarks.logStart())) {
        throw truncated(position);
      }
      position.claimsChecked &= position.leaderEpoch == bounds.leaderEpoch();
      position.spansLeaders |=
          position.leaderEpoch != bounds.leaderEpoch() && position.next > position.logStart;
      position.leaderEpoch = bounds.leaderEpoch();
      position.newGapsFrom = position.newGapsFrom < 0 ? watermarks.high() : position.newGapsFrom;
      position.end = watermarks.end(logs.readCommitted());
      all.add(watermarks);
    }
    checkClaims(index.positions());
    index.startAt(all);
    return all;
  }

  /** Watermarks under which nothing is read of a partition whose leader cannot be reached. */
  private Watermarks stayAt(Position position, Bounds bounds) {
    position.end = bounds.watermarks().end(logs.readCommitted());
    if (position.leaderEpoch < 0 && position.next >= position.end) {
      // A saved index is as recent as the stored log, if it has all of that.
      position.confirmedAtMs = Math.max(position.confirmedAtMs, bounds.staleSinceMs());
    }
    if (!index.complete || !logs.isStale(position.partition, position.confirmedAtMs)) {
      throw unreachable(position.partition);
    }
    return new Watermarks(
        Math.min(position.next, Math.max(position.logStart, bounds.watermarks().logStart())),
        position.next,
        position.next);
  }

  private static LogChangedException unreachable(TopicPartition partition) {
    return LogChangedException.retry(
        new NetworkException("The leader of " + partition + " cannot be reached"));
  }

  private static LogChangedException truncated(Position position) {
    return LogChangedException.rebuild(position.partition + " was truncated");
  }

  /** Asks the leaders whether they have the batches of earlier leaders that were read. */
  void checkClaims(List<Position> all) {
    if (context.offline()) {
      return;
    }
    List<Position> positions = all.stream().filter(position -> !position.stale).toList();
    record Asked(Position position, EpochEnd claim, CompletableFuture<Bounds> answer) {}
    List<Asked> questions = new ArrayList<>();
    for (Position position : positions) {
      for (EpochEnd claim : position.doubtfulClaims()) {
        questions.add(new Asked(position, claim, logs.bounds(position.partition, claim)));
      }
    }
    for (Asked asked : questions) {
      Position position = asked.position;
      Bounds bounds = awaiter.await(asked.answer);
      if (!bounds.key().equals(position.key) || bounds.leaderEpoch() != position.leaderEpoch) {
        throw LogChangedException.leaderChanged(position.partition);
      } else if (bounds.diverged()) {
        throw truncated(position);
      } else if (index.keysSpanPartitions()
          && position.confirmedEpoch != position.leaderEpoch
          && asked.claim.endOffset() <= bounds.watermarks().logStart()) {
        // A broker knows no epochs below its log's start, so it confirms any such claim.
        throw LogChangedException.rebuild(
            position.partition + " may have been truncated below its start");
      }
    }
    for (Position position : positions) {
      position.claimsChecked = true;
      index.changed |= position.confirmedEpoch != position.leaderEpoch;
      position.confirmedEpoch = position.leaderEpoch;
    }
  }

  /** Throws unless a fetch has succeeded, and was of the index's logs. */
  void checkAnswers(Map<TopicPartition, QueryAnswer> answers) {
    answers.forEach(
        (partition, answer) -> {
          KafkaException error = answer.error();
          boolean unconfirmed =
              error instanceof NotCachedException
                  || answer.slices().stream().anyMatch(each -> StoredLog.fetched(each) != null);
          if (unconfirmed && !context.offline()) {
            throw unreachable(partition);
          } else if (error instanceof LogTruncationException) {
            throw LogChangedException.rebuild(String.valueOf(error.getMessage()));
          } else if (error != null) {
            throw Failures.isRetriable(error) || error instanceof OffsetOutOfRangeException
                ? LogChangedException.retry(error)
                : error;
          }
          // Brokers that lag may have named another topic for the fetch, and this one again since.
          ConfirmedIndex.Log log = index.position(partition.partition()).log();
          if (!log.isBeingRead(context) || (answer.route() != null && !log.isAt(answer.route()))) {
            throw LogChangedException.leaderChanged(partition);
          }
        });
  }
}
