package io.recordcache.internal.pages.fsst;

import static io.recordcache.internal.pages.fsst.SymbolTable.ESCAPE;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Replaces the longest symbol at each position by its code. Immutable.
 *
 * <p>A symbol is found by a hash of its first three bytes, or of all if it has fewer. A slot holds
 * one symbol, so a position costs three looks at most; a symbol whose slot is taken is left out.
 */
public final class SymbolEncoder {
  private static final int HASHED_BYTES = 3;
  private static final int SLOT_BITS = 12;

  private final byte[] codes = new byte[1 << SLOT_BITS];
  private final SymbolTable table;

  /** Takes as many of the symbols as fit, preferring the earlier ones. */
  SymbolEncoder(List<Symbol> candidates) {
    Arrays.fill(codes, (byte) ESCAPE);
    List<Symbol> taken = new ArrayList<>();
    for (Symbol symbol : candidates) {
      int slot = slot(symbol.bytes(), Math.min(symbol.length(), HASHED_BYTES));
      if (taken.size() < ESCAPE && codes[slot] == (byte) ESCAPE) {
        codes[slot] = (byte) taken.size();
        taken.add(symbol);
      }
    }
    table = new SymbolTable(taken);
  }

  /** The table that decodes this encoder's output. */
  public SymbolTable table() {
    return table;
  }

  /**
   * Encodes {@code in[start, end)} at {@code out[at]}, where there must be room for twice as much.
   *
   * @return where the output ends
   */
  public int encode(byte[] in, int start, int end, byte[] out, int at) {
    int written = at;
    for (int read = start; read < end; ) {
      int code = match(Symbol.wordAt(in, read), end - read);
      out[written++] = (byte) code;
      if (code == ESCAPE) {
        out[written++] = in[read++];
      } else {
        read += table.lengths[code];
      }
    }
    return written;
  }

  /** How many bytes the next code stands for. */
  int matchLength(long word, int available) {
    return Math.max(1, table.lengths[match(word, available)]);
  }

  private int match(long word, int available) {
    for (int hashed = HASHED_BYTES; hashed > 0; hashed--) {
      int code = codes[slot(word, hashed)] & 0xFF;
      int length = table.lengths[code];
      if (code != ESCAPE
          && length <= available
          && Symbol.prefix(word, length) == table.symbols[code]) {
        return code;
      }
    }
    return ESCAPE;
  }

  private static int slot(long word, int hashed) {
    int key = (int) Symbol.prefix(word, hashed) | hashed << 24;
    return (key * 0x9E3779B1) >>> (Integer.SIZE - SLOT_BITS);
  }
}
