package io.recordcache.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.recordcache.testkit.Records;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a user of kcat brings along: its flags, its files, and records that it wrote. */
class KcatIT extends BrokerFixture {
  private static final String NULLS = nulls();

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-K :",
        "-K\\t -D\\x1e",
        "-D ;;\\n -Z",
        "-K= -Z -u",
        "-Z -f [%k][%s]%K,%S\\n",
        "-K : -D ; -f %o\\n"
      })
  void delimitersAndNullsAreAsInKcat(String flags) throws Exception {
    assertThat(run(NULLS, "read " + flags).exits(0).out).isEqualTo(shell.kcat(on(NULLS, flags)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-Ceo -1",
        "-Cc1",
        "-eCc 0",
        "-Ce -c 1 -c -1",
        "-Ce -D --",
        "-Ce -K -e -D -C",
        "-Cef=%o",
        "-Ceq -o -3 -K=",
        "-Ce -f %k -f %s -ZZ",
        "-Ce -o beginning -o 7",
        "-Ce -o s@1700000008000 -o 2",
        "-C -o e@1700000009000 -o 1 -o e@1700000004000",
        "-CEe -m 30 -F none"
      })
  void aKcatCommandLineNeedsNoCommand(String flags) throws Exception {
    Shell.assumeKcat();
    String line = "-qb " + RELAY.bootstrapServers() + " -t" + SMALL + " -p1 " + flags;
    byte[] expected =
        shell.finish(shell.program("kcat -X fetch.wait.max.ms=10 " + line)).exits(0).out;

    assertThat(shell.run(line).exits(0).out).isNotEmpty().isEqualTo(expected);
  }

  @Test
  void theModeMayBeJoinedToAnOptionAndPartitionMinusOneIsAll() {
    assertThat(shell.run("-qCb {} -et {} -p -1 -o9", RELAY.bootstrapServers(), SMALL).lines())
        .containsExactly("0.9", "1.9");
  }

  @Test
  void aBrokerIsAwaitedForTheSecondsOfM() {
    RELAY.stall();

    // The message has the time that was spent, which without -m is a minute.
    assertThat(run(SMALL, "-Ce -m 1").exits(2).err).containsPattern(" [1-5]?\\d{4} ms");
  }

  @Test
  void withEAReadOutlastsAnOutage() throws Exception {
    String topic = CLUSTER.topics().create(1);
    var megabyte = new ProducerRecord<byte[], byte[]>(topic, new byte[900_000]);
    CLUSTER.records().write(Map.of(), Collections.nCopies(12, megabyte));
    shell.atFirstOutput.set(
        () -> {
          RELAY.refuse();
          RELAY.dropConnections();
        });

    var read = shell.start(on(topic, "-CEeu -m 2 -f %o\\n"));
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> read.isDone() || shell.err.toString(UTF_8).contains("still trying"));
    RELAY.reset();

    Outcome outcome = read.get(1, TimeUnit.MINUTES);
    assertThat(outcome.lines()).hasSize(12);
    assertThat(outcome.err).contains("still trying");
  }

  @Test
  void aLaterFileOverridesAnEarlier() throws IOException {
    Path first = shell.file("metadata.broker.list=not:a:broker\nclinet.id=a");
    Path second = shell.file("bootstrap.servers=" + RELAY.bootstrapServers());

    Outcome outcome = shell.run("-Cc1 -t {} -F {} -F {}", SMALL, first, second);

    assertThat(outcome.lines()).hasSize(1);
    assertThat(outcome.err).contains("clinet.id");
  }

  @Test
  void aDelimiterIsOnlyText() {
    assertThat(run(SMALL, "get -p 0 -o 1,2 -K %o -D \\").text()).isEqualTo("k1%o0.1\\k2%o0.2\\");
    assertThat(run(SMALL, "get -p 0 -o 1,2 -J -D \\x1e").text()).matches("(\\{[^\\n]*}\\x1e){2}");
  }

  @Test
  void kcatsFileIsReadIfNothingNamesABroker() throws IOException {
    String line = "get -p 0 -o 1 -t " + SMALL;
    Path usual = Files.createDirectories(home.resolve(".config")).resolve("kcat.conf");
    Files.writeString(usual, "metadata.broker.list=" + RELAY.bootstrapServers());
    assertThat(shell.run(line).lines()).containsExactly("0.1");

    Files.writeString(usual, "security.protocol=usual");
    shell.run(line).failsWith("'usual'");
    shell.environment.put("KCAT_CONFIG", shell.file("security.protocol=named").toString());
    shell.run(line).failsWith("'named'");

    String brokers = "bootstrap.servers=" + RELAY.bootstrapServers();
    for (String own :
        List.of(
            "-b " + RELAY.bootstrapServers(),
            "-X " + brokers,
            "-F " + shell.file(brokers),
            "--offline")) {
      assertThat(shell.run(line + " " + own).lines()).as(own).containsExactly("0.1");
    }
    shell.environment.put("KCAT_CONFIG", "no-such.conf");
    shell.run(line).failsWith("$KCAT_CONFIG is no-such.conf");
  }

  @Test
  void librdkafkasSpellingsMeanWhatTheyDoThere() throws IOException {
    Path file =
        shell.file(
            """
            metadata.broker.list=%s
            connections.max.idle.ms=0
            check.crcs=1
            allow.auto.create.topics=0
            enable.ssl.certificate.verification=1
            """
                .formatted(RELAY.bootstrapServers().replace(":", "\\:")));

    Outcome outcome = shell.run("read -X default.api.timeout.ms=20000 -t {} -F {}", SMALL, file);

    assertThat(outcome.lines()).hasSize(20);
    assertThat(outcome.err).isEmpty();
  }

  @Test
  void headerNamesKeepTheirBytes() throws Exception {
    Shell.assumeKcat();
    String topic = CLUSTER.topics().create(1);
    String produce = "echo v | kcat -P $0 -H $(printf '\\351=1') -H $(printf '\\350=2') -H ok=3";
    shell.finish(shell.program("sh -c {} {}", produce, on(topic, ""))).exits(0);

    // The later lookups come from the cache, and then from what it has decoded.
    for (String command : List.of("read", "get -o 0", "get -o 0,0,0,0,0,0", "read --reverse")) {
      assertThat(run(topic, command + " -f %h\\n").exits(0).out)
          .asString(ISO_8859_1)
          .matches("(\u00e9=1,\u00e8=2,ok=3\n)+");
    }
    JsonNode json = run(topic, "read -J").json();
    assertThat(json.get("headers")).hasToString("[\"6Q==\",\"1\",\"6A==\",\"2\",\"b2s=\",\"3\"]");
    assertThat(json.get("header_names_encoding").asText()).isEqualTo("base64");
  }

  private static String nulls() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    CLUSTER
        .records()
        .write(
            Map.of(),
            List.of(
                Records.of(partition, "k", "v"),
                Records.of(partition, null, null),
                Records.of(partition, "", "")));
    return partition.topic();
  }
}
