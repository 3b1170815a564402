package io.recordcache.internal.cursor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.recordcache.RecordReader;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Decodes every {@code .bin} and {@code .log} file under {@code -Drecordcache.batches=folder}. */
@EnabledIfSystemProperty(named = "recordcache.batches", matches = ".+")
class CapturedBatchesTest {

  @TestFactory
  Stream<DynamicTest> everyFileDecodesAsKafkaDecodesIt() throws IOException {
    Path folder = Path.of(System.getProperty("recordcache.batches"));
    List<Path> files;
    try (Stream<Path> all = Files.walk(folder)) {
      files = all.filter(file -> file.toString().matches(".*\\.(bin|log)")).sorted().toList();
    }
    assertThat(files).isNotEmpty();
    return files.stream()
        .map(file -> dynamicTest(folder.relativize(file).toString(), () -> compare(file)));
  }

  private static void compare(Path file) throws IOException {
    Outcome kafka = KafkaReference.decode(Files.readAllBytes(file));
    try (FileChannel channel = FileChannel.open(file)) {
      Outcome ours =
          Outcome.of(
              RecordReader.of(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size())));

      assertThat(ours.rows()).isEqualTo(kafka.rows());
      if (kafka.failed()) {
        assertThat(ours.failure()).hasSameClassAs(kafka.failure());
      } else {
        assertThat(ours.failure()).isNull();
      }
    }
  }
}
