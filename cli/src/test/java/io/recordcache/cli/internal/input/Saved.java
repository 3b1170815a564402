package io.recordcache.cli.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

/** The ways in which people and their editors save one and the same text. */
enum Saved {
  CLEAN,
  BYTE_ORDER_MARK,
  CRLF,
  CR,
  NO_FINAL_NEWLINE,
  SPACES,
  BLANK_LINES_AND_COMMENTS,
  DOS_END_OF_FILE,
  UTF_16_FROM_POWERSHELL,
  UTF_16_BIG_ENDIAN,
  WINDOWS_1252_COMMENT;

  byte[] bytes(String text) {
    return switch (this) {
      case CLEAN -> text.getBytes(UTF_8);
      case BYTE_ORDER_MARK -> ("\uFEFF" + text).getBytes(UTF_8);
      case CRLF -> text.replace("\n", "\r\n").getBytes(UTF_8);
      case CR -> text.replace("\n", "\r").getBytes(UTF_8);
      case NO_FINAL_NEWLINE -> text.stripTrailing().getBytes(UTF_8);
      case SPACES -> ("  " + text.replace("\n", " \t\n  ")).getBytes(UTF_8);
      case BLANK_LINES_AND_COMMENTS ->
          ("\n# notes = C:\\\n \n" + text + "\n\n  # the end").getBytes(UTF_8);
      case DOS_END_OF_FILE -> (text + "\u001A").getBytes(UTF_8);
      case UTF_16_FROM_POWERSHELL -> ("\uFEFF" + text.replace("\n", "\r\n")).getBytes(UTF_16LE);
      case UTF_16_BIG_ENDIAN -> ("\uFEFF" + text).getBytes(UTF_16BE);
      case WINDOWS_1252_COMMENT ->
          ("# f\u00fcr 5 \u0080\n" + new String(text.getBytes(UTF_8), ISO_8859_1))
              .getBytes(ISO_8859_1);
    };
  }
}
