package io.recordcache.cli;

import io.recordcache.OffsetRange;
import io.recordcache.WarmResult;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "warm",
    description = {
      "Download ranges ahead of their use.",
      "Run again, it fetches only what is missing. Exit 1 if the ranges do not fit."
    },
    footer = {
      "  recordcache warm -b localhost:9092 -t orders --max-size 50G",
      "  recordcache warm -b localhost:9092 -t orders -p 3 -o -100000",
      "  recordcache warm -F client.properties -t orders -o s@2025-03-01T00:00Z"
    })
final class WarmCommand extends Subcommand {
  private record Stored(PartitionKey key, OffsetRange offsets, long count) {}

  @Mixin SessionOptions options = new SessionOptions();
  @Mixin RangeOptions range = new RangeOptions();

  @Option(
      names = {"-c", "--count"},
      paramLabel = "N",
      converter = NonNegative.class,
      description = "At most this many offsets of each partition.")
  long count = Long.MAX_VALUE;

  @Override
  int run(Console console) throws IOException {
    range.check();
    if (options.offline) {
      throw new CommandException("warm downloads, which --offline forbids");
    }
    try (Session session = options.open(console)) {
      Map<TopicPartition, OffsetRange> ranges = range.resolve(session);
      ranges.values().removeIf(offsets -> offsets.isEmpty() || count == 0);
      ranges.replaceAll(
          (partition, offsets) ->
              new OffsetRange(offsets.from(), offsets.from() + Math.min(count, length(offsets))));
      return warm(session, ranges, console);
    }
  }

  private int warm(Session session, Map<TopicPartition, OffsetRange> ranges, Console console) {
    long total = ranges.values().stream().mapToLong(WarmCommand::length).sum();
    long done = 0;
    long downloaded = 0;
    Map<TopicPartition, List<OffsetRange>> missing = new LinkedHashMap<>();
    List<Stored> complete = new ArrayList<>();
    try (ProgressBar bar = new ProgressBar(console, total)) {
      for (Map.Entry<TopicPartition, OffsetRange> entry : ranges.entrySet()) {
        TopicPartition partition = entry.getKey();
        OffsetRange offsets = entry.getValue();
        long base = done - offsets.from();
        long before = downloaded;
        WarmResult result =
            session
                .cache()
                .warm(
                    partition,
                    offsets.from(),
                    offsets.to(),
                    now -> bar.show(base + now.position(), before + now.bytesDownloaded()));
        done += length(offsets);
        downloaded += result.bytesDownloaded();
        bar.show(done, downloaded);
        if (result.isComplete()) {
          complete.addAll(storedNow(session.storage(), partition, result.range()));
        } else {
          missing.put(partition, result.missing());
        }
      }
    }
    // A partition that fitted may have been evicted by a later one.
    RecordStorage storage = session.storage();
    for (Stored stored : complete) {
      PartitionKey key = stored.key();
      if (storage.stats().evictions() > 0
          && count(storage, key, stored.offsets()) < stored.count()) {
        missing.put(
            new TopicPartition(key.topic(), key.partition()),
            Coverage.of(storage, key).gaps(stored.offsets()));
      }
    }

    if (missing.isEmpty()) {
      console.note(
          "%s offsets of %s are cached; downloaded %s"
              .formatted(total, options.topic, ByteSize.format(downloaded)));
      return DONE;
    }
    missing.forEach((partition, gaps) -> console.note(partition + " lacks " + Coverage.list(gaps)));
    console.note(whyNot(session, downloaded));
    return NEGATIVE;
  }

  /** What is stored of a range, under each topic id that has the partition's name. */
  private static List<Stored> storedNow(
      RecordStorage storage, TopicPartition partition, OffsetRange offsets) {
    List<Stored> candidates =
        storage.partitions().stream()
            .filter(key -> partition.equals(new TopicPartition(key.topic(), key.partition())))
            .map(key -> new Stored(key, offsets, count(storage, key, offsets)))
            .toList();
    long most = candidates.stream().mapToLong(Stored::count).max().orElse(0);
    return candidates.stream().filter(stored -> stored.count() == most).toList();
  }

  private static long count(RecordStorage storage, PartitionKey key, OffsetRange offsets) {
    return Coverage.of(storage, key).count(offsets.from(), offsets.to());
  }

  private static long length(OffsetRange offsets) {
    return offsets.to() - offsets.from();
  }

  private static String whyNot(Session session, long downloaded) {
    if (session.cache().stats().bypasses() > 0) {
      return "some of the range cannot be cached; -v shows why";
    }
    if (session.storage().stats().errors() > 0) {
      return "some of the range could not be written to disk; -v shows why";
    }
    return "the range does not fit in %s (downloaded %s); raise --max-size"
        .formatted(
            ByteSize.format(session.storage().stats().maxBytes()), ByteSize.format(downloaded));
  }
}
