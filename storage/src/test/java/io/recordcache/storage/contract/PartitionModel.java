package io.recordcache.storage.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What a storage with room to spare must hold of one partition, kept batch by batch. */
final class PartitionModel {
  /** Runs of one batch, by their end. */
  private final NavigableMap<Long, Run> batches = new TreeMap<>();

  private final List<Run> everStored = new ArrayList<>();

  /** Offsets below this may have been freed. */
  private long logStart;

  void store(Run run) {
    everStored.add(run);
    for (Run old : List.copyOf(batches.tailMap(run.from(), false).values())) {
      if (old.from() >= run.to()) {
        break;
      }
      batches.remove(old.to());
      if (BatchHeader.baseOffset(old.array(), old.offset()) >= run.to()) {
        batches.put(
            old.to(),
            new Run(run.to(), old.to(), old.metadata(), old.array(), old.offset(), old.length()));
      }
    }
    split(run).forEach(batch -> batches.put(batch.to(), batch));
  }

  void deleteBefore(long offset) {
    logStart = Math.max(logStart, offset);
  }

  void checkLoad(long offset, @Nullable Run loaded) {
    if (loaded == null) {
      assertThat(mustCover(offset)).as("offset %d is stored, yet it missed", offset).isFalse();
      return;
    }
    assertThat(offset).as("offset in %s", loaded).isBetween(loaded.from(), loaded.to() - 1);
    List<Run> parts = split(loaded);
    assertThat(parts.get(parts.size() - 1).to()).as("end of %s", loaded).isEqualTo(loaded.to());
    for (Run part : parts) {
      Run expected = batches.get(part.to());
      if (expected == null || part.from() < expected.from() || !sameBatches(part, expected)) {
        throw new AssertionError(
            "offset %d loaded %s, whose %s is not the newest stored there, %s"
                .formatted(offset, loaded, part, expected));
      }
    }
  }

  /** A list may still name what is left of a batch that a newer run cut through. */
  void checkList(long from, long to, List<StoredRange> ranges) {
    long previous = 0;
    for (StoredRange range : ranges) {
      assertThat(range.from()).as("order of %s", ranges).isBetween(previous, to - 1);
      assertThat(range.to()).as("end of %s", range).isGreaterThan(Math.max(from, range.from()));
      previous = range.to();
    }
    for (long next = from; next < to; next++) {
      long offset = next;
      if (ranges.stream().anyMatch(range -> range.from() <= offset && offset < range.to())) {
        assertThat(everStored.stream().anyMatch(run -> run.from() <= offset && offset < run.to()))
            .as("offset %d was stored, as %s says", offset, ranges)
            .isTrue();
      } else {
        assertThat(mustCover(offset)).as("offset %d is left out of %s", offset, ranges).isFalse();
      }
    }
  }

  private boolean mustCover(long offset) {
    Map.Entry<Long, Run> batch = batches.higherEntry(offset);
    return offset >= logStart && batch != null && batch.getValue().from() <= offset;
  }

  static boolean sameBatches(Run a, Run b) {
    return Arrays.equals(a.metadata(), b.metadata())
        && Arrays.equals(
            a.array(),
            a.offset(),
            a.offset() + a.length(),
            b.array(),
            b.offset(),
            b.offset() + b.length());
  }

  private static List<Run> split(Run run) {
    List<Run> parts = new ArrayList<>();
    long from = run.from();
    int at = run.offset();
    while (at < run.offset() + run.length()) {
      long to = BatchHeader.nextOffset(run.array(), at);
      int size = BatchHeader.sizeInBytes(run.array(), at);
      parts.add(new Run(from, to, run.metadata(), run.array(), at, size));
      from = to;
      at += size;
    }
    assertThat(at).as("end of the batches of %s", run).isEqualTo(run.offset() + run.length());
    return parts;
  }
}
