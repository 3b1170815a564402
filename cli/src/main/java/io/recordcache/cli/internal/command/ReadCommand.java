package io.recordcache.cli.internal.command;

import io.recordcache.OffsetRange;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.output.RecordFormat;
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
public final class ReadCommand extends Subcommand {
  static final String AS_KCAT = "--as-kcat";

  @Mixin CacheOptions options = new CacheOptions();
  @Mixin RangeOptions range = new RangeOptions();

  @Option(names = "--reverse", description = "Newest first; partitions are merged by timestamp.")
  boolean reverse;

  /** Set for {@code recordcache -C}. */
  @Option(names = AS_KCAT, hidden = true)
  boolean asKcat;

  @Mixin OutputOptions output = new OutputOptions();

  @Override
  public int run(Console console) throws IOException {
    RecordFormat format = output.format();
    range.check();
    try (OpenCache open = options.openOrShare(console)) {
      Map<TopicPartition, OffsetRange> ranges = range.resolve(open, options.topics());
      ranges.values().removeIf(offsets -> offsets.isEmpty() || output.count == 0);
      if (reverse) {
        printNewestFirst(open.cache(), ranges, format, console);
      } else {
        printInOrder(open.cache(), ranges, format, console);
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
    try (Readers readers = new Readers();
        var started =
            new SideBySide<>(
                ranges.entrySet(),
                entry ->
                    readers.start(
                        cache.read(
                            entry.getKey(), entry.getValue().from(), entry.getValue().to())))) {
      long left = output.count;
      for (int i = 0; i < ranges.size() && left > 0; i++) {
        RecordReader reader = started.next().orElse(null);
        if (reader != null) {
          do {
            format.write(reader.copy(), console.out());
          } while (--left > 0 && reader.next());
          readers.finish(reader);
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
    try (Readers readers = new Readers()) {
      NewestFirst records = new NewestFirst();
      SideBySide.all(
              ranges.entrySet(),
              entry -> readers.start(cache.readBackward(entry.getKey(), entry.getValue().to())))
          .forEach(
              (entry, started) ->
                  started.ifPresent(reader -> records.add(reader, entry.getValue().from())));
      for (long left = output.count; left > 0 && records.next(); left--) {
        format.write(records.copy(), console.out());
      }
    }
  }
}
