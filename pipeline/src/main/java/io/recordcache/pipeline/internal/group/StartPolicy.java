package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.internal.support.ArgumentChecks;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.jspecify.annotations.Nullable;

/**
 * Where a partition starts when it has no mark, or one that does not fit. The consumer itself runs
 * with {@code auto.offset.reset=none}, because under any other value it moves past a deleted or
 * truncated range without a word; the user's value is applied here.
 *
 * @param reset what {@code auto.offset.reset} asks for, or null for {@code none}
 */
public record StartPolicy(
    @Nullable Supplier<OffsetSpec> reset,
    boolean ignoreGroupOffsets,
    boolean earliestIfUnfit,
    UnfitMarkFactory unfitMarks) {
  private static final String BY_DURATION = "by_duration:";

  public static @Nullable Supplier<OffsetSpec> parseReset(String value) {
    return switch (value) {
      case "none" -> null;
      case "earliest" -> OffsetSpec::earliest;
      case "latest" -> OffsetSpec::latest;
      default -> {
        Duration back = parseDuration(value);
        yield () ->
            OffsetSpec.forTimestamp(Math.max(0, System.currentTimeMillis() - back.toMillis()));
      }
    };
  }

  private static Duration parseDuration(String value) {
    String problem =
        "auto.offset.reset must be earliest, latest, none or like by_duration:PT1H: " + value;
    if (!value.startsWith(BY_DURATION)) {
      throw new IllegalArgumentException(problem);
    }
    try {
      return Duration.ofNanos(
          ArgumentChecks.nanos(
              "auto.offset.reset", Duration.parse(value.substring(BY_DURATION.length()))));
    } catch (DateTimeParseException e) {
      throw new IllegalArgumentException(problem, e);
    }
  }
}
