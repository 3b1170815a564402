package io.recordcache.internal.stored;

import io.recordcache.storage.Run;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is known of where times lie in one log, so that an offline search by time need not see every
 * batch before its answer. Timestamps have no order, so nothing here is an estimate: each entry
 * proves that certain offsets are too early. An entry that is dropped only makes a search longer.
 * Immutable.
 *
 * <pre>
 * count int8, then for each span: from, to, lowest, highest, lateness int64
 * count int8, then for each search: timestamp, offset int64, found int8
 * </pre>
 *
 * @param spans in order; no two touch
 * @param searches oldest first
 */
record TimeIndex(List<Span> spans, List<Search> searches) {
  static final TimeIndex EMPTY = new TimeIndex(List.of(), List.of());

  private static final int MAX_SPANS = 8;
  private static final int MAX_SEARCHES = 32;
  private static final int SPAN_BYTES = 5 * Long.BYTES;
  private static final int SEARCH_BYTES = 2 * Long.BYTES + 1;

  /**
   * Consecutive batches that compaction had not touched when they were seen. A batch's time is its
   * highest timestamp.
   *
   * @param lowest the lowest time of a batch that {@link #hasReliableTime has a reliable one}
   * @param highest the highest time of any batch
   * @param lateness the most by which a reliable time is below that of a batch before it. While it
   *     is small, the span can be searched by halving.
   */
  record Span(long from, long to, long lowest, long highest, long lateness) {
    boolean covers(long offset) {
      return from <= offset && offset < to;
    }

    Span followedBy(Span next) {
      return new Span(
          from,
          next.to,
          Math.min(lowest, next.lowest),
          Math.max(highest, next.highest),
          Math.max(Math.max(lateness, next.lateness), highest - next.lowest));
    }
  }

  /**
   * A leader's answer: all records before the offset are earlier than the timestamp.
   *
   * @param found whether the record at the offset is not; otherwise the log ended there
   */
  record Search(long timestamp, long offset, boolean found) {}

  /** A batch's highest timestamp. No search is for a negative one. */
  static long timeOf(byte[] array, int at) {
    return Math.max(0, BatchHeader.maxTimestamp(array, at));
  }

  /**
   * Whether a batch's time tells about the batches before it. A marker's comes from another clock,
   * and compaction may have lowered that of a batch which has lost records.
   */
  static boolean hasReliableTime(byte[] array, int at) {
    return !BatchHeader.isControl(array, at) && hasAllRecords(array, at);
  }

  private static boolean hasAllRecords(byte[] array, int at) {
    return BatchHeader.recordCount(array, at)
        == BatchHeader.nextOffset(array, at) - BatchHeader.baseOffset(array, at);
  }

  TimeIndex with(Search search) {
    List<Search> kept = new ArrayList<>(searches);
    kept.removeIf(old -> old.timestamp == search.timestamp);
    kept.add(search);
    if (kept.size() > MAX_SEARCHES) {
      kept.remove(0);
    }
    return new TimeIndex(spans, kept);
  }

  TimeIndex with(List<Run> runs) {
    List<Span> grown = new ArrayList<>(spans);
    List<Search> stillTrue = new ArrayList<>(searches);
    for (Run run : runs) {
      byte[] array = run.array();
      int end = run.offset() + run.length();
      for (int at = run.offset(); at < end; at += BatchHeader.sizeInBytes(array, at)) {
        long to = BatchHeader.nextOffset(array, at);
        long time = timeOf(array, at);
        // A truncation beyond what is stored ends no generation, but can outdate an answer.
        stillTrue.removeIf(search -> to <= search.offset && time >= search.timestamp);
        if (hasAllRecords(array, at)) {
          long lowest = hasReliableTime(array, at) ? time : Long.MAX_VALUE;
          add(grown, new Span(BatchHeader.baseOffset(array, at), to, lowest, time, 0));
        }
      }
    }
    return new TimeIndex(grown, stillTrue);
  }

  private static void add(List<Span> spans, Span batch) {
    int at = 0;
    while (at < spans.size() && spans.get(at).to <= batch.from) {
      at++;
    }
    if (at < spans.size() && spans.get(at).from < batch.to) {
      return;
    }
    Span joined = batch;
    if (at < spans.size() && spans.get(at).from == batch.to) {
      joined = joined.followedBy(spans.remove(at));
    }
    if (at > 0 && spans.get(at - 1).to == batch.from) {
      joined = spans.remove(--at).followedBy(joined);
    }
    // The newest stays, however short, or no span could grow once there are enough.
    if (spans.size() == MAX_SPANS) {
      int shortest =
          spans.indexOf(Collections.min(spans, Comparator.comparing(s -> s.to - s.from)));
      spans.remove(shortest);
      at -= shortest < at ? 1 : 0;
    }
    spans.add(at, joined);
  }

  /** An offset before which every record is known to be earlier than a time. */
  long earlierUntil(long timestamp) {
    return searches.stream()
        .filter(search -> search.timestamp <= timestamp)
        .mapToLong(Search::offset)
        .max()
        .orElse(0);
  }

  /** The lowest offset from one on whose record is known not to be earlier, or Long.MAX_VALUE. */
  long firstKnownAtOrAfter(long timestamp, long from) {
    return searches.stream()
        .filter(search -> search.found && search.timestamp >= timestamp && search.offset >= from)
        .mapToLong(Search::offset)
        .min()
        .orElse(Long.MAX_VALUE);
  }

  @Nullable Span spanAt(long offset) {
    return spans.stream().filter(span -> span.covers(offset)).findFirst().orElse(null);
  }

  int sizeInBytes() {
    return 2 + SPAN_BYTES * spans.size() + SEARCH_BYTES * searches.size();
  }

  void encode(ByteBuffer out) {
    out.put((byte) spans.size());
    for (Span span : spans) {
      out.putLong(span.from).putLong(span.to);
      out.putLong(span.lowest).putLong(span.highest).putLong(span.lateness);
    }
    out.put((byte) searches.size());
    for (Search search : searches) {
      out.putLong(search.timestamp).putLong(search.offset).put((byte) (search.found ? 1 : 0));
    }
  }

  static TimeIndex decode(ByteBuffer in) {
    List<Span> spans = new ArrayList<>();
    for (int left = in.get(); left > 0; left--) {
      spans.add(new Span(in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong()));
    }
    List<Search> searches = new ArrayList<>();
    for (int left = in.get(); left > 0; left--) {
      searches.add(new Search(in.getLong(), in.getLong(), in.get() != 0));
    }
    return new TimeIndex(spans, searches);
  }
}
