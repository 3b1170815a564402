package io.recordcache.cli.internal.console;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Lengths of time such as {@code 90s}, {@code 15m} and {@code 1h30m}. A day is 24 hours. */
public final class TimeSpan implements ITypeConverter<Duration> {
  private static final Pattern PART = Pattern.compile("(\\d+)(ms|[smhdw])");
  private static final Pattern WHOLE = Pattern.compile("0|(?:" + PART + ")++");
  private static final Map<String, ChronoUnit> UNITS =
      Map.of(
          "ms", ChronoUnit.MILLIS,
          "s", ChronoUnit.SECONDS,
          "m", ChronoUnit.MINUTES,
          "h", ChronoUnit.HOURS,
          "d", ChronoUnit.DAYS,
          "w", ChronoUnit.WEEKS);

  @Override
  public Duration convert(String text) {
    if (!WHOLE.matcher(text.strip()).matches()) {
      throw new TypeConversionException(
          "'" + text + "' is not a length of time such as 500ms, 90s, 15m, 1h30m or 7d");
    }
    long millis = 0;
    try {
      for (Matcher part = PART.matcher(text); part.find(); ) {
        long unit = UNITS.getOrDefault(part.group(2), ChronoUnit.MILLIS).getDuration().toMillis();
        millis = Math.addExact(millis, Math.multiplyExact(Long.parseLong(part.group(1)), unit));
      }
    } catch (ArithmeticException | NumberFormatException e) {
      throw new TypeConversionException("'" + text + "' is too large");
    }
    return Duration.ofMillis(millis);
  }

  /** Rounded down, in the largest unit of which there are two. */
  public static String format(Duration span) {
    if (span.toMinutes() < 2) {
      return span.toSeconds() + "s";
    }
    if (span.toHours() < 2) {
      return span.toMinutes() + "m";
    }
    return span.toDays() < 2 ? span.toHours() + "h" : span.toDays() + "d";
  }
}
