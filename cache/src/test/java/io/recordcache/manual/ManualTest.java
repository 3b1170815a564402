package io.recordcache.manual;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's Java examples compile, and its links lead somewhere. */
class ManualTest {
  private static final Pattern CLASS = Pattern.compile("(?m)^(?:public )?class (\\w+)");

  /** What an example that is only statements may use without an import of its own. */
  private static final String USUAL_IMPORTS =
      """
      import io.recordcache.*;
      import io.recordcache.storage.*;
      import java.nio.*;
      import java.nio.charset.*;
      import java.nio.file.*;
      import java.time.*;
      import java.util.*;
      import java.util.concurrent.*;
      import org.apache.kafka.clients.consumer.*;
      import org.apache.kafka.common.*;
      import org.apache.kafka.common.serialization.*;
      """;

  /** What the examples leave to the reader's program. */
  private static final String SURROUNDINGS =
      """
      abstract class Surroundings {
        RecordCache cache;
        TopicPartition partition;
        Map<String, Object> config;
        Properties properties;
        KafkaConsumer<String, Order> consumer;
        Deserializer<Order> orderDeserializer;
        org.apache.kafka.streams.Topology topology;
        io.micrometer.core.instrument.MeterRegistry registry;
        byte[] key;
        Instant start, end;
        String password;
        boolean running;

        abstract void show(Object... values);
      }

      class Order {}

      class MyStorage {
        static native RecordStorage empty();
      }
      """;

  @TempDir Path folder;

  @Test
  void everyJavaExampleCompiles() throws IOException {
    List<Path> sources = new ArrayList<>();
    for (Page page : Page.all()) {
      // The pipeline's module compiles and runs the examples of its page.
      if (!page.name().equals("pipeline")) {
        for (String example : page.examples()) {
          sources.add(write(page.name() + "-" + sources.size(), example));
        }
      }
    }
    assertThat(sources).hasSizeGreaterThan(20);
    assertThat(compilerMessages(sources)).isEmpty();
  }

  @Test
  void theSpringConfigurationCompilesWithTheImportForBoot3() throws IOException {
    List<String> examples = Page.read(Path.of("../docs/spring.md")).examples();
    String forBoot3 =
        examples.get(0).replaceFirst("import org.springframework.boot.*", examples.get(1));

    assertThat(forBoot3).contains(".boot.autoconfigure.kafka.").doesNotContain(".boot.kafka.");
    assertThat(compilerMessages(List.of(write("boot-3", forBoot3)))).isEmpty();
  }

  @Test
  void aMistakeInAnExampleIsFound() throws IOException {
    assertThat(compilerMessages(List.of(write("wrong", "cache.get(partition);"))))
        .contains("cache.get(partition);");
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() throws IOException {
    for (Page page : Page.all()) {
      for (String link : page.links()) {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty() ? page.path() : page.path().resolveSibling(parts[0]);
        assertThat(target).as("%s in %s", link, page.path()).exists();
        if (parts.length == 2) {
          assertThat(Page.read(target).anchors())
              .as("%s in %s", link, page.path())
              .contains(parts[1]);
        }
      }
    }
  }

  /** A class is written as it stands. Statements become the body of a method. */
  private Path write(String label, String example) throws IOException {
    Path directory = Files.createDirectory(folder.resolve(label));
    Matcher declared = CLASS.matcher(example);
    if (declared.find()) {
      return Files.writeString(directory.resolve(declared.group(1) + ".java"), example);
    }
    String name = "Example_" + label.replace('-', '_');
    String source =
        "%s%s\nabstract class %s extends Surroundings {\nvoid run() throws Exception {\n%s\n}\n}\n"
            .formatted(
                USUAL_IMPORTS,
                example.lines().filter(line -> line.startsWith("import ")).collect(joining("\n")),
                name,
                example.lines().filter(line -> !line.startsWith("import ")).collect(joining("\n")));
    return Files.writeString(directory.resolve(name + ".java"), source);
  }

  private String compilerMessages(List<Path> examples) throws IOException {
    List<Path> sources = new ArrayList<>(examples);
    sources.add(
        Files.writeString(folder.resolve("Surroundings.java"), USUAL_IMPORTS + SURROUNDINGS));
    List<String> options =
        List.of(
            "-d",
            folder.toString(),
            "-classpath",
            System.getProperty("java.class.path"),
            // The storage's contract suite, which users get as a test-jar.
            "-sourcepath",
            "../storage/src/test/java",
            "-implicit:none",
            "-proc:none",
            "-Xlint:deprecation,removal,unchecked");
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    StringWriter messages = new StringWriter();
    try (StandardJavaFileManager files =
        compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8)) {
      compiler
          .getTask(messages, files, null, options, null, files.getJavaFileObjectsFromPaths(sources))
          .call();
    }
    return messages.toString();
  }
}
