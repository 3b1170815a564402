package io.recordcache.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Records;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.function.Erase;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.common.serialization.LongSerializer;
import org.apache.kafka.common.serialization.Serializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Finding records by header and time, and printing those that are not text. */
class LookupsIT extends BrokerFixture {
  private static final String LONG_KEYS =
      " --key-serializer %s --key-deserializer %s"
          .formatted(LongSerializer.class.getName(), LongDeserializer.class.getName());

  private static final int[] SECONDS = {0, 600, 2, 3, 4, 1};

  /**
   * Six records in each of two partitions. Offset O of partition P has the key {@code O % 3} as a
   * long, the value {@code P.O}, a timestamp of {@link #SECONDS}, and the headers {@code n=O%2},
   * {@code n=any} and {@code p=P=}.
   */
  private static final String EVENTS = events();

  /** As a schema registry's: it needs a setting, uses up a header, and rejects some records. */
  public static final class Tagging implements Deserializer<StringBuilder> {
    private String tag;

    @Override
    public void configure(Map<String, ?> settings, boolean isKey) {
      tag = settings.get("schema.registry.url") + "/" + settings.get("own.setting") + "/" + isKey;
    }

    @Override
    public StringBuilder deserialize(String topic, byte[] data) {
      throw new AssertionError("a consumer passes the headers");
    }

    @Override
    public StringBuilder deserialize(String topic, Headers headers, byte[] data) {
      String text = new String(data, UTF_8);
      if (text.endsWith(".4")) {
        throw new SerializationException("Unknown magic byte " + (char) 0x9B);
      }
      headers.remove("p");
      return new StringBuilder(tag + " " + text);
    }
  }

  /** As one in Kotlin or Scala, which declares no exceptions, and of which a jar is missing. */
  public static final class Undeclared implements Deserializer<String> {
    @Override
    public String deserialize(String topic, byte[] data) {
      if (Arrays.equals(data, bytes("1.5"))) {
        Error missing = new NoClassDefFoundError("my/Schema");
        missing.initCause(new ClassNotFoundException("my.Schema"));
        throw missing;
      }
      throw Erase.rethrow(new EOFException("cut short"));
    }
  }

  /** As a schema registry's: the bytes depend on the topic, and on being given headers. */
  public static final class ByTopic implements Serializer<Object> {
    @Override
    public void configure(Map<String, ?> settings, boolean isKey) {
      assertThat(settings.get("auto.register.schemas")).isEqualTo("false");
      assertThat(isKey).isTrue();
    }

    @Override
    public byte[] serialize(String topic, Object key) {
      throw new AssertionError("a producer passes headers");
    }

    @Override
    public byte[] serialize(String topic, Headers headers, Object key) {
      headers.add("schema", bytes("1"));
      return bytes((topic.equals(SMALL) ? "k" : "other") + key);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--header n=1 | 0.1 0.3 0.5 1.1 1.3 1.5",
        "--header n=0 --header n=any --header p=1= | 1.0 1.2 1.4",
        "--header n=1 -c 4 | 0.1 0.3 0.5 1.1",
        "--header n=0 --last 2 | 0.2 0.4 1.2 1.4",
        "--header n=0 --last 2 -o -3 | 0.4 1.4",
        "--header n=1 --last 1 --to 5 --reverse | 1.3 0.3",
        "--header p=1= --last 1 -o s@0 | 1.5",
        "--header n=0 --last 0 | ''",
        "--header n=1 -k 0000000000000001 --key-encoding hex --last 1 | 0.1 1.1",
        "--header n=0 --latest | 1.4",
        "--since 1700000001000 --until 2023-11-14T22:13:24Z | 0.2 0.3 0.5 1.2 1.3 1.5",
        "--since 1700000004000 -p 0 | 0.1 0.4",
        "--until 1700000002000 --reverse -p 1 | 1.5 1.0",
        "--until 1700000002000 --header n=0 --last 1 | 0.0 1.0",
        "--since 1700000004000 -o 2 | 0.4 1.4",
        "--since -15m | ''",
        "--header n= | ''",
        "--header N=1 | ''"
      })
  void choosesRecords(String options, String values) {
    assertThat(String.join(" ", run(EVENTS, "read " + options).lines())).isEqualTo(values);
  }

  @Test
  void aFollowerPrintsTheLastWithAHeaderAndThenNewOnes() throws Exception {
    String topic = events();
    var follower = shell.start(on(topic, "read --header p=0= --last 1 --follow -c 2"));
    shell.awaitLines("0.5");
    TopicPartition second = new TopicPartition(topic, 1);
    var wanted = Records.of(second, null, "new");
    wanted.headers().add("p", bytes("0="));
    CLUSTER.records().write(Map.of(), List.of(Records.of(second, null, "other"), wanted));

    assertThat(follower.get(1, TimeUnit.MINUTES).lines()).containsExactly("0.5", "new");
  }

  @Test
  void keysAndValuesMayBeHex() throws IOException {
    String line = "get -J --key-encoding hex --payload-encoding HEX -k 0x6B33";

    assertThat(run(SMALL, line).json().toString())
        .endsWith(
            """
            "key":"6b33","key_encoding":"hex","payload":"312e33","payload_encoding":"hex"}\
            """);
  }

  @Test
  void typedKeysAreLookedUpAndPrintedAsText() throws IOException {
    assertThat(run(EVENTS, "read -p 0 -k 2 -f %k/%K/%s\\n" + LONG_KEYS).lines())
        .containsExactly("2/8/0.2", "2/8/0.5");
    shell.type("1\r\n");
    assertThat(run(EVENTS, "get -k - -J" + LONG_KEYS).json().get("key")).hasToString("\"1\"");
  }

  @Test
  void aKeyIsSerializedAsAProducerDoesIt() {
    String options = " -k 3 --key-serializer " + ByTopic.class.getName();

    assertThat(run(SMALL, "read" + options).lines()).containsExactly("0.3", "1.3");
    run(SMALL + "," + EVENTS, "read" + options).failsWith("one topic at a time");
  }

  @ParameterizedTest
  @CsvSource({"read -o 3", "get -o 3 -o 4 -o 5"})
  void aRecordThatADeserializerRejectsIsReportedAndTheRestGoOn(String command) throws IOException {
    Outcome outcome =
        run(
            EVENTS,
            command + " -p 1 -f %s|%h\\n --value-deserializer {} -X own.setting=b -F {}",
            Tagging.class.getName(),
            shell.file("schema.registry.url=a"));

    assertThat(outcome.exits(1).text().lines())
        .containsExactly("a/b/false 1.3|n=1,n=any,p=1=", "a/b/false 1.5|n=1,n=any,p=1=");
    assertThat(outcome.err)
        .hasLineCount(1)
        .contains(EVENTS + "-1 at offset 4: the value", "Unknown magic byte \\xc2\\x9b");
  }

  @Test
  void aCheckedExceptionRejectsOneRecordAndAMissingJarEndsTheRun() {
    Outcome outcome =
        run(EVENTS, "read -p 1 -o 4 --value-deserializer {}", Undeclared.class.getName());

    assertThat(outcome.exits(2).err)
        .contains("offset 4: the value cannot be deserialized: cut short")
        .contains("my.Schema; put its jar in the plugins folder");
  }

  @Test
  void aTombstoneIsNotDeserialized() throws IOException {
    TopicPartition partition = CLUSTER.topics().createPartition();
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, "k", null)));

    Outcome outcome =
        run(partition.topic(), "read -J --value-deserializer {}", Tagging.class.getName());

    assertThat(outcome.json().get("payload").isNull()).isTrue();
  }

  @Test
  void onlyATerminalIsShownEscapesAsText() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    CLUSTER.records().write(Map.of(), List.of(Records.of(partition, "k", "\033[2J")));
    assertThat(run(partition.topic(), "read").lines()).containsExactly("\033[2J");

    shell.terminal = true;
    for (String command : List.of("read", "read --latest", "get -o 0", "get -k k")) {
      assertThat(run(partition.topic(), command).lines()).containsExactly("\\x1b[2J");
    }
  }

  @Test
  void withNoDiskNoFileIsLeft() {
    for (String command : List.of("read -k k3 -p 1", "get -p 1 -o 3", "get -k k3")) {
      Outcome outcome = run(SMALL, command + " --no-disk");
      assertThat(outcome.lines()).containsExactly("1.3");
      assertThat(outcome.announcement).isEmpty();
    }
    assertThat(home).isEmptyDirectory();
  }

  @Test
  void theFirstRunThatStoresInTheDefaultDirectorySaysSo() {
    assertThat(run(SMALL, "read --dir {}", home.resolve("own")).announcement).isEmpty();
    assertThat(run(SMALL, "read -o end").announcement).isEmpty();

    assertThat(run(SMALL, "read -p 0").announcement)
        .contains(shell.cacheDirectory().toString(), "recordcache purge");

    assertThat(run(SMALL, "read -p 1").announcement).isEmpty();
    shell.run("purge").exits(0);
    assertThat(run(SMALL, "warm").announcement).isEmpty();
  }

  private static String events() {
    String topic = CLUSTER.topics().create(2, KEEP_FOREVER);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int partition = 0; partition < 2; partition++) {
      for (int offset = 0; offset < SECONDS.length; offset++) {
        byte[] key = ByteBuffer.allocate(Long.BYTES).putLong(offset % 3).array();
        long timestamp = EPOCH_MS + 1000L * SECONDS[offset];
        var record =
            new ProducerRecord<>(topic, partition, timestamp, key, bytes(partition + "." + offset));
        record.headers().add("n", bytes("" + offset % 2)).add("n", bytes("any"));
        record.headers().add("p", bytes(partition + "="));
        records.add(record);
      }
    }
    CLUSTER.records().write(Map.of("batch.size", 150), records);
    return topic;
  }
}
