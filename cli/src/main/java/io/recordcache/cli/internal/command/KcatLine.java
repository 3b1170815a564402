package io.recordcache.cli.internal.command;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a kcat command line, which has {@code -C} and no command, as the {@code read} that does
 * what kcat would. kcat parses with getopt, and of an option that is repeated it keeps the last.
 */
public final class KcatLine {
  /** Flags, which may be joined, and after them perhaps one option and the start of its value. */
  private static final Pattern SHORT_OPTIONS =
      Pattern.compile("-(?=.)([CeEqZuJv]*+)(?:([btpocmfDKFXk])(.*))?", Pattern.DOTALL);

  /** A flag, an option and its value, or any other word. */
  private record Argument(String name, @Nullable String value) {}

  private KcatLine() {}

  /** Whether these words came from kcat's line, in which a value may look like an option. */
  public static boolean isRewritten(List<String> words) {
    return words.size() > 1 && words.get(1).equals(ReadCommand.AS_KCAT);
  }

  /** Any other line stays as it is, except that in {@code -K=} the sign is the delimiter. */
  public static List<String> rewrite(String... args) {
    List<Argument> arguments = parse(args);
    List<String> words = new ArrayList<>();
    if (!arguments.contains(new Argument("-C", null)) || !args[0].startsWith("-")) {
      for (String arg : args) {
        int sign = arg.matches("(?s)-[CeEqZuJv]*[KD]=.*") ? arg.indexOf('=') : -1;
        words.addAll(
            sign < 0 ? List.of(arg) : List.of(arg.substring(0, sign), arg.substring(sign)));
      }
      return words;
    }
    words.addAll(List.of("read", ReadCommand.AS_KCAT));
    for (Argument argument : thoseThatCount(arguments)) {
      words.add(argument.name());
      if (argument.value() != null) {
        words.add(argument.value());
      }
    }
    return words;
  }

  private static List<Argument> parse(String[] args) {
    List<Argument> arguments = new ArrayList<>();
    for (int next = 0; next < args.length; ) {
      String word = args[next++];
      Matcher parts = SHORT_OPTIONS.matcher(word);
      if (!parts.matches()) {
        arguments.add(new Argument(word, null));
        continue;
      }
      parts.group(1).chars().forEach(flag -> arguments.add(new Argument("-" + (char) flag, null)));
      if (parts.group(2) != null) {
        String value =
            !parts.group(3).isEmpty() ? parts.group(3) : next < args.length ? args[next++] : null;
        arguments.add(new Argument("-" + parts.group(2), value));
      }
    }
    return arguments;
  }

  private static List<Argument> thoseThatCount(List<Argument> arguments) {
    // An argument that a later one replaces has its name as its key, and any other its position.
    Map<Object, Argument> last = new LinkedHashMap<>();
    for (int i = 0; i < arguments.size(); i++) {
      Argument argument = arguments.get(i);
      String value = String.valueOf(argument.value());
      if (argument.name().equals("-o")) {
        last.put(value.matches("[se]@.*") ? "-o " + value.charAt(0) : "-o", argument);
      } else {
        last.put(argument.name().matches("-[CeEqZuJvbcmfDK]") ? argument.name() : i, argument);
      }
    }
    // A time to start at beats an offset, wherever each stands.
    if (last.containsKey("-o s")) {
      last.remove("-o");
    }
    last.values().removeIf(KcatLine::meansNoLimit);
    return List.copyOf(last.values());
  }

  private static boolean meansNoLimit(Argument argument) {
    return (argument.name() + " " + argument.value()).matches("-c (0+|-\\d+)|-p -1");
  }
}
