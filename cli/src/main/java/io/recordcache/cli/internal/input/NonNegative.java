package io.recordcache.cli.internal.input;

import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads a count or an offset. */
public final class NonNegative implements ITypeConverter<Long> {
  /** Reads a partition's number. */
  public static final class Int implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      return (int) parse(text, Integer.MAX_VALUE);
    }
  }

  @Override
  public Long convert(String text) {
    return parse(text, Long.MAX_VALUE);
  }

  private static long parse(String text, long max) {
    long value;
    try {
      value = Long.parseLong(text.strip());
    } catch (NumberFormatException e) {
      value = -1;
    }
    if (value < 0 || value > max) {
      throw new TypeConversionException("'" + text + "' is not a whole number from 0 to " + max);
    }
    return value;
  }
}
