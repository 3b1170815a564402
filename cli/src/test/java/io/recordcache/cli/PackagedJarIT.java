package io.recordcache.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.internal.disk.DirectoryFiles;
import io.recordcache.testkit.Records;
import java.io.BufferedReader;
import java.io.File;
import java.io.Writer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.OS;

/** {@code recordcache.jar} as a process. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PackagedJarIT extends BrokerFixture {
  private static final String EVERY_FIELD =
      "%t %p %o %T [%k] [%s] %K %S %R {%h}\\t100%%\\x41\\r\\n";

  @Test
  void readPrintsWhatKcatPrints() throws Exception {
    Shell.assumeKcat();
    String topic = awkwardRecords();

    byte[] expected = shell.kcat(on(topic, "-f {}"), EVERY_FIELD);
    assertThat(new String(expected, UTF_8)).contains("committed", "zstd").doesNotContain("aborted");
    Outcome cold = shell.runJar(on(topic, "read -f {}"), EVERY_FIELD).exits(0);
    assertThat(cold.out).isEqualTo(expected);
    assertThat(cold.err).isEmpty();
    assertThat(run(topic, "read --offline -f {}", EVERY_FIELD).exits(0).out).isEqualTo(expected);
    assertThat(run(topic, "read").exits(0).out).isEqualTo(shell.kcat(on(topic, "")));

    for (String range :
        List.of("-o -3", "-o 4 -c 2", "-o s@1700000002001 -o e@1700000006500", "-o end")) {
      assertThat(run(SMALL, "read -p 1 " + range).exits(0).out)
          .as(range)
          .isEqualTo(shell.kcat(on(SMALL, "-p 1 " + range)));
    }
  }

  @Test
  void aClosedPipeEndsItQuietly() throws Exception {
    Path err = shell.file("");
    Process process = shell.jar(on(LARGE, "read")).redirectError(err.toFile()).start();

    assertThat(process.getInputStream().readNBytes(10)).hasSize(10);
    process.getInputStream().close();

    assertThat(Shell.waitFor(process)).isZero();
    assertThat(new Outcome(0, new byte[0], Files.readString(err)).err).isEmpty();
  }

  @Test
  void aFullDiskIsNotMistakenForAClosedPipe() throws Exception {
    File full = new File("/dev/full");
    assumeTrue(full.exists());

    shell
        .finish(shell.jar(on(SMALL, "read")).redirectOutput(full))
        .failsWith("cannot write to standard output");
  }

  @Test
  void getAnswersEachLineAtOnceAndOthersCarryOnMeanwhile() throws Exception {
    Process holder = shell.jar(on(SMALL, "get")).start();
    try (Writer questions = holder.outputWriter(UTF_8);
        BufferedReader answers = holder.inputReader(UTF_8)) {
      questions.append("1 4\r\n").flush();
      assertThat(answers.readLine()).isEqualTo("1.4");

      for (String command : List.of("get -p 0 -o 9", "read -p 0 -o 9")) {
        Outcome outcome = run(SMALL, command);
        assertThat(outcome.lines()).containsExactly("0.9");
        assertThat(outcome.err).hasLineCount(1).contains("another process holds", "read-only");
      }

      // What it fetched outlasts a signal.
      holder.toHandle().destroy();
      Shell.waitFor(holder);
      assertThat(new String(holder.getErrorStream().readAllBytes(), UTF_8))
          .hasLineCount(1)
          .contains("records are cached");
    } finally {
      holder.destroyForcibly();
    }
    assertThat(run(SMALL, "get --offline -p 1 -o 4").lines()).containsExactly("1.4");
  }

  @Test
  void commandsBesideAPausedReadUseWhatIsCached() throws Exception {
    run(LARGE, "warm").exits(0);
    RELAY.resetCounters();
    Process paused = shell.jar(on(LARGE, "read")).start();
    try {
      assertThat(paused.getInputStream().readNBytes(10)).hasSize(10);

      shell.type("0 5\n2 999\n");
      Outcome get = run(LARGE, "get -f %o\\n");
      assertThat(get.lines()).containsExactly("5", "999");
      assertThat(get.err).contains("another process holds");
      assertThat(shell.run("ls").lines()).hasSize(4);
      assertThat(run(LARGE, "read --offline -f %o\\n").lines()).hasSize(3000);
      assertThat(RELAY.traffic().recordBytes()).isZero();
    } finally {
      paused.destroyForcibly();
      Shell.waitFor(paused);
    }
  }

  @Test
  void carriesOnBesideAProgramAndExits1ForAnAbsentRecord() throws Exception {
    try (RecordStorage held = RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30)) {
      shell.type("0 2\n0 77\n");

      Outcome outcome = shell.runJar(on(SMALL, "get")).exits(1);

      assertThat(outcome.text()).isEqualTo("0.2\n");
      assertThat(outcome.err).hasLineCount(2).contains("another process holds", "offset 77");
      assertThat(held.partitions()).isEmpty();
    }
  }

  @Test
  void aWarmThatWasKilledLeavesNoDamage() throws Exception {
    RELAY.roundTrip(Duration.ofMillis(200));
    Process warm = shell.jar(on(LARGE, "warm")).start();
    try {
      await()
          .atMost(Duration.ofMinutes(2))
          .pollInterval(Duration.ofMillis(10))
          .until(() -> DirectoryFiles.of(shell.cacheDirectory()).sizeInBytes() > 50_000);
    } finally {
      warm.destroyForcibly();
    }
    Shell.waitFor(warm);
    RELAY.reset();

    assertThat(shell.run("verify").exits(0).err).contains("no damage");
    // A kill seldom falls inside a write, so the last one is also cut short by hand.
    try (Stream<Path> files = Files.list(shell.cacheDirectory());
        FileChannel last =
            FileChannel.open(
                files
                    .filter(file -> file.toString().endsWith(".segment"))
                    .sorted()
                    .reduce((a, b) -> b)
                    .get(),
                StandardOpenOption.WRITE)) {
      last.truncate(last.size() - 1000);
    }
    assertThat(shell.run("verify").exits(0).err).contains("unfinished write");
    assertThat(run(LARGE, "read -f %o\\n").lines()).hasSize(3000);
  }

  @Test
  void aTerminalIsRecognizedWhileInputIsAFile() throws Exception {
    assumeTrue(OS.LINUX.isCurrentOs() && Files.isExecutable(Path.of("/usr/bin/script")));
    TopicPartition partition = CLUSTER.topics().createPartition();
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, null, "\033[2J")));
    String get = String.join("' '", shell.jar(on(partition.topic(), "get")).command());

    Outcome outcome =
        shell.finish(
            shell.program("script -qec {} /dev/null", "'" + get + "' <" + shell.file("0 0")));

    assertThat(outcome.exits(0).text()).contains("\\x1b[2J").doesNotContain("\033");
  }

  @Test
  @Tag("soak")
  @Timeout(1800)
  void tenMillionLinesFitASmallHeap() throws Exception {
    Path list = shell.file("note,partition,offset\n");
    Iterable<String> rows =
        () -> IntStream.range(0, 10_000_000).mapToObj(n -> "\"a, b\",1," + n % 10).iterator();
    Files.write(list, rows, StandardOpenOption.APPEND);
    Path out = shell.file("");
    ProcessBuilder get = shell.jar(on(SMALL, "get -f %o"));
    get.command().add(1, "-Xmx128m");

    Process process = get.redirectInput(list.toFile()).redirectOutput(out.toFile()).start();

    try {
      assertThat(process.waitFor()).isZero();
    } finally {
      process.destroyForcibly();
    }
    assertThat(Files.readString(out).equals("0123456789".repeat(1_000_000))).isTrue();
  }

  @Test
  @Tag("slow")
  void aListOfLargeRecordsFitsASmallHeap() throws Exception {
    String topic = CLUSTER.topics().create(1);
    byte[] key = "k".getBytes(UTF_8);
    CLUSTER.records().write(Map.of(), List.of(new ProducerRecord<>(topic, key, new byte[900_000])));

    for (var lookup : Map.of("-p 0", "0\n", "-k -", "k\n").entrySet()) {
      ProcessBuilder get = shell.jar(on(topic, "get -f %S\\n " + lookup.getKey()));
      get.command().add(1, "-Xmx96m");
      shell.type(lookup.getValue().repeat(200));

      assertThat(shell.finish(get).lines()).hasSize(200).containsOnly("900000");
    }
  }

  @Test
  void knowsItsVersion() throws Exception {
    assertThat(shell.runJar("--version").exits(0).text()).matches("recordcache \\d+\\.\\d+.*\\R");
  }

  /** Null, empty and binary parts under every codec, then two transactions. */
  private static String awkwardRecords() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    String topic = partition.topic();
    byte[] binary = new byte[256];
    for (int i = 0; i < binary.length; i++) {
      binary[i] = (byte) i;
    }
    for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
      List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
      records.add(Records.of(partition, null, null));
      records.add(Records.of(partition, "", ""));
      records.add(new ProducerRecord<>(topic, 0, binary, binary));
      ProducerRecord<byte[], byte[]> headed = Records.of(partition, "ключ", codec);
      headed.headers().add("x", bytes("1")).add("x", bytes("2")).add("null", null);
      headed.headers().add("empty", new byte[0]);
      records.add(headed);
      CLUSTER.records().write(Map.of("compression.type", codec), records);
    }
    abortOneAndCommitOne(partition);
    return topic;
  }
}
