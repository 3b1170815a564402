package io.recordcache.cli.internal.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.HexFormat;

/**
 * Spells out what a terminal would obey instead of showing: control characters other than tabs and
 * line ends, those that reverse the text after them, and bytes that are not UTF-8.
 */
public final class TerminalText {
  private static final HexFormat HEX = HexFormat.of();

  private TerminalText() {}

  /** The bytes in UTF-8, with each of those as {@code \xNN}. */
  public static byte[] escape(byte[] bytes) {
    CharsetDecoder decoder = UTF_8.newDecoder();
    ByteBuffer in = ByteBuffer.wrap(bytes);
    CharBuffer valid = CharBuffer.allocate(bytes.length);
    StringBuilder shown = new StringBuilder();
    while (in.hasRemaining()) {
      CoderResult result = decoder.decode(in, valid.clear(), true);
      shown.append(escape(valid.flip().toString()));
      if (result.isError()) {
        shown.append("\\x").append(HEX.toHexDigits(in.get()));
      }
    }
    return shown.toString().getBytes(UTF_8);
  }

  /** The text, with the UTF-8 bytes of each of those as {@code \xNN}. */
  public static String escape(String text) {
    StringBuilder shown = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (isObeyed(c) && !text.startsWith("\r\n", i)) {
        shown.append(HEX.withPrefix("\\x").formatHex(String.valueOf(c).getBytes(UTF_8)));
      } else {
        shown.append(c);
      }
    }
    return shown.toString();
  }

  /** The same JSON, with each of those as JSON's own escape. They occur only in its strings. */
  public static String escapeJson(String json) {
    StringBuilder shown = new StringBuilder();
    for (int i = 0; i < json.length(); i++) {
      char c = json.charAt(i);
      if (isObeyed(c)) {
        shown.append("\\u").append(HEX.withUpperCase().toHexDigits(c));
      } else {
        shown.append(c);
      }
    }
    return shown.toString();
  }

  private static boolean isObeyed(char c) {
    return (Character.isISOControl(c) && c != '\n' && c != '\t')
        || (c >= 0x202A && c <= 0x202E)
        || (c >= 0x2066 && c <= 0x2069);
  }
}
