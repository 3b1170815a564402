package io.recordcache.cli.internal.input;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.TimeSpan;
import io.recordcache.cli.internal.input.OffsetArgument.Kind;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class OptionValuesTest {
  private static final Clock BERLIN =
      Clock.fixed(Instant.ofEpochMilli(1_700_000_000_000L), ZoneId.of("Europe/Berlin"));

  @ParameterizedTest
  @CsvSource({
    "42, OFFSET, 42",
    "beginning, BEGINNING, 0",
    "end, FROM_END, 0",
    "-5, FROM_END, 5",
    "s@1700000000000, START_TIME, 1700000000000",
    "e@17, END_TIME, 17",
    "s@2023-11-14T22:13:20Z, START_TIME, 1700000000000",
    "2023-11-14t22:13:20.123z, START_TIME, 1700000000123",
    "e@2023-11-14T23:13:20+01:00, END_TIME, 1700000000000",
    "e@2023-11-14 17:13:20 -0500, END_TIME, 1700000000000",
    "s@2023-11-14 22:13 UTC, START_TIME, 1699999980000",
    "s@2023-11-14T23:13:20, START_TIME, 1700000000000",
    "s@2023-11-15, START_TIME, 1700002800000",
    "s@-15m, START_TIME, 1699999100000",
    "-1h30m, START_TIME, 1699994600000",
    "e@-2d, END_TIME, 1699827200000",
    "e@now, END_TIME, 1700000000000",
    "s@-9999w, START_TIME, 0",
    "s@1960-01-01, START_TIME, 0"
  })
  void readsAPosition(String text, Kind kind, long value) {
    assertThat(OffsetArgument.parse(text, BERLIN)).isEqualTo(new OffsetArgument(kind, value));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "stored",
        "1.5",
        "s@",
        "s@-1",
        "x@5",
        "01/02/2024",
        "s@2023-02-30",
        "s@2023-01-01T25:00",
        "99999999999999999999"
      })
  void refusesWhatIsNoPosition(String text) {
    assertThatThrownBy(() -> OffsetArgument.parse(text, BERLIN))
        .isInstanceOf(TypeConversionException.class)
        .hasMessageContaining("'" + text + "'");
  }

  @ParameterizedTest
  @CsvSource({
    "10G, 10737418240, 10.0 GiB",
    "512MiB, 536870912, 512.0 MiB",
    "512Mi, 536870912, 512.0 MiB",
    "1.5 k, 1536, 1.5 KiB",
    "2GB, 2000000000, 1.9 GiB",
    "1000, 1000, 1000 B",
    "7E, 8070450532247928832, 7.0 EiB"
  })
  void readsAndWritesASize(String text, long bytes, String formatted) {
    assertThat(new ByteSize().convert(text)).isEqualTo(bytes);
    assertThat(ByteSize.format(bytes)).isEqualTo(formatted);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "G", "0", "-1G", "1,5G", "10X", "8E"})
  void refusesWhatIsNoSize(String text) {
    assertThatThrownBy(() -> new ByteSize().convert(text))
        .isInstanceOf(TypeConversionException.class)
        .hasMessageContaining("'" + text + "'");
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0, 0s",
    "500ms, 500, 0s",
    "90s, 90000, 90s",
    "1h30m, 5400000, 90m",
    "1w, 604800000, 7d"
  })
  void readsAndWritesALengthOfTime(String text, long millis, String formatted) {
    assertThat(new TimeSpan().convert(text)).hasMillis(millis);
    assertThat(TimeSpan.format(Duration.ofMillis(millis))).isEqualTo(formatted);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "5", "m", "-5m", "1.5h", "1M", "5 minutes", "99999999999999999w"})
  void refusesWhatIsNoLengthOfTime(String text) {
    assertThatThrownBy(() -> new TimeSpan().convert(text))
        .isInstanceOf(TypeConversionException.class)
        .hasMessageContaining("'" + text + "'");
  }
}
