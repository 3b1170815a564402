package io.recordcache.cli.internal.input;

import io.recordcache.OffsetRange;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.cli.internal.console.TimeSpan;
import java.time.Clock;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.TopicPartition;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * A place in a partition, as {@code -o} names it.
 *
 * @param value an offset, a distance from the end, or milliseconds since the epoch
 */
public record OffsetArgument(Kind kind, long value) {
  public enum Kind {
    OFFSET,
    BEGINNING,
    FROM_END,
    START_TIME,
    END_TIME
  }

  public static final OffsetArgument BEGINNING = new OffsetArgument(Kind.BEGINNING, 0);

  private static final String TIME_FORMS = "milliseconds or like -15m or 2025-03-01T09:30:00Z";

  private static final Pattern ISO_TIME =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d(?::\\d\\d(?:[.,]\\d+)?)?))?"
              + " ?(Z|UTC|[+-]\\d\\d(?::?\\d\\d)?)?");

  /** Reads an option's value, with times that name no zone in the local one. */
  public static final class Converter implements ITypeConverter<OffsetArgument> {
    @Override
    public OffsetArgument convert(String text) {
      return parse(text, Clock.system(ZoneId.systemDefault()));
    }
  }

  /** Reads an option that takes only a time. */
  public static final class TimeConverter implements ITypeConverter<Instant> {
    @Override
    public Instant convert(String text) {
      OptionalLong time = time(text, text, Clock.system(ZoneId.systemDefault()));
      if (time.isEmpty()) {
        throw new TypeConversionException("'" + text + "' is not a time, which is " + TIME_FORMS);
      }
      return Instant.ofEpochMilli(time.getAsLong());
    }
  }

  public static OffsetArgument parse(String text, Clock clock) {
    String word = text.strip().toUpperCase(Locale.ROOT);
    try {
      if (word.equals("BEGINNING")) {
        return BEGINNING;
      } else if (word.equals("END")) {
        return new OffsetArgument(Kind.FROM_END, 0);
      } else if (word.matches("\\d+")) {
        return new OffsetArgument(Kind.OFFSET, Long.parseLong(word));
      } else if (word.matches("-\\d+")) {
        return new OffsetArgument(Kind.FROM_END, Long.parseLong(word.substring(1)));
      }
    } catch (NumberFormatException e) {
      throw tooLarge(text);
    }
    OptionalLong time = time(text.strip().replaceFirst("^[sSeE]@", ""), text, clock);
    if (time.isEmpty()) {
      throw new TypeConversionException(
          "'%s' is not an offset, beginning, end, -N, s@TIME or e@TIME, where TIME is %s%s"
              .formatted(text, TIME_FORMS, Spelling.suggest(text, List.of("beginning", "end"))));
    }
    return new OffsetArgument(
        word.startsWith("E@") ? Kind.END_TIME : Kind.START_TIME, time.getAsLong());
  }

  /** Milliseconds since the epoch; empty if the text has no time's form. Errors quote the whole. */
  private static OptionalLong time(String text, String whole, Clock clock) {
    String time = text.strip().toUpperCase(Locale.ROOT);
    try {
      if (time.matches("\\d+")) {
        return OptionalLong.of(Long.parseLong(time));
      }
      Matcher iso = ISO_TIME.matcher(time);
      if (iso.matches()) {
        return OptionalLong.of(Math.max(0, epochMillis(iso, clock.getZone())));
      }
      if (time.equals("NOW")) {
        return OptionalLong.of(clock.millis());
      }
      if (time.matches("-\\d+[A-Z].*")) {
        Duration ago = new TimeSpan().convert(text.strip().substring(1));
        return OptionalLong.of(Math.max(0, clock.millis() - ago.toMillis()));
      }
      return OptionalLong.empty();
    } catch (NumberFormatException e) {
      throw tooLarge(whole);
    } catch (DateTimeException e) {
      throw new TypeConversionException("'" + whole + "' is not a valid time: " + e.getMessage());
    }
  }

  private static TypeConversionException tooLarge(String text) {
    return new TypeConversionException("'" + text + "' is too large");
  }

  private static long epochMillis(Matcher iso, ZoneId localZone) {
    String time = iso.group(2);
    String zone = iso.group(3);
    return LocalDate.parse(iso.group(1))
        .atTime(time == null ? LocalTime.MIDNIGHT : LocalTime.parse(time.replace(',', '.')))
        .atZone(zone == null ? localZone : ZoneOffset.of(zone.replace("UTC", "Z")))
        .toInstant()
        .toEpochMilli();
  }

  /**
   * The offset that this is in a partition. A time after the last record is the log's end.
   *
   * @param log the log's range, asked for only if it matters
   */
  public long resolve(RecordCache cache, TopicPartition partition, Supplier<OffsetRange> log) {
    return switch (kind) {
      case OFFSET -> value;
      case BEGINNING -> log.get().from();
      case FROM_END -> log.get().to() - value;
      case START_TIME, END_TIME ->
          cache.offsetAt(partition, Instant.ofEpochMilli(value)).orElseGet(() -> log.get().to());
    };
  }

  /**
   * As {@link #resolve}, moved past offsets that hold no record, such as a transaction's marker or
   * a gap of compaction: back if it counts from the end, and on if it is a start. An offset that
   * was named stays, and so does one with no record that way.
   */
  public long resolveToRecord(RecordCache cache, TopicPartition partition) {
    long offset = resolve(cache, partition, () -> cache.offsets(partition));
    boolean isEnd = kind == Kind.FROM_END && value == 0;
    if (kind == Kind.OFFSET || isEnd || offset < 0 || cache.get(partition, offset).isPresent()) {
      return offset;
    }
    try (RecordReader reader =
        kind == Kind.FROM_END
            ? cache.readBackward(partition, offset)
            : cache.read(partition, offset, Long.MAX_VALUE)) {
      return reader.next() ? reader.offset() : offset;
    }
  }
}
