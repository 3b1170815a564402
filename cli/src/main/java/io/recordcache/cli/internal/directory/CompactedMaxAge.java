package io.recordcache.cli.internal.directory;

import io.recordcache.cli.internal.console.TimeSpan;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * How long what is cached of a compacted topic may be served. The directory remembers what {@code
 * warm} was given for each topic, or the next {@code read} would download it all again.
 */
public final class CompactedMaxAge {
  private static final long DEFAULT_MS = Duration.ofMinutes(5).toMillis();

  @Option(
      names = "--compacted-max-age",
      paramLabel = "TIME",
      converter = TimeSpan.class,
      description =
          "How long to serve what is cached of a compacted topic, such as 12h. Default: the last"
              + " one given to warm for the topic, or 5m.")
  @Nullable Duration given;

  /** Each topic's, in milliseconds. */
  public ToLongFunction<String> byTopic(Path directory) {
    if (given != null) {
      long givenMs = given.toMillis();
      return topic -> givenMs;
    }
    Map<String, Long> kept = new KeptSettings(directory).maxAgesMs();
    return topic -> kept.getOrDefault(topic, DEFAULT_MS);
  }

  /** The one for a cache that reads all these topics: the shortest. */
  public Duration of(Collection<String> topics, Path directory) {
    return Duration.ofMillis(
        topics.stream().mapToLong(byTopic(directory)).min().orElse(DEFAULT_MS));
  }

  /** Remembers it, if it was given. The caller holds the directory. */
  public void keep(Collection<String> topics, Path directory) throws IOException {
    if (given != null) {
      KeptSettings kept = new KeptSettings(directory);
      Map<String, Long> maxAgesMs = kept.maxAgesMs();
      for (String topic : topics) {
        maxAgesMs.put(topic, given.toMillis());
      }
      kept.keepMaxAgesMs(maxAgesMs);
    }
  }

  /** The caller holds the directory. */
  public static void forget(Predicate<String> topics, Path directory) throws IOException {
    KeptSettings kept = new KeptSettings(directory);
    Map<String, Long> maxAgesMs = kept.maxAgesMs();
    if (maxAgesMs.keySet().removeIf(topics)) {
      kept.keepMaxAgesMs(maxAgesMs);
    }
  }
}
