package io.recordcache.cli.internal.input;

import io.recordcache.cli.internal.console.CommandException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.AccessMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads a kcat file or a Java {@code client.properties}.
 *
 * <p>The two differ in the backslash: literal in the first but before {@code :} and {@code =}, an
 * escape or a continued line in the second. The file is read both ways, and if the readings differ
 * its keys decide. A wrong guess would be a wrong password, so where they do not, that is an error.
 * No error quotes a value.
 */
public final class SettingsFile {
  private static final int MAX_LINES = 100_000;

  private static final Pattern SYNTAX_COMMENT =
      Pattern.compile("(?i)#\\h*syntax\\h*:\\h*(kcat|java)");

  /** Java also parts a key from its value with a colon or a space. Prose has no dotted word. */
  private static final Pattern SETTING =
      Pattern.compile(
          "([\\w.-]++)\\h*+=(.*)|([\\w-]++\\.[\\w.-]++|acks|retries)(?:\\h*+:|\\h|$)(.*)",
          Pattern.DOTALL);

  private static final Pattern NO_PROSE = Pattern.compile("\\x00|^[^\\h/;]*=");

  private static final Pattern TRAILING_COMMENT = Pattern.compile("(?<!\\h)\\h++#.*");
  private static final Pattern QUOTED = Pattern.compile("^([\"'])(.*)\\1$");

  private static final Pattern KCAT_ESCAPE = Pattern.compile("(?<!\\\\)\\\\++(?=[:=])");

  /**
   * A file's settings in its order. Of a repeated key the last value counts.
   *
   * @param suitsJava whether nothing in the file says that it is kcat's
   */
  public record Contents(Map<String, String> settings, boolean suitsJava) {}

  private record Setting(int line, String key, String value) {}

  /** The settings of the lines that make sense under one syntax, and its first fault. */
  private static final class Reading {
    final List<Setting> settings = new ArrayList<>();
    final List<String> warnings = new ArrayList<>();
    @Nullable CommandException fault;
  }

  private final TextLines text;
  private final List<String> lines = new ArrayList<>();

  private SettingsFile(TextLines text) throws IOException {
    this.text = text;
    for (String line = text.next(); line != null; line = text.next()) {
      if (text.number() > MAX_LINES) {
        throw text.error(text.number(), "a settings file may have " + MAX_LINES + " lines");
      }
      lines.add(TextLines.strip(line));
    }
  }

  public static Contents read(Path file, Consumer<String> warnings) throws IOException {
    if (Files.isDirectory(file)) {
      throw new CommandException(file + " is a directory, not a settings file");
    }
    file.getFileSystem().provider().checkAccess(file, AccessMode.READ);
    // The stream of Files seeks, which fails on a pipe such as <(command).
    try (InputStream in = new FileInputStream(file.toFile())) {
      return new SettingsFile(new TextLines(file.toString(), in, () -> {})).settings(warnings);
    }
  }

  private Contents settings(Consumer<String> warnings) throws IOException {
    Reading reading = choose();
    if (reading.fault != null) {
      throw reading.fault;
    }
    reading.warnings.forEach(warnings);
    Map<String, String> settings = new LinkedHashMap<>();
    for (Setting setting : reading.settings) {
      // A file manager copies a path with quotes around it.
      String value =
          setting.key().endsWith(".location") ? unquoted(setting.value()) : setting.value();
      String bare = unquoted(TRAILING_COMMENT.matcher(value).replaceFirst(""));
      if (SettingNames.hasPlainValue(setting.key())) {
        value = bare;
      } else if (!bare.equals(value) && !setting.key().equals("sasl.jaas.config")) {
        // They may well belong to a password, and both kcat and Java keep them.
        warnings.accept(
            text.at(setting.line(), "the quotes or the # count as part of " + setting.key()));
      }
      settings.put(setting.key(), value);
    }
    boolean kcatKeys = settings.keySet().stream().anyMatch(SettingNames::isLibrdkafkaOnly);
    return new Contents(settings, !kcatKeys && !"kcat".equals(declaredSyntax()));
  }

  private static String unquoted(String value) {
    return QUOTED.matcher(value).replaceFirst("$2");
  }

  private Reading choose() throws IOException {
    Reading kcat = read(false);
    Reading java = read(true);
    String declared = declaredSyntax();
    if (declared != null) {
      return declared.equals("java") ? java : kcat;
    }
    // The literal reading sees every key: no line of it is swallowed or fails on an escape.
    boolean kcatKeys = kcat.settings.stream().anyMatch(s -> SettingNames.isLibrdkafkaOnly(s.key()));
    boolean javaKeys = kcat.settings.stream().anyMatch(s -> SettingNames.isJavaOnly(s.key()));
    if (kcatKeys != javaKeys) {
      return kcatKeys ? kcat : java;
    }
    if (java.fault != null) {
      return kcat;
    }
    if (kcat.fault != null) {
      return java;
    }
    for (Setting setting : kcat.settings) {
      if (!java.settings.contains(setting)) {
        throw text.error(
            setting.line(),
            "kcat takes the backslash in "
                + setting.key()
                + " literally and Java does not, and the keys do not tell which kind of file this"
                + " is; add the line '# syntax: kcat' or '# syntax: java'");
      }
    }
    return kcat;
  }

  private @Nullable String declaredSyntax() {
    for (String line : lines) {
      Matcher comment = SYNTAX_COMMENT.matcher(line);
      if (comment.matches()) {
        return comment.group(1).toLowerCase(Locale.ROOT);
      }
    }
    return null;
  }

  private Reading read(boolean asJava) throws IOException {
    Reading reading = new Reading();
    for (int next = 0; next < lines.size(); ) {
      StringBuilder line = new StringBuilder(lines.get(next++));
      int number = next;
      if (line.isEmpty() || line.charAt(0) == '#' || line.charAt(0) == '!') {
        continue;
      }
      while (asJava && isContinued(line)) {
        line.setLength(line.length() - 1);
        line.append(next < lines.size() ? lines.get(next++) : "");
      }
      try {
        parse(number, asJava ? line : KCAT_ESCAPE.matcher(line).replaceAll(""), asJava, reading);
      } catch (CommandException e) {
        reading.fault = reading.fault == null ? e : reading.fault;
      }
    }
    return reading;
  }

  private static boolean isContinued(CharSequence line) {
    int end = line.length();
    while (end > 0 && line.charAt(end - 1) == '\\') {
      end--;
    }
    return (line.length() - end) % 2 == 1;
  }

  private void parse(int number, CharSequence line, boolean asJava, Reading reading)
      throws IOException {
    Matcher parts = SETTING.matcher(line);
    boolean isSetting = parts.matches();
    // Prose that Java ignores may be in any encoding. Zero bytes or "name=" make it no prose.
    if (isSetting || NO_PROSE.matcher(line).find()) {
      boolean dropsComment =
          isSetting && SettingNames.hasPlainValue(parts.group(parts.start(1) >= 0 ? 1 : 3));
      text.requireText(
          number, dropsComment ? TRAILING_COMMENT.matcher(line).replaceFirst("") : line.toString());
    }
    if (!isSetting) {
      notASetting(number, "expected key=value, or a comment that starts with #", asJava, reading);
      return;
    }
    int keyGroup = parts.start(1) >= 0 ? 1 : 3;
    String key = parts.group(keyGroup);
    String value = TextLines.strip(parts.group(keyGroup + 1));
    // To Java a key alone has the empty value. An unknown one may be a password, never to be shown.
    if (keyGroup == 3 && value.isEmpty() && !(asJava && SettingNames.isJava(key))) {
      notASetting(number, "expected key=value, but there is no value", asJava, reading);
      return;
    }
    reading.settings.add(new Setting(number, key, asJava ? unescape(number, key, value) : value));
  }

  /** kcat refuses such a line. Java takes it for a setting that nothing reads. */
  private void notASetting(int number, String problem, boolean asJava, Reading reading) {
    if (!asJava) {
      throw text.error(number, problem);
    }
    reading.warnings.add(text.at(number, "ignored: " + problem));
  }

  private String unescape(int number, String key, String value) throws IOException {
    Properties one = new Properties();
    try {
      one.load(new StringReader("key=" + value));
    } catch (IllegalArgumentException e) {
      throw text.error(number, key + " has a malformed \\u escape; Java spells a backslash \\\\");
    }
    return one.getProperty("key", "");
  }
}
