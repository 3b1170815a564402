package io.recordcache.manual;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One Markdown file of the manual. */
record Page(Path path, String text) {
  private static final Pattern ANY_BLOCK = Pattern.compile("(?ms)^```.*?^```");
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?ms)^```java\\R(.*?)^```");
  private static final Pattern CODE_SPAN = Pattern.compile("`([^`\\n]+)`");
  private static final Pattern LINK = Pattern.compile("\\]\\(([^)]+)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)");

  /** The README and all of {@code docs}. */
  static List<Page> all() throws IOException {
    List<Page> pages = new ArrayList<>(List.of(read(Path.of("../README.md"))));
    try (Stream<Path> files = Files.list(Path.of("../docs"))) {
      for (Path file : files.filter(f -> f.toString().endsWith(".md")).sorted().toList()) {
        pages.add(read(file));
      }
    }
    return pages;
  }

  static Page read(Path path) throws IOException {
    return new Page(path, Files.readString(path));
  }

  /** The file's name without its ending. */
  String name() {
    return path.getFileName().toString().replace(".md", "");
  }

  /** The Java blocks, and then the statements that stand in the text. */
  List<String> examples() {
    return Stream.concat(
            find(JAVA_BLOCK, text), find(CODE_SPAN, prose()).filter(code -> code.endsWith(");")))
        .toList();
  }

  /** The targets of the links that stay inside the repository. */
  List<String> links() {
    return find(LINK, prose()).filter(target -> !target.contains("://")).toList();
  }

  /** The headings, as a link names them. */
  List<String> anchors() {
    return find(HEADING, prose())
        .map(heading -> heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", ""))
        .map(heading -> heading.replace(' ', '-'))
        .toList();
  }

  private String prose() {
    return ANY_BLOCK.matcher(text).replaceAll("");
  }

  private static Stream<String> find(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1));
  }
}
