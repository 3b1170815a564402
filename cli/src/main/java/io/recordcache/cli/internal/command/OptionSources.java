package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.input.Spelling;
import io.recordcache.cli.internal.input.TextLines;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;

/**
 * Gives the options that have no flag their values from the environment, or else from a file of
 * {@code name=value} lines, and remembers where each came from. No error quotes a line, or the
 * value of {@code -X}.
 */
final class OptionSources {
  static final String FILE_OPTION = "--options-file";

  private static final String PREFIX = "RECORDCACHE_";

  /** Its values from all sources add up, and of two for one setting the later one wins. */
  private static final String CLIENT_SETTING = "-X";

  /**
   * As {@code NAME=value}: the launcher's own variable, and those that Kubernetes sets for a
   * Service whose name starts with recordcache. Its {@code _PORT} is a URL, unlike a user's guess
   * at an option.
   */
  private static final Pattern NOT_AN_OPTION =
      Pattern.compile(
          PREFIX
              + "(CDS=|(\\w*_)?(SERVICE_HOST=|SERVICE_PORT|PORT=\\w+://|PORT_\\d+_(TCP|UDP|SCTP)))");

  private static final Pattern LINE =
      Pattern.compile("(?:--?)?([\\w.-]++)\\h*+(?:=(.*))?", Pattern.DOTALL);
  private static final Pattern QUOTED_OR_COMMENTED =
      Pattern.compile("^(?:\"(.*?)\"|'(.*?)'|(.*?))(?:\\h++#.*)?$");

  private record Value(String text, String source) {}

  private final CommandSpec command;
  private final CommandLine scratch;
  private final Map<String, OptionSpec> byName = new TreeMap<>();
  private final Map<OptionSpec, List<Value>> used = new LinkedHashMap<>();

  /**
   * One for a command whose flags have been parsed.
   *
   * @param scratch another instance of the command, on which values are converted one at a time
   */
  OptionSources(CommandSpec command, Object scratch) {
    this.command = command;
    this.scratch = new CommandLine(scratch).setExpandAtFiles(false);
    for (OptionSpec option : command.options()) {
      if (!option.usageHelp() && !option.hidden()) {
        byName.put(option.longestName().replaceFirst("^-+", ""), option);
      }
    }
  }

  void apply(Map<String, String> environment) throws IOException {
    Map<OptionSpec, List<Value>> variables = variables(environment);
    OptionSpec fileOption = command.findOption(FILE_OPTION);
    set(fileOption, variables.getOrDefault(fileOption, List.of()));
    Path file = fileOption.getValue();
    Map<OptionSpec, List<Value>> lines = file == null ? Map.of() : lines(file);
    for (OptionSpec option : byName.values()) {
      List<Value> values = new ArrayList<>(variables.getOrDefault(option, List.of()));
      if (values.isEmpty() || isClientSetting(option)) {
        values.addAll(0, lines.getOrDefault(option, List.of()));
      }
      set(option, values);
    }
  }

  /** An error's line, with the sources of the options that it names or whose values it quotes. */
  String explain(String error) {
    List<String> sources = new ArrayList<>();
    used.forEach(
        (option, values) -> {
          for (Value value : values) {
            String name = option.longestName();
            String subject = isClientSetting(option) ? value.text.split("=", 2)[0] : value.text;
            boolean isNamed = !isClientSetting(option) && mentions(error, name);
            if (isNamed || (subject.length() > 1 && mentions(error, subject))) {
              sources.add(name + " is from " + value.source);
            }
          }
        });
    return sources.isEmpty() ? error : error + " (" + String.join("; ", sources) + ")";
  }

  private static boolean mentions(String text, String word) {
    return Pattern.compile("(?<![\\w-])" + Pattern.quote(word) + "(?![\\w-])").matcher(text).find();
  }

  private static boolean isClientSetting(OptionSpec option) {
    return option.longestName().equals(CLIENT_SETTING);
  }

  private Map<OptionSpec, List<Value>> variables(Map<String, String> environment) {
    Map<String, OptionSpec> byVariable = new HashMap<>();
    byName.forEach(
        (name, option) ->
            byVariable.put(PREFIX + name.toUpperCase(Locale.ROOT).replace('-', '_'), option));
    Map<OptionSpec, List<Value>> found = new HashMap<>();
    for (Map.Entry<String, String> variable : new TreeMap<>(environment).entrySet()) {
      String name = variable.getKey();
      String text = variable.getValue().strip();
      OptionSpec option = byVariable.get(name);
      if (option != null && !text.isEmpty()) {
        found.put(option, List.of(new Value(text, "$" + name)));
      } else if (option == null
          && name.startsWith(PREFIX)
          && !NOT_AN_OPTION.matcher(name + "=" + text).lookingAt()) {
        String meant = name.substring(PREFIX.length()).replace('_', '-');
        throw new CommandException(
            "$"
                + name
                + " in the environment is no option of serve"
                + Spelling.suggest(meant, byName.keySet()));
      }
    }
    return found;
  }

  private Map<OptionSpec, List<Value>> lines(Path file) throws IOException {
    Map<OptionSpec, List<Value>> found = new HashMap<>();
    // The stream of Files seeks, which fails on a pipe such as <(command).
    try (InputStream in = new FileInputStream(file.toFile())) {
      TextLines text = new TextLines(file.toString(), in, () -> {});
      for (String raw = text.next(); raw != null; raw = text.next()) {
        String line = TextLines.strip(raw);
        if (!line.isEmpty() && !line.startsWith("#")) {
          text.requireText(text.number(), line);
          parse(line, file + ", line " + text.number(), found);
        }
      }
    } catch (FileNotFoundException e) {
      throw new CommandException(FILE_OPTION + " " + e.getMessage());
    }
    return found;
  }

  private void parse(String line, String source, Map<OptionSpec, List<Value>> found) {
    Matcher parts = LINE.matcher(line);
    OptionSpec option = parts.matches() ? byName.get(parts.group(1)) : null;
    boolean isSwitch = option != null && option.typeInfo().isBoolean();
    if (!parts.matches() || (parts.group(2) == null && !isSwitch)) {
      throw new CommandException(source + ": expected name=value, or a comment that starts with #");
    }
    String name = parts.group(1);
    if (option == null || option.longestName().equals(FILE_OPTION)) {
      String hint =
          name.contains(".")
              ? "; write a client's setting as X=" + name + "=VALUE"
              : option == null ? Spelling.suggest(name, byName.keySet()) : "";
      throw new CommandException(source + ": " + name + " is no option for this file" + hint);
    }
    String text = parts.group(2) == null ? "true" : TextLines.strip(parts.group(2));
    Matcher plain = QUOTED_OR_COMMENTED.matcher(text);
    // Quotes and a # may belong to a password.
    if (!isClientSetting(option) && plain.matches()) {
      text = plain.replaceFirst("$1$2$3");
    }
    if (text.isEmpty()) {
      throw new CommandException(source + ": " + name + " has no value");
    }
    List<Value> values = found.computeIfAbsent(option, unused -> new ArrayList<>());
    if (!values.isEmpty() && !option.isMultiValue()) {
      throw new CommandException(source + ": " + name + " is also set at " + values.get(0).source);
    }
    values.add(new Value(text, source));
  }

  private void set(OptionSpec option, List<Value> values) {
    boolean hasFlag = command.commandLine().getParseResult().hasMatchedOption(option);
    if (values.isEmpty() || (hasFlag && !isClientSetting(option))) {
      return;
    }
    List<Object> converted = new ArrayList<>();
    for (Value value : values) {
      if (isClientSetting(option) && value.text.indexOf('=') <= 0) {
        throw new CommandException(value.source + ": -X takes key=value");
      }
      try {
        String name = option.longestName();
        Object one = scratch.parseArgs(name + "=" + value.text).matchedOption(name).getValue();
        converted.addAll(one instanceof List<?> many ? many : List.of(one));
      } catch (ParameterException e) {
        throw new CommandException(
            value.source + ": " + ErrorLine.oneLine(String.valueOf(e.getMessage())));
      }
    }
    if (hasFlag) {
      converted.addAll(option.<List<?>>getValue());
    }
    option.setValue(option.isMultiValue() ? converted : converted.get(0));
    used.put(option, values);
  }
}
