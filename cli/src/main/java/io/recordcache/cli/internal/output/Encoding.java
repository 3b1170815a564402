package io.recordcache.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.HexFormat;
import java.util.Locale;

/** How the bytes of a key or a value are written as text. */
public enum Encoding {
  /** As UTF-8. In JSON, bytes that are not UTF-8 become Base64. */
  AUTO,
  BASE64,
  HEX;

  /**
   * The bytes that a text stands for. Hex may start as Java and SQL, or psql, print it.
   *
   * @throws IllegalArgumentException if it is not in this encoding
   */
  public byte[] decode(String text) {
    return switch (this) {
      case AUTO -> text.getBytes(UTF_8);
      case BASE64 -> Base64.getDecoder().decode(text.strip());
      case HEX -> HexFormat.of().parseHex(text.strip().replaceFirst("^[0\\\\][xX]", ""));
    };
  }

  /** The name in options and in JSON. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
