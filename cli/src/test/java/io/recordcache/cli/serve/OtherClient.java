package io.recordcache.cli.serve;

import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.slf4j.Logger;

/**
 * A client other than the kafka-clients that the proxy is built on.
 *
 * <p>Each but kcat has a small program, whose arguments are the fields of {@link Read}. It prints a
 * line for each record: partition, offset, timestamp, key, value and headers, with a space between
 * them. It stops when it has had the key {@code end} from every partition, and a group commits.
 */
enum OtherClient {
  KCAT,
  KAFKA_PYTHON,
  KAFKAJS,
  /** Its fetches name {@code last_fetched_epoch}. */
  PLATFORMATIC,
  JAVA_3_4;

  /**
   * What to read.
   *
   * @param group the group to join, which starts at the beginning, or empty for none
   * @param offset where every partition starts without a group
   */
  record Read(
      String servers,
      String topic,
      int partitions,
      IsolationLevel isolation,
      String group,
      long offset) {}

  /** The start of its command. Skips the test if the client is not installed. */
  List<String> program() throws InterruptedException, URISyntaxException {
    return switch (this) {
      case KCAT -> {
        assumeTrue(Program.succeeds("kcat", "-V"), "kcat is not installed");
        yield List.of("kcat", "-q", "-e", "-f", "%p %o %T %k %s %h\\n");
      }
      case KAFKA_PYTHON -> {
        // Debian installs it for its own Python, which need not be the first on the path.
        for (String python : List.of("/usr/bin/python3", "python3")) {
          if (Program.succeeds(python, "-c", "import kafka")) {
            yield List.of(python, script("read.py"));
          }
        }
        yield abort("kafka-python is not installed");
      }
      case KAFKAJS -> {
        assumeTrue(
            Program.succeeds("node", "-e", "require('kafkajs')"), "kafkajs is not in NODE_PATH");
        yield List.of("node", script("read.js"));
      }
      case PLATFORMATIC -> {
        assumeTrue(
            Program.succeeds("node", "-e", "require('@platformatic/kafka')"),
            "@platformatic/kafka is not in NODE_PATH, or Node is older than 22");
        yield List.of("node", script("read-platformatic.js"));
      }
      case JAVA_3_4 -> {
        String jar = System.getProperty("recordcache.oldClient");
        assumeTrue(jar != null, "kafka-clients 3.4.1 comes with -Pclients");
        String path =
            String.join(File.pathSeparator, jar, source(Logger.class), source(JavaReader.class));
        yield Program.java("-cp", path, JavaReader.class.getName());
      }
    };
  }

  List<String> command(List<String> program, Read read) {
    if (this != KCAT) {
      return Program.with(
          program,
          read.servers,
          read.topic,
          read.partitions,
          read.isolation,
          read.group,
          read.offset);
    }
    List<String> kcat =
        Program.with(
            program,
            "-b" + read.servers,
            "-Xisolation.level=" + read.isolation,
            "-Xauto.offset.reset=earliest",
            "-Xfetch.wait.max.ms=10");
    return read.group.isEmpty()
        ? Program.with(kcat, "-C", "-t", read.topic, "-o", read.offset)
        : Program.with(kcat, "-G", read.group, read.topic);
  }

  private static String script(String name) {
    return Path.of("src/test/clients", name).toAbsolutePath().toString();
  }

  private static String source(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
  }
}
