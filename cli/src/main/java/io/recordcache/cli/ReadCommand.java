package io.recordcache.cli;

import io.recordcache.OffsetRange;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import java.io.IOException;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "read",
    description = {
      "Print a range of one or all partitions.",
      "It stops at the end of the log and commits nothing."
    },
    footer = {
      "  recordcache read -b localhost:9092 -t orders -p 0 -o 1000 -c 50",
      "  recordcache read -b localhost:9092 -t orders --reverse -c 10 -J",
      "  recordcache read -F kcat.conf -t orders -o s@2025-03-01 -o e@2025-03-02",
      "  recordcache read --offline -t orders -f '%%p %%o %%k %%s\\n'"
    })
final class ReadCommand extends Subcommand {
  @Mixin SessionOptions options = new SessionOptions();
  @Mixin RangeOptions range = new RangeOptions();

  @Option(names = "--reverse", description = "Newest first; partitions are merged by timestamp.")
  boolean reverse;

  @Mixin OutputOptions output = new OutputOptions();

  @Override
  int run(Console console) throws IOException {
    RecordFormat format = output.format();
    range.check();
    try (Session session = options.openOrBypass(console)) {
      Map<TopicPartition, OffsetRange> ranges = range.resolve(session);
      ranges.values().removeIf(OffsetRange::isEmpty);
      if (reverse) {
        printNewestFirst(session.cache(), ranges, format, console);
      } else {
        printInOrder(session.cache(), ranges, format, console);
      }
      console.flush();
      return DONE;
    }
  }

  private void printInOrder(
      RecordCache cache,
      Map<TopicPartition, OffsetRange> ranges,
      RecordFormat format,
      Console console)
      throws IOException {
    long left = output.count;
    for (Map.Entry<TopicPartition, OffsetRange> entry : ranges.entrySet()) {
      if (left == 0) {
        return;
      }
      OffsetRange offsets = entry.getValue();
      try (RecordReader reader = cache.read(entry.getKey(), offsets.from(), offsets.to())) {
        for (; left > 0 && reader.next(); left--) {
          format.write(reader.copy(), console.out());
        }
      }
    }
  }

  private void printNewestFirst(
      RecordCache cache,
      Map<TopicPartition, OffsetRange> ranges,
      RecordFormat format,
      Console console)
      throws IOException {
    try (NewestFirst records = new NewestFirst()) {
      ranges.forEach(
          (partition, offsets) ->
              records.add(cache.readBackward(partition, offsets.to()), offsets.from()));
      for (long left = output.count; left > 0 && records.next(); left--) {
        format.write(records.copy(), console.out());
      }
    }
  }
}
