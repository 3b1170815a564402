package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.console.Logging;
import io.recordcache.cli.internal.console.ServerLog;
import io.recordcache.cli.internal.console.TimeSpan;
import io.recordcache.cli.internal.directory.CacheDirectory;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.limits.Limits;
import io.recordcache.proxy.internal.server.ProxyServer;
import io.recordcache.proxy.internal.server.ProxySettings;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "serve",
    description = "Runs a caching proxy that any Kafka client can use in place of the brokers.",
    footer = {
      "  recordcache serve -b kafka:9092",
      "  recordcache serve -b kafka:9092 --dir /var/cache/kafka --max-size 200G \\",
      "      --listen 0.0.0.0:19092 --advertise cache.example.com",
      "  kcat -C -b 127.0.0.1:19092 -t orders"
    })
public final class ServeCommand extends Subcommand {
  private static final long DEFAULT_MEMORY_BYTES = 256 << 20;

  @Mixin ConnectionOptions connection = new ConnectionOptions();
  @Mixin ListenOptions listen = new ListenOptions();
  @Mixin CacheDirectory directory = new CacheDirectory();

  @Option(
      names = "--max-size",
      paramLabel = "SIZE",
      converter = ByteSize.class,
      description = "The directory's limit, such as 200G. Default: the last one given, or 10G.")
  @Nullable Long maxBytes;

  @Option(
      names = "--memory",
      paramLabel = "SIZE",
      description = "Heap in front of the disk, or 0. Default: 256M, or an eighth of the heap.",
      converter = SizeOrNone.class)
  @Nullable Long memoryBytes;

  @Option(
      names = "--max-staleness",
      paramLabel = "TIME",
      converter = TimeSpan.class,
      description = "How long a broker's confirmation of a partition lasts. Default: 5s.")
  @Nullable Duration maxStaleness;

  @Option(
      names = "--compacted-max-age",
      paramLabel = "TIME",
      converter = TimeSpan.class,
      description =
          "The longest that a record is served after compaction has erased it. Default: 5m.")
  @Nullable Duration compactedMaxAge;

  @Option(
      names = "--max-age",
      paramLabel = "TIME",
      converter = TimeSpan.class,
      description = "How long any batch is served. Default: no limit.")
  @Nullable Duration maxAge;

  @Option(
      names = "--topics",
      paramLabel = "REGEX",
      description = "Cache only topics whose whole name matches. Default: all.")
  @Nullable Pattern topics;

  @Option(
      names = "--append-only",
      paramLabel = "REGEX",
      description = "Topics to take as not compacted, unless the broker or a log shows otherwise.")
  @Nullable Pattern appendOnly;

  @Option(
      names = "--log-format",
      paramLabel = "text|json",
      converter = LogFormat.class,
      description = "How lines are written to standard error. Default: text.")
  ServerLog.Format logFormat = ServerLog.Format.TEXT;

  @Option(
      names = OptionSources.FILE_OPTION,
      paramLabel = "FILE",
      description =
          "Options as name=value lines, without the dashes. Variables such as RECORDCACHE_MAX_SIZE"
              + " win over it, and flags over both.")
  @Nullable Path optionsFile;

  @Spec @Nullable CommandSpec spec;

  static final class LogFormat implements ITypeConverter<ServerLog.Format> {
    @Override
    public ServerLog.Format convert(String text) {
      return switch (text.toLowerCase(Locale.ROOT)) {
        case "text" -> ServerLog.Format.TEXT;
        case "json" -> ServerLog.Format.JSON;
        default -> throw new TypeConversionException("'" + text + "' is neither text nor json");
      };
    }
  }

  static final class SizeOrNone implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      return text.equals("0") ? 0L : new ByteSize().convert(text);
    }
  }

  @Override
  public int run(Console console) {
    OptionSources sources = new OptionSources(Objects.requireNonNull(spec), new ServeCommand());
    try {
      sources.apply(console.environment());
      Logging.forServer(logFormat, console);
      return serve(console);
    } catch (IOException | RuntimeException e) {
      throw new CommandException(sources.explain(ErrorLine.describe(e)));
    }
  }

  private int serve(Console console) throws IOException {
    Map<String, String> given = connection.untranslated(true, console);
    ListenOptions.refuseLogin(given);
    Map<String, Object> config = connection.config(true, console);
    ProxySettings settings = listen.settings(config, given, directory.path(console), console);
    RecordCacheBuilder builder = builder(config);
    RecordStorage storage = storage(console);
    FetchService.Built<RecordCache> built;
    try {
      built = FetchService.build(builder.storage(storage));
    } catch (RuntimeException e) {
      storage.close();
      throw e;
    }
    try (StopSignal signal = new StopSignal()) {
      try (RecordCache cache = built.cache();
          ControlServer control =
              new ControlServer(directory.path(console), built, storage, console);
          ProxyServer server =
              ProxyServer.start(settings, cache, built.service(), storage::isHung)) {
        control.start();
        console.note("serving " + config.get("bootstrap.servers") + " at " + server.address());
        signal.await();
      }
      signal.stoppedCleanly();
    }
    return DONE;
  }

  private RecordCacheBuilder builder(Map<String, Object> config) {
    // The cache itself connects to nothing: it fetches over each client's connection.
    RecordCacheBuilder builder =
        RecordCache.builder(
                Map.of(
                    "bootstrap.servers", Objects.requireNonNull(config.get("bootstrap.servers"))))
            .jmx(false)
            .readAheadBytes(Limits.memoryBytes() / 6);
    Optional.ofNullable(maxStaleness).ifPresent(builder::maxStaleness);
    Optional.ofNullable(compactedMaxAge).ifPresent(builder::compactedMaxAge);
    Optional.ofNullable(maxAge).ifPresent(builder::maxAge);
    Optional.ofNullable(topics).ifPresent(builder::topics);
    Optional.ofNullable(appendOnly).ifPresent(builder::appendOnlyTopics);
    return builder;
  }

  private RecordStorage storage(Console console) throws IOException {
    long heap = Runtime.getRuntime().maxMemory();
    long memory = memoryBytes != null ? memoryBytes : Math.min(DEFAULT_MEMORY_BYTES, heap / 8);
    // Buffers may take a third of the heap, and batches on their way to the disk a fifth.
    if (memory > heap / 3) {
      throw new CommandException(
          "--memory %s is more than a third of the heap of %s; run java with a larger -Xmx"
              .formatted(ByteSize.format(memory), ByteSize.format(heap)));
    }
    RecordStorage disk = directory.open(console, maxBytes);
    directory.announce(console);
    return memory == 0 ? disk : RecordStorage.tiered(RecordStorage.inMemory(memory), disk);
  }
}
