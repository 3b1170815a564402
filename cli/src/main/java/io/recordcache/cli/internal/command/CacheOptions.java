package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.TimeSpan;
import io.recordcache.cli.internal.directory.CacheDirectory;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StorageLockedException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What the commands that read a topic through the cache have in common. */
final class CacheOptions {
  /** Lets neighbouring lookups share a batch, and reading run ahead, with no disk to write. */
  private static final long MEMORY_BYTES = 64 << 20;

  @Option(
      names = {"-t", "--topic"},
      paramLabel = "TOPIC",
      required = true,
      split = ",",
      description = "The topic. For read and warm it is repeatable, or with commas.")
  List<String> topics = new ArrayList<>();

  @Mixin ConnectionOptions connection = new ConnectionOptions();
  @Mixin CacheDirectory directory = new CacheDirectory();

  @Option(
      names = "--max-size",
      paramLabel = "SIZE",
      converter = ByteSize.class,
      description =
          "The directory's limit, such as 10G or 512MiB. Default: the last one given, or 10G.")
  @Nullable Long maxBytes;

  @Option(names = "--offline", description = "Never connect; serve only what is cached.")
  boolean offline;

  @Option(
      names = "--cluster",
      paramLabel = "ID",
      description = "With --offline, the cluster to read, as ls names it.")
  @Nullable String cluster;

  @Option(
      names = "--no-disk",
      description = "Cache in memory only and leave no file, for records that may not be kept.")
  boolean noDisk;

  @Option(
      names = "--append-only",
      description =
          "Take the topic as not compacted, unless the broker or its log shows otherwise.")
  boolean appendOnly;

  @Option(
      names = "--compacted-max-age",
      paramLabel = "TIME",
      converter = TimeSpan.class,
      description =
          "The longest that a record is served after compaction has erased it. Default: 5m.")
  @Nullable Duration compactedMaxAge;

  @Option(names = "--stats", description = "Report hits, misses and bytes at the end.")
  boolean stats;

  /** In the order given, each once. */
  List<String> topics() {
    if (topics.isEmpty() || topics.contains("")) {
      throw new CommandException("-t is empty");
    }
    return topics.stream().distinct().toList();
  }

  /** What serializers and deserializers are configured with. */
  Map<String, String> settingsForPlugins(Console console) throws IOException {
    return connection.forPlugins(!offline, console);
  }

  Map<String, Object> config(Console console) throws IOException {
    return connection.config(!offline, console);
  }

  /** Opens the cache, or fails if another process holds its directory. */
  OpenCache open(Console console) throws IOException {
    return open(console, false);
  }

  /** Opens the cache, read-only if another process holds its directory. */
  OpenCache openOrShare(Console console) throws IOException {
    return open(console, true);
  }

  private OpenCache open(Console console, boolean mayShare) throws IOException {
    List<String> names = topics();
    if (noDisk && (offline || maxBytes != null || !directory.isDefault())) {
      throw new CommandException(
          "--no-disk uses no directory, so it cannot go with --dir, --max-size or --offline");
    }
    if (cluster != null && !offline) {
      throw new CommandException("--cluster needs --offline; otherwise the brokers decide");
    }
    RecordCacheBuilder builder = RecordCache.builder(config(console)).offline(offline).jmx(false);
    if (cluster != null) {
      builder.offlineCluster(cluster);
    }
    if (compactedMaxAge != null) {
      builder.compactedMaxAge(compactedMaxAge);
    }
    if (appendOnly) {
      builder.appendOnlyTopics(
          Pattern.compile(names.stream().map(Pattern::quote).collect(Collectors.joining("|"))));
    }
    RecordStorage storage = storage(console, mayShare);
    try {
      Runnable onceStored =
          noDisk || storage.isShared() ? () -> {} : () -> directory.announce(console);
      return new OpenCache(builder.storage(storage).build(), storage, stats, onceStored, console);
    } catch (RuntimeException e) {
      storage.close();
      throw e;
    }
  }

  private RecordStorage storage(Console console, boolean mayShare) throws IOException {
    if (noDisk) {
      return memory();
    }
    try {
      return offline ? directory.openReadOnly(console) : directory.open(console, maxBytes);
    } catch (StorageLockedException e) {
      if (!mayShare) {
        throw e;
      }
      Path path = directory.path(console);
      console.note("another process holds " + path + "; using it read-only");
      RecordStorage held = RecordStorage.readOnly(path);
      return RecordStorage.tiered(memory(), held);
    }
  }

  private static RecordStorage memory() {
    return RecordStorage.inMemory(Math.min(MEMORY_BYTES, Runtime.getRuntime().maxMemory() / 8));
  }
}
