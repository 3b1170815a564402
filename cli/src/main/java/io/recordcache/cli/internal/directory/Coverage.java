package io.recordcache.cli.internal.directory;

import io.recordcache.OffsetRange;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * What is stored of one partition.
 *
 * @param ranges in order; no two touch
 */
public record Coverage(List<StoredRange> ranges) {
  private static final int RANGES_LISTED = 4;

  public static Coverage of(RecordStorage storage, PartitionKey partition) {
    return joining(storage.list(partition, 0, Run.PAGES_FROM));
  }

  static Coverage joining(List<StoredRange> ranges) {
    List<StoredRange> joined = new ArrayList<>();
    for (StoredRange range : ranges) {
      int last = joined.size() - 1;
      if (last >= 0 && joined.get(last).to() == range.from()) {
        StoredRange before = joined.get(last);
        joined.set(
            last,
            new StoredRange(before.from(), range.to(), before.sizeInBytes() + range.sizeInBytes()));
      } else {
        joined.add(range);
      }
    }
    return new Coverage(joined);
  }

  /** The first few ranges, each by its first and last offset. */
  public static String list(List<OffsetRange> ranges) {
    String first =
        ranges.stream()
            .limit(RANGES_LISTED)
            .map(range -> range.from() + "-" + (range.to() - 1))
            .collect(Collectors.joining(", "));
    int more = ranges.size() - RANGES_LISTED;
    return more > 0 ? first + " and " + more + " more" : first;
  }

  public long sizeInBytes() {
    return ranges.stream().mapToLong(StoredRange::sizeInBytes).sum();
  }

  /** How many offsets of {@code [from, to)} are stored. */
  public long count(long from, long to) {
    return ranges.stream()
        .mapToLong(range -> Math.max(0, Math.min(to, range.to()) - Math.max(from, range.from())))
        .sum();
  }

  /** The parts of a range that are not stored. */
  public List<OffsetRange> gaps(OffsetRange wanted) {
    List<OffsetRange> gaps = new ArrayList<>();
    long next = wanted.from();
    for (StoredRange range : ranges) {
      long end = Math.min(range.from(), wanted.to());
      if (next < end) {
        gaps.add(new OffsetRange(next, end));
      }
      next = Math.max(next, range.to());
    }
    if (next < wanted.to()) {
      gaps.add(new OffsetRange(next, wanted.to()));
    }
    return gaps;
  }

  /** A log drawn in cells: {@code #} all stored, {@code +} a part, {@code .} nothing. */
  public String bar(OffsetRange log, int width) {
    StringBuilder bar = new StringBuilder();
    long length = log.to() - log.from();
    for (int cell = 0; cell < width; cell++) {
      long from = log.from() + share(length, cell, width);
      // A log shorter than the bar gives each offset several cells.
      long to = Math.max(from + 1, log.from() + share(length, cell + 1, width));
      long stored = length == 0 ? 0 : count(from, to);
      bar.append(stored == 0 ? '.' : stored == to - from ? '#' : '+');
    }
    return bar.toString();
  }

  /** {@code length * part / whole}, without overflow. */
  private static long share(long length, int part, int whole) {
    return length / whole * part + length % whole * part / whole;
  }
}
