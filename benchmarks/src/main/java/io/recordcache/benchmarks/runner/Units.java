package io.recordcache.benchmarks.runner;

import java.math.BigDecimal;
import java.math.MathContext;

/** Writes measurements to three significant digits, in ASCII so that any console shows them. */
public final class Units {
  private static final MathContext DIGITS = new MathContext(3);

  private Units() {}

  public static String number(double value) {
    return rounded(value).stripTrailingZeros().toPlainString();
  }

  public static String ratio(double value) {
    return number(value) + "x";
  }

  public static String perSecond(double count) {
    return scaled(count, "a second", "k/s", "M/s");
  }

  public static String time(double nanos) {
    return scaled(nanos, "ns", "us", "ms", "s");
  }

  public static String bytes(double bytes) {
    return scaled(bytes, "B", "kB", "MB", "GB");
  }

  private static String scaled(double value, String... units) {
    int unit = 0;
    double scaled = rounded(value).doubleValue();
    for (; scaled >= 1000 && unit < units.length - 1; unit++) {
      scaled /= 1000;
    }
    return number(scaled) + " " + units[unit];
  }

  private static BigDecimal rounded(double value) {
    return BigDecimal.valueOf(value).round(DIGITS);
  }
}
