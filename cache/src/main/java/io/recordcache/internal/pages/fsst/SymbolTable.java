package io.recordcache.internal.pages.fsst;

import java.util.List;

/**
 * What each code stands for. Encoded data is a series of one-byte codes; the code 255 says that the
 * next byte stands for itself. Immutable.
 */
public final class SymbolTable {
  /** The heap that one table takes. */
  public static final int HEAP_BYTES = 2400;

  static final int ESCAPE = 255;

  final long[] symbols = new long[256];
  final byte[] lengths = new byte[256];

  SymbolTable(List<Symbol> byCode) {
    for (int code = 0; code < byCode.size(); code++) {
      symbols[code] = byCode.get(code).bytes();
      lengths[code] = (byte) byCode.get(code).length();
    }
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
