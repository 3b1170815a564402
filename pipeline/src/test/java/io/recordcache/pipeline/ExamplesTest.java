package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordCache;
import io.recordcache.pipeline.Group.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's code is the code of {@link Examples}, and does what the manual says. */
class ExamplesTest {
  @TempDir Path directory;

  @Test
  void theManualShowsCodeThatCompilesAndTheRealTable() throws IOException {
    String manual = Files.readString(Path.of("../docs/pipeline.md"));
    String compiled =
        Files.readString(Path.of("src/test/java/io/recordcache/pipeline/Examples.java"));
    assertThat(Pattern.compile("(?s)```java\n(.*?)```").matcher(manual).results())
        .hasSize(3)
        .allSatisfy(block -> assertThat(compiled).containsIgnoringWhitespaces(block.group(1)));
    assertThat(manual).contains(JdbcMarkStore.DDL);
  }

  @Test
  void writes() throws Exception {
    Group group = new Group(Protocol.CLASSIC, 4);
    Map<String, Object> config = group.cluster.clientConfig();
    try (RecordCache cache = RecordCache.builder(config).build()) {
      assertThat(Examples.write(config, group.topic, cache, null, new byte[] {7}))
          .containsExactly(7);
    }
  }

  @Test
  void copiesExactlyOnce() throws SQLException {
    Group group = new Group(Protocol.CONSUMER, 1).write(3);
    String url = Database.SQLITE.create(directory);
    Database.execute(url, Worker.TABLE);
    Examples.copyExactlyOnce(
        group.config, group.topic, Database.dataSource(url), () -> group.committed() < 3);
    assertThat(Database.numbers(url, "SELECT record_offset FROM copied"))
        .containsExactly(0L, 1L, 2L);
  }

  @Test
  void processesInParallel() throws InterruptedException {
    Group group = new Group(Protocol.CONSUMER, 1).write(50);
    CountDownLatch all = new CountDownLatch(50);
    Examples.processInParallel(
        group.config, group.topic, directory.resolve("marks"), record -> all.countDown(), all);
    assertThat(group.committed()).isEqualTo(50);
  }
}
