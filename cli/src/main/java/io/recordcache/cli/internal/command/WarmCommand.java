package io.recordcache.cli.internal.command;

import io.recordcache.CacheStats;
import io.recordcache.OffsetRange;
import io.recordcache.RecordCache;
import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.directory.Coverage;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.output.ProgressBar;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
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
public final class WarmCommand extends DirectoryCommand {
  /** Each partition that does not answer costs a timeout, so with more the command gives up. */
  private static final int MAX_UNANSWERED = 32;

  /** A range, what it lacked when its download ended, and the keys that it may be stored under. */
  private record Warmed(OffsetRange offsets, List<OffsetRange> missing, List<PartitionKey> keys) {
    List<OffsetRange> missingNow(RecordStorage storage) {
      return keys.stream()
          .map(key -> Coverage.of(storage, key).gaps(offsets))
          .filter(gaps -> !gaps.isEmpty())
          .findFirst()
          .orElse(keys.isEmpty() && !offsets.isEmpty() ? List.of(offsets) : missing);
    }
  }

  @Mixin CacheOptions options = new CacheOptions();
  @Mixin RangeOptions range = new RangeOptions();

  @Option(
      names = {"-c", "--count"},
      paramLabel = "N",
      converter = NonNegative.class,
      description = "At most this many offsets of each partition.")
  long count = Long.MAX_VALUE;

  @Override
  void check() {
    range.check();
    if (options.offline) {
      throw new CommandException("warm downloads, which --offline forbids");
    }
    if (options.noDisk) {
      throw new CommandException("warm fills the directory, which --no-disk forbids");
    }
  }

  @Override
  Path directory(Console console) {
    return options.directory.path(console);
  }

  @Override
  int runAlone(Console console) throws IOException {
    return warmAndClose(options.open(console), console);
  }

  @Override
  Map<String, String> configForServe(Console console) throws IOException {
    if (options.maxBytes != null || options.appendOnly || options.compactedMaxAge != null) {
      console.note(
          "serve holds the directory, so its --max-size, --append-only and --compacted-max-age apply");
    }
    Map<String, String> config = new HashMap<>();
    options.config(console).forEach((name, value) -> config.put(name, value.toString()));
    // Kafka would fall back on the JAAS file of the JVM that it runs in, which is serve's.
    if (config.getOrDefault("security.protocol", "").startsWith("SASL")
        && !config.containsKey("sasl.jaas.config")) {
      throw new CommandException("beside serve, warm needs its login in sasl.jaas.config");
    }
    // The variables have been resolved here, and serve has another working directory.
    config.keySet().removeIf(name -> name.startsWith("config.providers"));
    config.replaceAll(
        (name, value) ->
            name.endsWith("store.location") ? Path.of(value).toAbsolutePath().toString() : value);
    return config;
  }

  /** The caller's credentials open connections of their own, so the brokers decide as ever. */
  @Override
  int runIn(InServe serve, Console console) {
    RecordCache cache =
        serve.served().service().buildForWarming(RecordCache.builder(serve.config()).jmx(false));
    serve.callerGone().thenRun(cache::close);
    return warmAndClose(
        new OpenCache(cache, serve.storage(), options.stats, () -> {}, console), console);
  }

  private int warmAndClose(OpenCache open, Console console) {
    Queue<TimeoutException> unanswered = new ConcurrentLinkedQueue<>();
    int status;
    try (open) {
      Map<TopicPartition, OffsetRange> ranges = resolve(open, unanswered);
      ranges.values().removeIf(offsets -> offsets.isEmpty() || count == 0);
      ranges.replaceAll(
          (partition, offsets) ->
              new OffsetRange(offsets.from(), offsets.from() + Math.min(count, length(offsets))));
      status = warm(open, ranges, console);
    }
    if (!unanswered.isEmpty()) {
      unanswered.forEach(failure -> console.note(ErrorLine.describe(failure)));
      return ERROR;
    }
    return status;
  }

  /** The ranges of the partitions that answer, so that one without a leader costs no other. */
  private Map<TopicPartition, OffsetRange> resolve(
      OpenCache open, Queue<TimeoutException> unanswered) {
    return SideBySide.all(
        range.chosen(open, options.topics()),
        partition -> {
          try {
            return range.resolve(open.cache(), partition);
          } catch (TimeoutException e) {
            if (unanswered.size() >= MAX_UNANSWERED) {
              throw e;
            }
            unanswered.add(e);
            return new OffsetRange(0, 0);
          }
        });
  }

  private int warm(OpenCache open, Map<TopicPartition, OffsetRange> ranges, Console console) {
    long total = ranges.values().stream().mapToLong(WarmCommand::length).sum();
    RecordStorage storage = open.storage();
    CacheStats before = open.cache().stats();
    long errorsBefore = storage.stats().errors();
    Map<TopicPartition, List<OffsetRange>> missing = new LinkedHashMap<>();
    TopicWarmer warming;
    try (ProgressBar bar = new ProgressBar(console, total)) {
      warming = new TopicWarmer(open.cache(), storage.stats().maxBytes(), bar);
      var results =
          SideBySide.all(
              ranges.entrySet(),
              entry -> warmWhatRemains(open, warming, entry.getKey(), entry.getValue()));
      // A partition that fitted may have been evicted by another.
      boolean recheck = warming.gaveUp() || storage.stats().evictions() > before.evictions();
      results.forEach(
          (entry, warmed) ->
              missing.put(entry.getKey(), recheck ? warmed.missingNow(storage) : warmed.missing()));
    }
    missing.values().removeIf(List::isEmpty);
    long downloaded = warming.bytesDownloaded();

    if (missing.isEmpty()) {
      console.note(
          "%s offsets of %s are cached; downloaded %s"
              .formatted(total, String.join(", ", options.topics()), ByteSize.format(downloaded)));
      return DONE;
    }
    missing.forEach((partition, gaps) -> console.note(partition + " lacks " + Coverage.list(gaps)));
    console.note(whyNot(open, downloaded, before.bypasses(), errorsBefore));
    return NEGATIVE;
  }

  /** Retention may take a range's start before its turn comes. */
  private Warmed warmWhatRemains(
      OpenCache open, TopicWarmer warming, TopicPartition partition, OffsetRange wanted) {
    OffsetRange offsets = wanted;
    while (true) {
      try {
        List<OffsetRange> missing = warming.warm(partition, offsets);
        return new Warmed(offsets, missing, keysOf(open.storage(), partition, offsets));
      } catch (OffsetOutOfRangeException e) {
        long logStart = open.cache().offsets(partition).from();
        if (range.startsAtAnOffset() || logStart <= offsets.from()) {
          throw e;
        }
        offsets = new OffsetRange(logStart, Math.max(logStart, offsets.to()));
      }
    }
  }

  /** Of the topic ids that have the partition's name, those that hold the most of a range now. */
  private static List<PartitionKey> keysOf(
      RecordStorage storage, TopicPartition partition, OffsetRange offsets) {
    Map<PartitionKey, Long> counts = new LinkedHashMap<>();
    storage.partitions().stream()
        .filter(key -> partition.equals(new TopicPartition(key.topic(), key.partition())))
        .forEach(
            key -> counts.put(key, Coverage.of(storage, key).count(offsets.from(), offsets.to())));
    long most = counts.values().stream().max(Long::compare).orElse(0L);
    counts.values().removeIf(stored -> stored < most);
    return List.copyOf(counts.keySet());
  }

  private static long length(OffsetRange offsets) {
    return offsets.to() - offsets.from();
  }

  private static String whyNot(
      OpenCache open, long downloaded, long bypassesBefore, long errorsBefore) {
    if (open.cache().stats().bypasses() > bypassesBefore) {
      return "some of the range cannot be cached; -v shows why";
    }
    if (open.storage().stats().errors() > errorsBefore) {
      return "some of the range could not be written to disk; -v shows why";
    }
    return "the range does not fit in %s (downloaded %s); raise --max-size"
        .formatted(ByteSize.format(open.storage().stats().maxBytes()), ByteSize.format(downloaded));
  }
}
