package io.recordcache.cli.internal.command;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Rewrites the two things that a kcat command line has and picocli would misread. */
public final class KcatLine {
  /** The flags that take no value, which may be joined, as in {@code -Ceq}. */
  private static final String FLAGS = "[CeqZuJv]*";

  private static final Pattern CONSUME = Pattern.compile("-" + FLAGS + "C" + FLAGS);
  private static final Pattern EQUALS_AS_DELIMITER =
      Pattern.compile("(-" + FLAGS + "[KD])(=.*)", Pattern.DOTALL);

  private KcatLine() {}

  /**
   * A line with {@code -C} and no command becomes a {@code read}, and in {@code -K=} the sign is
   * the delimiter.
   */
  public static List<String> rewrite(String... args) {
    List<String> words = new ArrayList<>();
    for (String arg : args) {
      Matcher joined = EQUALS_AS_DELIMITER.matcher(arg);
      words.addAll(joined.matches() ? List.of(joined.group(1), joined.group(2)) : List.of(arg));
    }
    if (words.stream().anyMatch(CONSUME.asMatchPredicate()) && words.get(0).startsWith("-")) {
      words.addAll(0, List.of("read", ReadCommand.AS_KCAT));
    }
    return words;
  }
}
