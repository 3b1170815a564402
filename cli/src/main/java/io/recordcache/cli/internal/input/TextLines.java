package io.recordcache.cli.internal.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import java.io.BufferedInputStream;
import java.io.Flushable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/**
 * The lines of a text in UTF-8, or in UTF-16 if a byte order mark says so, with any line ending.
 *
 * <p>Bytes that are not valid in the encoding fail nothing here, since a comment or an unused
 * column may hold them. Whoever uses a piece of a line first passes it to {@link #requireText}.
 */
public final class TextLines {
  /** Bounds what a file that is not text can cost. A line may hold a bundle of certificates. */
  static final int MAX_LINE_CHARS = 1_000_000;

  /** Stands for invalid bytes. It is half of a surrogate pair, which no valid text has alone. */
  private static final char INVALID = '\uDC00';

  private final String source;
  private final Charset charset;
  private final Reader reader;
  private final Flushable beforeWaiting;
  private final CharBuffer buffer = CharBuffer.allocate(8192).limit(0);
  private boolean afterCarriageReturn;
  private boolean ended;
  private long number;

  /**
   * Starts reading, which waits for the first two bytes.
   *
   * @param beforeWaiting flushed when all that has arrived is read, so that whoever writes a line
   *     and waits for its answer gets it
   */
  public TextLines(String source, InputStream stream, Flushable beforeWaiting) throws IOException {
    // The mark is only looked at: BOMInputStream's own reads would wait for more than a short line.
    InputStream in = new BufferedInputStream(stream);
    in.mark(2);
    String marked =
        BOMInputStream.builder()
            .setInputStream(in)
            .setByteOrderMarks(ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
            .get()
            .getBOMCharsetName();
    in.reset();
    this.source = source;
    this.beforeWaiting = beforeWaiting;
    this.charset = marked == null ? UTF_8 : Charset.forName(marked);
    this.reader =
        new InputStreamReader(
            in,
            charset
                .newDecoder()
                .onMalformedInput(CodingErrorAction.REPLACE)
                .replaceWith(String.valueOf(INVALID)));
  }

  /** The text without the invisible characters around it. */
  public static String strip(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && isPadding(text.charAt(start))) {
      start++;
    }
    while (start < end && isPadding(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(start, end);
  }

  /** Spaces of all widths, and DOS's end of file. */
  private static boolean isPadding(char c) {
    return Character.isWhitespace(c) || Character.isSpaceChar(c) || c == '\u200B' || c == 0x1A;
  }

  /** The next line, or null at the end. */
  public @Nullable String next() throws IOException {
    int c = read();
    if (afterCarriageReturn && c == '\n') {
      c = read();
    }
    if (c < 0) {
      return null;
    }
    number++;
    StringBuilder line = new StringBuilder();
    for (; c >= 0 && c != '\n' && c != '\r'; c = read()) {
      if (line.length() == MAX_LINE_CHARS) {
        throw error(number, "the line is longer than a million characters");
      }
      line.append((char) c);
    }
    afterCarriageReturn = c == '\r';
    // Files that were joined have a byte order mark each.
    return line.substring(!line.isEmpty() && line.charAt(0) == '\uFEFF' ? 1 : 0);
  }

  private int read() throws IOException {
    if (!buffer.hasRemaining() && !ended) {
      if (!reader.ready()) {
        beforeWaiting.flush();
      }
      ended = reader.read(buffer.clear()) < 0;
      buffer.flip();
    }
    return ended ? -1 : buffer.get();
  }

  /** The number of the line last returned, from 1. */
  public long number() {
    return number;
  }

  /** Fails unless a piece of a line was valid in the file's encoding. It never quotes the piece. */
  public void requireText(long line, String piece) {
    String problem = whyNotText(piece);
    if (problem != null) {
      throw error(line, problem);
    }
  }

  /** Null if the piece is valid text. */
  @Nullable String whyNotText(String piece) {
    if (piece.indexOf(0) >= 0) {
      return "this has zero bytes, as a workbook or UTF-16 without a byte order mark has;"
          + " save the file as text in UTF-8";
    }
    return piece.indexOf(INVALID) >= 0 && piece.codePoints().anyMatch(c -> c == INVALID)
        ? "this is not valid " + charset + "; save the file as UTF-8"
        : null;
  }

  public CommandException error(long line, String problem) {
    return new CommandException(at(line, problem));
  }

  String at(long line, String remark) {
    return source + ", line " + line + ": " + remark;
  }
}
