package io.recordcache.cli.internal.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.regex.Matcher.quoteReplacement;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * Spells out what a terminal would obey instead of showing: control characters other than tabs and
 * line ends, those that reverse the text after them, and bytes that are not UTF-8.
 */
public final class TerminalText {
  private static final HexFormat HEX = HexFormat.of().withPrefix("\\x");
  private static final Pattern OBEYED =
      Pattern.compile("(?!\r\n|[\n\t])[\\p{Cc}\\x{202A}-\\x{202E}\\x{2066}-\\x{2069}]");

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
        shown.append(HEX.formatHex(new byte[] {in.get()}));
      }
    }
    return shown.toString().getBytes(UTF_8);
  }

  /** The text, with the UTF-8 bytes of each of those as {@code \xNN}. */
  public static String escape(String text) {
    return OBEYED
        .matcher(text)
        .replaceAll(c -> quoteReplacement(HEX.formatHex(c.group().getBytes(UTF_8))));
  }

  /** The same JSON, with each of those as JSON's own escape. They occur only in its strings. */
  public static String escapeJson(String json) {
    return OBEYED
        .matcher(json)
        .replaceAll(c -> quoteReplacement("\\u%04X".formatted((int) c.group().charAt(0))));
  }
}
