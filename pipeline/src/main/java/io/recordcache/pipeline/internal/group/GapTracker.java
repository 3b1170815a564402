package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Follows one partition from the position at which reading began, and remembers the latest
 * {@linkplain PolledPartition gap}. A gap often comes in a later poll than the record before it,
 * when that record's mark has been made or even committed. For the consumer's thread only.
 */
final class GapTracker {
  private final Tenure tenure;

  /** The offset of the last record that was polled, or the one before where reading began. */
  private long lastRecord;

  /** The offset before the consumer's position. */
  private long readThrough;

  // The latest gap holds the offsets above the first of these, up to and including the second.
  private long beforeGap;
  private @Nullable Mark gapEnd;

  /** Whether no poll has returned the latest gap yet. */
  private boolean gapIsNew;

  /** The last mark that was committed, or that reading resumed from, as Kafka counts. */
  private @Nullable OffsetAndMetadata committed;

  GapTracker(Tenure tenure, OffsetAndMetadata position, boolean resumed) {
    this.tenure = tenure;
    this.committed = resumed ? position : null;
    moveTo(position.offset());
  }

  /** The consumer stands at this offset, and any gap before it is accounted for. */
  void moveTo(long offset) {
    lastRecord = offset - 1;
    readThrough = offset - 1;
  }

  /**
   * The consumer has come to this offset without meeting a record. Returns the gap's end, if any.
   */
  @Nullable Mark skipTo(long offset, Optional<Integer> leaderEpoch) {
    Mark end = tenure.gapBetween(readThrough, offset, leaderEpoch);
    if (end != null) {
      beforeGap = lastRecord;
      gapEnd = end;
      gapIsNew = true;
      readThrough = end.offset();
    }
    return end;
  }

  /** Takes in the records of a poll, of which there is at least one. */
  PolledPartition add(
      List<ConsumerRecord<byte[], byte[]>> records, @Nullable OffsetAndMetadata position) {
    skipTo(records.get(0).offset(), records.get(0).leaderEpoch());
    Mark gapBefore = takeNewGap();
    moveTo(records.get(records.size() - 1).offset() + 1);
    if (position != null) {
      skipTo(position.offset(), position.leaderEpoch());
      gapIsNew = false;
    }
    return new PolledPartition(tenure, gapBefore, records, position);
  }

  /** The latest gap's end, once. It keeps the metadata of a committed mark that it extends. */
  @Nullable Mark takeNewGap() {
    if (!gapIsNew) {
      return null;
    }
    gapIsNew = false;
    Mark extended = committedPastGap();
    return extended != null ? extended : gapEnd;
  }

  void committed(Mark mark) {
    committed = Marks.next(mark);
  }

  /** The mark, moved to the end of the latest gap if nothing but that gap lies between. */
  Mark pastGap(Mark mark) {
    Mark extended = pastGap(mark.offset(), mark.metadata());
    return extended != null ? extended : mark;
  }

  /** The committed mark moved likewise, or null if that would not move it. */
  @Nullable Mark committedPastGap() {
    return committed == null
        ? null
        : pastGap(
            committed.offset() - 1,
            Optional.of(committed.metadata()).filter(text -> !text.isEmpty()));
  }

  private @Nullable Mark pastGap(long offset, Optional<String> metadata) {
    if (gapEnd == null || offset < beforeGap || offset >= gapEnd.offset()) {
      return null;
    }
    return metadata.map(gapEnd::withMetadata).orElse(gapEnd);
  }
}
