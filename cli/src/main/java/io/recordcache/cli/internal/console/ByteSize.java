package io.recordcache.cli.internal.console;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Sizes as {@code du} spells them: {@code G} and {@code GiB} are 1024³, {@code GB} is 1000³. */
public final class ByteSize implements ITypeConverter<Long> {
  private static final String PREFIXES = "KMGTPE";
  private static final Pattern SIZE =
      Pattern.compile("(\\d+(?:\\.\\d+)?)\\h*(?:([" + PREFIXES + "])(I|IB|B)?|B)?");

  @Override
  public Long convert(String text) {
    Matcher size = SIZE.matcher(text.strip().toUpperCase(Locale.ROOT));
    if (!size.matches()) {
      throw new TypeConversionException("'" + text + "' is not a size such as 10G or 512MiB");
    }
    int power = size.group(2) == null ? 0 : PREFIXES.indexOf(size.group(2)) + 1;
    BigDecimal unit = BigDecimal.valueOf("B".equals(size.group(3)) ? 1000 : 1024).pow(power);
    BigInteger bytes = new BigDecimal(size.group(1)).multiply(unit).toBigInteger();
    if (bytes.signum() == 0 || bytes.bitLength() >= Long.SIZE) {
      throw new TypeConversionException(
          "'" + text + "' is too " + (bytes.signum() == 0 ? "small" : "large"));
    }
    return bytes.longValue();
  }

  public static String format(long bytes) {
    if (bytes < 1024) {
      return bytes + " B";
    }
    int power = (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10;
    double amount = bytes / Math.pow(1024, power);
    return String.format(Locale.ROOT, "%.1f %siB", amount, PREFIXES.charAt(power - 1));
  }
}
