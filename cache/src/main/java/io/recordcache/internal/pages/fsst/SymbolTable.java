package io.recordcache.internal.pages.fsst;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;

/**
 * What each code stands for. Encoded data is a series of one-byte codes; the code 255 says that the
 * next byte stands for itself. Immutable.
 */
public final class SymbolTable {
  /** The heap that one table takes. */
  public static final int HEAP_BYTES = 2400;

  /** The size in a storage: 256 symbols as int64, first byte lowest, then their lengths as int8. */
  public static final int STORED_BYTES = 256 * (Long.BYTES + 1);

  static final int ESCAPE = 255;

  private static final SecureRandom IDS = new SecureRandom();

  final long[] symbols = new long[256];
  final byte[] lengths = new byte[256];

  private final long id;

  /** Reads what {@link #writeTo} wrote. */
  public SymbolTable(long id, ByteBuffer in) {
    this.id = id;
    Arrays.setAll(symbols, code -> in.getLong());
    in.get(lengths);
  }

  SymbolTable(List<Symbol> byCode) {
    id = 1 + IDS.nextLong(1L << 60);
    for (int code = 0; code < byCode.size(); code++) {
      symbols[code] = byCode.get(code).bytes();
      lengths[code] = (byte) byCode.get(code).length();
    }
  }

  /** A random number from 1 to 2^60 that names this table, in later processes too. */
  public long id() {
    return id;
  }

  /** Writes {@link #STORED_BYTES}. */
  public void writeTo(ByteBuffer out) {
    Arrays.stream(symbols).forEach(out::putLong);
    out.put(lengths);
  }

  /**
   * Decodes {@code in[start, end)} to the start of a new array, which has some bytes to spare.
   *
   * @param maxBytes no less than the decoded size
   */
  public byte[] decode(byte[] in, int start, int end, int maxBytes) {
    // Each symbol is stored as a whole word, and the next one overwrites the excess.
    byte[] out =
        new byte[Math.min(maxBytes, Symbol.MAX_LENGTH * (end - start)) + Symbol.MAX_LENGTH];
    int size = 0;
    // In locals, or the JIT would load the fields again after each store.
    long[] words = symbols;
    byte[] wordLengths = lengths;
    for (int at = start; at < end; at += 2) {
      // The JIT unrolls a loop of even steps, and the masks spare it the tables' bounds checks.
      for (; at < end; at++) {
        int code = in[at] & 0xFF;
        if (code == ESCAPE) {
          out[size++] = in[at + 1];
          break;
        }
        Symbol.WORD.set(out, size, words[code & (words.length - 1)]);
        size += wordLengths[code & (wordLengths.length - 1)];
      }
    }
    return out;
  }
}
