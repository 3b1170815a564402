package io.recordcache.cli.internal.command;

import io.recordcache.ReadQuery;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.input.NonNegative;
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
      names = {"-k", "--key"},
      paramLabel = "KEY",
      description = "Only the records with this key: its history.")
  @Nullable String key;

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
    return range.isEverything() && key == null && last == null && !merge && !reverse && !follow;
  }

  /** Refuses options that contradict each other, before anything is opened. */
  void check() {
    range.check();
    if (follow && (reverse || range.hasEnd())) {
      throw new CommandException("--follow never ends, so it cannot go with --reverse, --to or e@");
    }
    if (last != null && range.startsAtTheEnd()) {
      throw new CommandException("--last finds nothing after -o end; give one");
    }
  }

  /** A query for all that these options say, but for the key. */
  ReadQuery.Builder query(OpenCache open, List<String> topics) {
    List<TopicPartition> chosen = new ArrayList<>(range.chosen(open, topics));
    if (reverse) {
      // Of records with one timestamp, the later partition's comes first: --merge, backward.
      Collections.reverse(chosen);
    }
    ReadQuery.Builder query = range.query(chosen);
    // Backward from the end to the end there is nothing to read, and a query refuses to try.
    if (reverse && !range.startsAtTheEnd()) {
      query.order(ReadQuery.Order.NEWEST_FIRST);
    } else if (merge) {
      query.order(ReadQuery.Order.OLDEST_FIRST);
    }
    if (last != null) {
      query.last(last);
    }
    if (follow) {
      query.follow();
      if (range.partitions.isEmpty()) {
        // This takes in the partitions that are added later.
        topics.forEach(query::topic);
      }
    }
    return query;
  }
}
