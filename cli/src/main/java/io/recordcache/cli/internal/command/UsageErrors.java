package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.input.Spelling;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/** Puts a mistake in a command line on one line, with what was probably meant. */
public final class UsageErrors {
  /** kcat's flags for producing, metadata, groups, deserializing and its own workings. */
  private static final Pattern ONLY_IN_KCAT = Pattern.compile("-[PLQGMsrOdzHlT].*");

  private UsageErrors() {}

  public static String describe(ParameterException mistake) {
    CommandLine commandLine = mistake.getCommandLine();
    CommandSpec command = commandLine.getCommandSpec();
    String help = " (see " + command.qualifiedName() + " --help)";
    // A word that is not understood is the likelier cause of whatever else is amiss.
    List<String> unknown = commandLine.getUnmatchedArguments();
    for (String word : unknown) {
      if (ONLY_IN_KCAT.matcher(word).matches() && !lacksADash(word, command)) {
        return word.substring(0, 2)
            + " is a flag of kcat's that recordcache lacks. To use kcat through the cache, run"
            + " 'recordcache serve -b BROKER', and kcat with -b 127.0.0.1:19092";
      }
    }
    if (unknown.isEmpty()) {
      return ErrorLine.oneLine(String.valueOf(mistake.getMessage())) + help;
    }
    if (followsASetting(unknown.get(0), commandLine.getParseResult().originalArgs())) {
      return "Unexpected argument after a setting of -X; write key=value, in quotes if it has spaces"
          + help;
    }
    return ErrorLine.oneLine(describe(unknown.get(0), command)) + help;
  }

  /** Such a word may be a password, or the rest of one. */
  private static boolean followsASetting(String word, List<String> line) {
    return !word.startsWith("-")
        && IntStream.range(1, line.size())
            .filter(at -> line.get(at).equals(word))
            .anyMatch(
                at ->
                    line.get(at - 1).startsWith("-X") || (at > 1 && line.get(at - 2).equals("-X")));
  }

  private static boolean lacksADash(String word, CommandSpec command) {
    return command.optionsMap().containsKey("-" + word);
  }

  private static String describe(String word, CommandSpec command) {
    boolean needsCommand = !command.subcommands().isEmpty();
    if (!word.startsWith("-")) {
      return needsCommand
          ? "Unknown command: '"
              + word
              + "'"
              + Spelling.suggest(word, command.subcommands().keySet())
          : "Unexpected argument: '" + word + "'";
    }
    // What follows the name may be a password.
    String name = word.replaceFirst("(?s)=.*", "");
    String suggestion = Spelling.suggest(name, command.optionsMap().keySet());
    return "Unknown option: '"
        + name
        + "'"
        + (suggestion.isEmpty() && needsCommand
            ? "; a command such as read comes first"
            : suggestion);
  }
}
