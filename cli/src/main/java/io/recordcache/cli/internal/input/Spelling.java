package io.recordcache.cli.internal.input;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;

/** Finds the word that a mistyped one was meant to be. */
public final class Spelling {
  private Spelling() {}

  /** The end of an error message, such as {@code "; did you mean read?"}; empty if none is near. */
  public static String suggest(String typed, Collection<String> known) {
    String word = typed.toLowerCase(Locale.ROOT);
    int letters = word.replace("-", "").length();
    int tolerated = letters < 2 ? 0 : letters < 4 ? 1 : 2;
    return known.stream()
        .filter(
            other ->
                Math.abs(other.length() - word.length()) <= tolerated || other.startsWith(word))
        .filter(
            other -> (letters >= 3 && other.startsWith(word)) || edits(word, other) <= tolerated)
        .min(Comparator.comparingInt((String other) -> edits(word, other)).thenComparing(s -> s))
        .map(other -> "; did you mean " + other + "?")
        .orElse("");
  }

  /** How many characters must be added, dropped, changed or swapped with a neighbour. */
  private static int edits(String from, String to) {
    int[][] edits = new int[from.length() + 1][to.length() + 1];
    for (int i = 0; i <= from.length(); i++) {
      for (int j = 0; j <= to.length(); j++) {
        if (i == 0 || j == 0) {
          edits[i][j] = i + j;
          continue;
        }
        int changed = edits[i - 1][j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        edits[i][j] = Math.min(changed, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
        if (i > 1
            && j > 1
            && from.charAt(i - 1) == to.charAt(j - 2)
            && from.charAt(i - 2) == to.charAt(j - 1)) {
          edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
      }
    }
    return edits[from.length()][to.length()];
  }
}
