package io.recordcache.cli.internal.command;

import io.recordcache.OffsetRange;
import io.recordcache.ReadQuery;
import io.recordcache.RecordReader;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.input.OffsetArgument;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Which records {@code read} prints, and in which order. */
final class QueryOptions {
  @Mixin RangeOptions range = new RangeOptions();

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = OffsetArgument.TimeConverter.class,
      description = "Only the records stamped at or after this time, in whatever order they are.")
  Instant since = Instant.MIN;

  @Option(
      names = "--until",
      paramLabel = "TIME",
      converter = OffsetArgument.TimeConverter.class,
      description = "Only the records stamped before this time.")
  Instant until = Instant.MAX;

  @Option(
      names = {"-k", "--key"},
      paramLabel = "KEY",
      description = "Only the records with this key: its history.")
  @Nullable String key;

  @Option(
      names = "--header",
      paramLabel = "NAME=VALUE",
      converter = HeaderFilter.Converter.class,
      description = "Only the records with this header. If repeated, with all of them.")
  List<HeaderFilter> headers = new ArrayList<>();

  @Option(
      names = "--last",
      paramLabel = "N",
      converter = NonNegative.class,
      description = "Only the last so many records of each partition.")
  @Nullable Long last;

  @Option(names = "--merge", description = "Oldest first; partitions are merged by timestamp.")
  boolean merge;

  @Option(names = "--reverse", description = "Newest first; partitions are merged by timestamp.")
  boolean reverse;

  @Option(names = "--follow", description = "Go on, and print records as they are written.")
  boolean follow;

  boolean isEverything() {
    return range.isEverything()
        && !hasWindow()
        && key == null
        && last == null
        && !merge
        && !reverse
        && !follow;
  }

  boolean hasEnd() {
    return range.hasEnd() || !until.equals(Instant.MAX);
  }

  private boolean hasWindow() {
    return !since.equals(Instant.MIN) || !until.equals(Instant.MAX);
  }

  /** Whether the reader's record has every header of {@code --header}. */
  boolean hasHeaders(RecordReader reader) {
    return headers.isEmpty()
        || headers.stream().allMatch(header -> header.matches(reader.headers()));
  }

  /** Refuses options that contradict each other, before anything is opened. */
  void check() {
    range.check();
    if (follow && (reverse || hasEnd())) {
      throw new CommandException(
          "--follow never ends, so it cannot go with --reverse, --to, --until or e@");
    }
    if (hasWindow() && range.hasTime()) {
      throw new CommandException("--since and --until cannot go with a time in -o");
    }
    if (until.isBefore(since)) {
      throw new CommandException("--until lies before --since");
    }
    if (last != null && range.startsAtTheEnd()) {
      throw new CommandException("--last finds nothing after -o end; give one");
    }
  }

  /** A query for what these options say. The caller still checks {@link #hasHeaders}. */
  ReadQuery query(OpenCache open, List<String> topics, byte @Nullable [] key, long count) {
    List<TopicPartition> chosen = new ArrayList<>(range.chosen(open, topics));
    if (reverse) {
      // Of records with one timestamp, the later partition's comes first: --merge, backward.
      Collections.reverse(chosen);
    }
    ReadQuery.Builder query = matching(chosen, key);
    if (headers.isEmpty()) {
      query.limit(count);
    }
    // Backward from the end to the end there is nothing to read, and a query refuses to try.
    if (reverse && !range.startsAtTheEnd()) {
      query.order(ReadQuery.Order.NEWEST_FIRST);
    } else if (merge) {
      query.order(ReadQuery.Order.OLDEST_FIRST);
    }
    if (last != null && (headers.isEmpty() || last == 0)) {
      query.last(last);
    } else if (last != null) {
      long records = last;
      SideBySide.all(chosen, partition -> lastWithHeaders(open, partition, key, records))
          .forEach((partition, offsets) -> narrow(query, partition, offsets));
    }
    if (follow) {
      query.follow();
      if (range.partitions.isEmpty()) {
        // This takes in the partitions that are added later.
        topics.forEach(query::topic);
      }
    }
    return query.build();
  }

  private ReadQuery.Builder matching(List<TopicPartition> partitions, byte @Nullable [] key) {
    ReadQuery.Builder query = range.query(partitions);
    if (hasWindow()) {
      query.between(since, until);
    }
    return key == null ? query : query.key(key);
  }

  /**
   * The offsets from the first to the last of a partition's last matching records. A query knows no
   * headers, so its own {@code last} would count the other records too.
   */
  private OffsetRange lastWithHeaders(
      OpenCache open, TopicPartition partition, byte @Nullable [] key, long records) {
    long end = Math.min(range.to, open.cache().offsets(partition).to());
    OffsetRange found = new OffsetRange(end, end);
    ReadQuery backward =
        matching(List.of(partition), key).order(ReadQuery.Order.NEWEST_FIRST).build();
    try (RecordReader reader = open.cache().read(backward)) {
      for (long left = records; left > 0 && reader.next(); ) {
        if (hasHeaders(reader)) {
          found =
              new OffsetRange(reader.offset(), found.isEmpty() ? reader.offset() + 1 : found.to());
          left--;
        }
      }
    }
    return found;
  }

  private void narrow(ReadQuery.Builder query, TopicPartition partition, OffsetRange offsets) {
    query.from(partition, offsets.from());
    if (!follow) {
      query.to(partition, offsets.to());
    }
  }
}
