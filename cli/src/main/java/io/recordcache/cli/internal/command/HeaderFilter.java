package io.recordcache.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** One {@code --header NAME=VALUE}. */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record HeaderFilter(String name, byte[] value) {
  static final class Converter implements ITypeConverter<HeaderFilter> {
    @Override
    public HeaderFilter convert(String text) {
      int equals = text.indexOf('=');
      if (equals < 0) {
        throw new TypeConversionException("'" + text + "' is not NAME=VALUE");
      }
      return new HeaderFilter(
          text.substring(0, equals), text.substring(equals + 1).getBytes(UTF_8));
    }
  }

  /** A record may have a name several times, and any of them will do. */
  boolean matches(Headers headers) {
    for (Header header : headers.headers(name)) {
      if (Arrays.equals(header.value(), value)) {
        return true;
      }
    }
    return false;
  }
}
