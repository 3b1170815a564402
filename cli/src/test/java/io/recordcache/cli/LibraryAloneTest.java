package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.RecordCache;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The library as a user's project has it: without its optional libraries, which the proxy has. */
class LibraryAloneTest {
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?ms)^```java$(.*?)^```");

  private static final List<String> CLASS_PATH =
      Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
          .filter(
              entry -> !entry.matches(".*(kafka-streams|micrometer|netty|prometheus)[^/]*\\.jar"))
          .toList();

  @Test
  void theReadmesExampleCompiles(@TempDir Path folder) throws IOException {
    Matcher block = JAVA_BLOCK.matcher(Files.readString(Path.of("../README.md")));
    assertThat(block.find()).as("README.md has a Java block").isTrue();
    Path source = Files.writeString(folder.resolve("Example.java"), block.group(1));
    String[] arguments = {
      "-cp",
      String.join(File.pathSeparator, CLASS_PATH),
      "-proc:none",
      "-encoding",
      "UTF-8",
      "-Xlint:all,-path",
      "-Werror",
      source.toString()
    };
    ByteArrayOutputStream messages = new ByteArrayOutputStream();

    int status = ToolProvider.getSystemJavaCompiler().run(null, messages, messages, arguments);

    assertThat(status).as(messages.toString(StandardCharsets.UTF_8)).isZero();
    assertThat(folder.resolve("Example.class")).exists();
  }

  @Test
  void onlyTheAdaptersNeedStreamsOrMicrometer() throws Exception {
    List<URL> urls = new ArrayList<>();
    for (String entry : CLASS_PATH) {
      urls.add(Path.of(entry).toUri().toURL());
    }
    try (URLClassLoader alone =
        new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      checkThatTheLibraryLoads(alone);
    }
  }

  private static void checkThatTheLibraryLoads(ClassLoader alone) throws Exception {
    for (String absent :
        List.of("org.apache.kafka.streams.KafkaStreams", "io.micrometer.core.instrument.Meter")) {
      assertThatThrownBy(() -> Class.forName(absent, true, alone))
          .isInstanceOf(ClassNotFoundException.class);
    }
    List<String> names =
        libraryClasses().stream()
            .filter(name -> !name.matches("io\\.recordcache\\.(streams|micrometer)\\..*"))
            .toList();

    assertThat(names).contains(RecordCache.class.getName());
    for (String name : names) {
      // Frameworks reflect on beans, which resolves every type in a signature.
      Class<?> type = Class.forName(name, true, alone);
      assertThatCode(type::getDeclaredMethods).as(name).doesNotThrowAnyException();
      assertThatCode(type::getDeclaredFields).as(name).doesNotThrowAnyException();
    }
  }

  private static List<String> libraryClasses() throws Exception {
    Path location =
        Path.of(RecordCache.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    if (Files.isDirectory(location)) {
      return classesUnder(location);
    }
    try (FileSystem jar = FileSystems.newFileSystem(location)) {
      return classesUnder(jar.getPath("/"));
    }
  }

  private static List<String> classesUnder(Path root) throws IOException {
    try (Stream<Path> files = Files.walk(root)) {
      return files
          .map(file -> root.relativize(file).toString())
          .filter(file -> file.endsWith(".class") && !file.equals("module-info.class"))
          .map(file -> file.replaceFirst("\\.class$", "").replaceAll("[/\\\\]", "."))
          .toList();
    }
  }
}
