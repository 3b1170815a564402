package io.recordcache.cli.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/**
 * The lines of a text as editors and shells save it: UTF-8, UTF-16 or Latin-1, with or without a
 * byte order mark, with any line ending.
 */
public final class TextLines {
  /** Bounds what a file that is not text can cost. A line may hold a bundle of certificates. */
  private static final int MAX_LINE_CHARS = 1 << 20;

  private final String source;
  private final BufferedReader reader;
  private final boolean readsBytes;
  private boolean afterCarriageReturn;
  private int number;

  /** Starts reading, which waits for the first two bytes. */
  public TextLines(String source, InputStream stream) throws IOException {
    InputStream in = new BufferedInputStream(stream);
    in.mark(2);
    int first = in.read();
    int second = first < 0 ? first : in.read();
    in.reset();
    Charset charset = ISO_8859_1;
    if ((first == 0xFF && second == 0xFE) || (first > 0 && second == 0)) {
      charset = UTF_16LE;
    } else if ((first == 0xFE && second == 0xFF) || (first == 0 && second > 0)) {
      charset = UTF_16BE;
    }
    this.source = source;
    this.readsBytes = charset.equals(ISO_8859_1);
    this.reader = new BufferedReader(new InputStreamReader(in, charset));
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
    int c = reader.read();
    if (afterCarriageReturn && c == '\n') {
      c = reader.read();
    }
    if (c < 0) {
      return null;
    }
    number++;
    StringBuilder line = new StringBuilder();
    for (; c >= 0 && c != '\n' && c != '\r'; c = reader.read()) {
      if (c == 0 || line.length() == MAX_LINE_CHARS) {
        throw error(number, "this is not a line of text");
      }
      line.append((char) c);
    }
    afterCarriageReturn = c == '\r';
    String text = readsBytes ? asUtf8IfValid(line.toString()) : line.toString();
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  /** Whether more has arrived already, so that {@link #next} is unlikely to wait. */
  public boolean ready() throws IOException {
    if (afterCarriageReturn && reader.ready()) {
      afterCarriageReturn = false;
      reader.mark(1);
      if (reader.read() != '\n') {
        reader.reset();
      }
    }
    return reader.ready();
  }

  /** The number of the line last returned, from 1. */
  public int number() {
    return number;
  }

  public CommandException error(int line, String problem) {
    return new CommandException(at(line, problem));
  }

  String at(int line, String remark) {
    return source + ", line " + line + ": " + remark;
  }

  private static String asUtf8IfValid(String latin1) {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(latin1.getBytes(ISO_8859_1))).toString();
    } catch (CharacterCodingException e) {
      return latin1;
    }
  }
}
