package io.recordcache.internal.pages.fsst;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Samples the records that it is shown, and makes a new encoder whenever its sample is full. One
 * thread at a time.
 *
 * <p>Training takes milliseconds, on the thread that completes the sample. The first comes after
 * some 400 KB, so a small working set never pays for one. Later ones come further apart, until
 * there is one for every 25 MB or so, which follows data that changes for a tenth of the cost of
 * encoding it.
 */
public final class SymbolTrainer {
  /** The most heap that one keeps: its sample and its encoder. */
  public static final int HEAP_BYTES = 40 << 10;

  private static final int SAMPLE_BYTES = 30 << 10;
  private static final int MAX_PIECE_BYTES = 1024;
  private static final int PIECE_OVERHEAD_BYTES = 24;
  private static final int FIRST_STRIDE = 16;
  private static final int LAST_STRIDE = 1024;
  private static final int ROUNDS = 6;

  /** A string that is rarer in the sample is likely to be there by chance. */
  private static final int MIN_COUNT = 3;

  /** A byte without a code costs two, and breaks the decoder's stride as well. */
  private static final int SINGLE_BYTE_WEIGHT = 4;

  private @Nullable SymbolEncoder encoder;

  // One byte in every stride is sampled.
  private final List<byte[]> sample = new ArrayList<>();
  private int sampleBytes;
  private int stride = FIRST_STRIDE;
  private int bytesToSkip;

  /** The latest encoder, or null until enough has been seen. */
  public @Nullable SymbolEncoder encoder() {
    return encoder;
  }

  /** Shows it the record in {@code array[start, end)}. */
  public void observe(byte[] array, int start, int end) {
    if (bytesToSkip >= end - start) {
      bytesToSkip -= end - start;
      return;
    }
    byte[] piece = new byte[Math.min(end - start, MAX_PIECE_BYTES)];
    System.arraycopy(
        array, Math.min(start + bytesToSkip, end - piece.length), piece, 0, piece.length);
    sample.add(piece);
    sampleBytes += piece.length + PIECE_OVERHEAD_BYTES;
    bytesToSkip = piece.length * stride;
    if (sampleBytes < SAMPLE_BYTES) {
      return;
    }
    encoder = train(sample);
    sample.clear();
    sampleBytes = 0;
    stride = Math.min(4 * stride, LAST_STRIDE);
  }

  /**
   * Each round encodes the sample with the last round's symbols, and keeps those, or joins of two
   * neighbours, that cover most of it. The last round joins none, so its counts are of real uses.
   */
  static SymbolEncoder train(List<byte[]> sample) {
    SymbolEncoder trained = new SymbolEncoder(List.of());
    for (int round = 1; round <= ROUNDS; round++) {
      Map<Symbol, Candidate> candidates = new HashMap<>();
      for (byte[] piece : sample) {
        count(piece, trained, round < ROUNDS, candidates);
      }
      trained =
          new SymbolEncoder(
              candidates.values().stream()
                  .filter(candidate -> candidate.count >= MIN_COUNT)
                  .sorted(Comparator.comparingInt(Candidate::gain).reversed())
                  .map(candidate -> candidate.symbol)
                  .toList());
    }
    return trained;
  }

  private static void count(
      byte[] piece, SymbolEncoder encoder, boolean join, Map<Symbol, Candidate> candidates) {
    int previous = Symbol.MAX_LENGTH;
    for (int at = 0; at < piece.length; at += previous) {
      long word = Symbol.wordAt(piece, at);
      int length = encoder.matchLength(word, piece.length - at);
      count(word, length, candidates);
      if (length > 1) {
        count(word, 1, candidates);
      }
      if (join && previous < Symbol.MAX_LENGTH) {
        int joined = Math.min(previous + length, Symbol.MAX_LENGTH);
        count(Symbol.wordAt(piece, at - previous), joined, candidates);
      }
      previous = length;
    }
  }

  private static void count(long word, int length, Map<Symbol, Candidate> candidates) {
    candidates.computeIfAbsent(new Symbol(Symbol.prefix(word, length), length), Candidate::new)
        .count++;
  }

  private static final class Candidate {
    final Symbol symbol;
    int count;

    Candidate(Symbol symbol) {
      this.symbol = symbol;
    }

    int gain() {
      return count * (symbol.length() == 1 ? SINGLE_BYTE_WEIGHT : symbol.length());
    }
  }
}
