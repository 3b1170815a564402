package io.recordcache.internal.query;

import io.recordcache.NotCachedException;
import io.recordcache.OffsetRange;
import io.recordcache.RecordReader;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.read.BackwardSource;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.ForwardSource;
import io.recordcache.internal.read.ReadContext;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Turns a query's times and counts into the offsets to read of one partition. One thread. */
final class RangeFinder {
  private final ReadContext context;
  private final Decoder decoder;
  private final Selection selection;
  private final Scan scan;
  private final TopicPartition partition;

  /** Null if there is none, or if an offset takes its place. */
  private final @Nullable Long fromTimestamp;

  private final @Nullable Long toTimestamp;

  /** Searches that were begun ahead, by timestamp. */
  private final Map<Long, CompletableFuture<OptionalLong>> searches = new HashMap<>();

  /** The search for the last records, while a call whose time was up has left it unfinished. */
  private @Nullable LastRecords last;

  /**
   * The offsets to read. Reading backward, {@code last} is left to the caller.
   *
   * @param notBefore the query's start time if the log has yet to reach it, else Long.MIN_VALUE
   */
  record Found(OffsetRange range, long notBefore) {}

  RangeFinder(
      ReadContext context,
      Decoder decoder,
      Selection selection,
      Scan scan,
      TopicPartition partition) {
    this.scan = scan;
    this.context = context;
    this.decoder = decoder;
    this.selection = selection;
    this.partition = partition;
    fromTimestamp =
        selection.fromOffsets().containsKey(partition) ? null : selection.fromTimestamp();
    toTimestamp = selection.toTimestamp();
  }

  /**
   * Begins the searches by time, so that all partitions' run side by side. The log's end must be
   * known by now, or a search that finds nothing would not speak for all records below it.
   */
  void searchAhead() {
    for (Long timestamp : new Long[] {fromTimestamp, toTimestamp}) {
      if (timestamp != null) {
        searches.computeIfAbsent(timestamp, time -> context.logs().searchStart(partition, time));
      }
    }
  }

  /**
   * Begins to download the batches that will be read first. The reader joins these downloads or
   * finds them stored, and meets any failure for itself.
   */
  void downloadAhead(Bounds bounds, long end) {
    OffsetRange range = byOffsets(bounds, end);
    if (fromTimestamp == null && toTimestamp == null) {
      boolean topFirst = selection.isBackward() || selection.last() != Selection.ALL;
      downloadAt(topFirst ? range.to() - 1 : range.from(), range);
    }
    for (CompletableFuture<OptionalLong> search : searches.values()) {
      CompletableFuture<?> unused =
          search.thenAcceptAsync(
              found -> found.ifPresent(offset -> downloadAt(offset, range)),
              context.cache().environment()::read);
    }
  }

  private void downloadAt(long offset, OffsetRange range) {
    if (range.contains(offset)) {
      CompletableFuture<?> unused = context.logs().read(partition, offset, 1);
    }
  }

  /**
   * Reads as much as it takes to find the range.
   *
   * @param end the log's end as of the query, which the bounds may have passed since
   */
  Found find(Bounds bounds, long end) {
    if (selection.last() == Selection.ALL || selection.isBackward()) {
      return byTimes(bounds, end);
    }
    LastRecords search = last != null ? last : new LastRecords(bounds, byTimes(bounds, end));
    last = search;
    try {
      Found found = search.find();
      close();
      return found;
    } catch (KafkaException e) {
      close();
      throw e;
    }
  }

  void close() {
    if (last != null) {
      last.reader.close();
      last = null;
    }
  }

  private Found byTimes(Bounds bounds, long end) {
    OffsetRange range = byOffsets(bounds, end);
    if (range.from() < bounds.watermarks().logStart()) {
      throw Failures.outOfRange(
          partition, range.from(), bounds.watermarks(), context.logs().readCommitted());
    }
    if (toTimestamp != null) {
      long to = firstAtOrAfter(toTimestamp, bounds, range.to());
      range = new OffsetRange(range.from(), Math.max(range.from(), to));
    }
    long notBefore = Long.MIN_VALUE;
    if (fromTimestamp != null) {
      long from = firstAtOrAfter(fromTimestamp, bounds, range.to());
      notBefore = from == range.to() ? fromTimestamp : notBefore;
      range = new OffsetRange(Math.max(range.from(), from), range.to());
    }

    return new Found(range, notBefore);
  }

  private OffsetRange byOffsets(Bounds bounds, long end) {
    long start = Math.max(bounds.watermarks().logStart(), end - selection.beforeEnd());
    long from = Objects.requireNonNullElse(selection.fromOffsets().get(partition), start);
    long to = Math.min(end, selection.toOffsets().getOrDefault(partition, end));
    return new OffsetRange(from, Math.max(from, to));
  }

  /** A broker's search also stops at markers and aborted records, so this reads on from there. */
  private long firstAtOrAfter(long timestamp, Bounds bounds, long end) {
    CompletableFuture<OptionalLong> begun = searches.remove(timestamp);
    long found =
        Failures.await(begun != null ? begun : context.logs().searchStart(partition, timestamp))
            .orElse(end);
    long start = Math.max(found, bounds.watermarks().logStart());
    if (start >= end) {
      return end;
    } else if (scan.skipsAllBefore(timestamp)) {
      return start; // The scan reads on itself, by batch headers and within the call's time.
    }
    ForwardSource source =
        new ForwardSource(
            context, partition, bounds, new OffsetRange(start, end), null, /* exact= */ false);
    source.expect(1);
    boolean sawEarlier = false;
    try (RecordReader reader = decoder.forward(partition, source, start, end)) {
      while (reader.next()) {
        if (reader.timestamp() >= timestamp) {
          return reader.offset();
        }
        sawEarlier = true;
      }
      return end;
    } catch (NotCachedException e) {
      if (sawEarlier) {
        throw e;
      }
      // A window can be read offline though the record that ends it was never cached.
      return start;
    }
  }

  /** Reads a range backward, to where its last records begin. */
  private final class LastRecords {
    final RecordReader reader;
    private final Found within;
    private long left = selection.last();
    private long start;

    LastRecords(Bounds bounds, Found within) {
      this.within = within;
      start = within.range.to();
      BackwardSource source =
          new BackwardSource(context, partition, bounds, within.range.from(), start, null);
      source.expect(scan.offsetsFor(left));
      reader = decoder.backward(partition, scan.over(source), start);
    }

    Found find() {
      while (left > 0 && !within.range.isEmpty() && reader.next()) {
        if (scan.accepts(reader)) {
          start = reader.offset();
          left--;
        }
      }
      return new Found(new OffsetRange(start, within.range.to()), within.notBefore);
    }
  }
}
