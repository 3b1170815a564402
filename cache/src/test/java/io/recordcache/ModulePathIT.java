package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Records;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A program that requires only our two modules runs on the module path, with no flags. */
@Tag("clients")
class ModulePathIT extends OnSharedBroker {
  /** What Maven gives a project that depends on the library. */
  private static final Pattern JARS =
      Pattern.compile(
          "(recordcache|recordcache-storage|kafka-clients|slf4j-api|caffeine|lz4-java|zstd-jni|snappy-java)-[0-9].*\\.jar");

  private static final String PROGRAM =
      """
      package app;

      import io.recordcache.RecordCache;
      import io.recordcache.storage.RecordStorage;
      import java.nio.file.Path;
      import java.util.Map;

      public class Main {
        public static void main(String[] args) {
          try (RecordCache cache = RecordCache.builder(Map.of("bootstrap.servers", args[0]))
              .storage(RecordStorage.onDisk(Path.of(args[2]), 16 << 20)).build()) {
            System.out.println(cache.table(args[1]).read().stream().count() + " keys");
          }
        }
      }
      """;

  @Test
  void everyCodecIsRead() throws Exception {
    TopicPartition partition = kafka.topics().createPartition();
    for (String codec : List.of("gzip", "snappy", "lz4", "zstd")) {
      kafka
          .records()
          .write(Map.of("compression.type", codec), List.of(Records.of(partition, codec, "value")));
    }
    String modules =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(jar -> JARS.matcher(new File(jar).getName()).matches())
            .collect(Collectors.joining(File.pathSeparator));
    Path descriptor =
        Files.writeString(
            scratch.resolve("module-info.java"),
            "module app { requires io.recordcache; requires io.recordcache.storage; }");
    Path main = Files.writeString(scratch.resolve("Main.java"), PROGRAM);
    Path classes = scratch.resolve("classes");
    assertThat(
            ToolProvider.findFirst("javac")
                .orElseThrow()
                .run(
                    System.out,
                    System.err,
                    "-p",
                    modules,
                    "-d",
                    "" + classes,
                    "" + descriptor,
                    "" + main))
        .isZero();

    assertThat(
            ForkedJvm.run(
                List.of(
                    "-p",
                    classes + File.pathSeparator + modules,
                    "-m",
                    "app/app.Main",
                    kafka.bootstrapServers(),
                    partition.topic(),
                    "" + scratch.resolve("cache"))))
        .contains("4 keys");
  }
}
