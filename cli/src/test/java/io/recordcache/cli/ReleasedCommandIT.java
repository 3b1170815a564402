package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The flags, output and exit statuses of release 0.1.0, on which scripts rely. Flags, JSON fields
 * and trailing columns may be added; nothing here may change. {@code
 * -Drecordcache.released.jar=FILE} runs these tests against that release's own jar.
 */
class ReleasedCommandIT extends BrokerFixture {

  private static final String READING =
      "-t --topic -b --brokers -F --config -X -v --verbose --dir --max-size --offline"
          + " --append-only --stats -p --partition -o --offset -c --count -h --help";

  @ParameterizedTest
  @CsvSource({
    "'', -h --help -V --version get read warm ls verify purge help",
    "get, " + READING + " -f --format -J --json",
    "read, " + READING + " -f --format -J --json --to --reverse",
    "warm, " + READING + " --to",
    "ls, --dir -t --topic -p --partition -J --json -h --help",
    "verify, --dir -h --help",
    "purge, --dir -t --topic -p --partition -h --help"
  })
  void everyFlagIsStillOffered(String command, String flags) {
    String help = shell.run(command + " --help").exits(0).text();
    assertThat(help.split("[\\s,=]+")).contains(flags.split(" "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "get -p 1 -o 7 -o 2,beginning,-1,-3 | 0 | 1.7 1.2 1.0 1.9 1.7",
        "get --partition=0 --offset s@1700000002001 --format=%k:%s\\n | 0 | k3:0.3",
        "get -p0 -o 1,2,3 --count 2 -C -e -q | 0 | 0.1 0.2",
        "get -p 0 -o 3,10,-11,end,4 | 1 | 0.3 0.4",
        "get -o 0 | 2 | ''",
        "get -p 0 -o e@5 | 2 | ''",
        "read -o -2 -C -e -q | 0 | 0.8 0.9 1.8 1.9",
        "read -C -o 9 | 0 | 0.9 1.9",
        "read -p 1,0 -o -2 -c 3 --append-only --max-size 1GB | 0 | 1.8 1.9 0.8",
        "read -p 0 -o 3 --to 5 | 0 | 0.3 0.4",
        "read -o s@1700000002500 -o e@2023-11-14T22:13:24Z | 0 | 0.3 1.2 1.3",
        "read -o 8 -o e@1700000009000 --to 20 | 0 | 0.8 1.8",
        "read -o 8 -o e@1700000001000 | 0 | ''",
        "read -o s@1700000003000 --to 2 | 0 | ''",
        "read --reverse -c 5 | 0 | 1.9 0.9 1.8 0.8 1.7",
        "read --reverse -o 3 --to 5 | 0 | 1.4 0.4 1.3 0.3",
        "read -o end | 0 | ''",
        "read -o 99 | 0 | ''",
        "read -c 0 | 0 | ''",
        "read -p 2 | 2 | ''",
        "read -J -f %s | 2 | ''",
        "warm -o 2 --to 6 -c 3 | 0 | ''",
        "warm --offline | 2 | ''"
      })
  void choosesTheSameRecords(String line, int status, String values) {
    String text = shell.run(on(SMALL, line)).exits(status).text();
    assertThat(text).isEqualTo(values.isEmpty() ? "" : values.replace(' ', '\n') + "\n");
  }

  @Test
  void getReadsPairsFromStandardInput() {
    shell.type("1 3\n0,9\n");
    assertThat(shell.run(on(SMALL, "get")).exits(0).text()).isEqualTo("1.3\n0.9\n");
  }

  @Test
  void recordsArePrintedTheSame() throws Exception {
    TopicPartition partition = CLUSTER.topics().createPartition(KEEP_FOREVER);
    String topic = partition.topic();
    var binary =
        new ProducerRecord<byte[], byte[]>(topic, 0, EPOCH_MS, null, new byte[] {-1, 0, 1});
    binary.headers().add("a", bytes("1")).add("b", null);
    var tombstone = new ProducerRecord<byte[], byte[]>(topic, 0, EPOCH_MS, bytes("ü"), null);
    CLUSTER.records().write(Map.of(), List.of(binary, tombstone));

    assertThat(shell.run(on(topic, "read -f {}"), "%t %p %o %T %k %K %S %h%%\\t\\x41\\n").text())
        .isEqualTo(
            "%s 0 0 1700000000000  -1 3 a=1,b=NULL%%\tA\n%s 0 1 1700000000000 ü 2 -1 %%\tA\n",
            topic, topic);
    assertThat(shell.run(on(topic, "read -f %R%s")).out)
        .containsExactly(0, 0, 0, 3, -1, 0, 1, -1, -1, -1, -1);
    List<String> lines = shell.run(on(topic, "read --json")).lines();
    assertThat(lines).hasSize(2);
    assertHasFields(
        lines.get(0),
        """
        {"topic":"%s","partition":0,"offset":0,"tstype":"create","ts":1700000000000,
         "headers":["a","1","b",null],"key":null,"payload":"/wAB","payload_encoding":"base64"}
        """
            .formatted(topic));
    assertHasFields(lines.get(1), "{\"offset\":1,\"key\":\"ü\",\"payload\":null}");
    assertThat(lines.get(1)).doesNotContain("_encoding", "headers");
  }

  @Test
  void theDirectoryIsDescribedTheSame() throws Exception {
    Outcome warm = shell.run(on(SMALL, "warm -p 1 --stats")).exits(0);
    assertThat(warm.err)
        .contains("recordcache: 10 offsets of " + SMALL + " are cached; downloaded ")
        .containsPattern(
            "hits=\\d+ misses=\\d+ bytes_from_cache=\\d+ bytes_from_brokers=\\d+ evictions=0"
                + " bypasses=0 errors=0 size_bytes=\\d+");
    int size = CLUSTER.broker(0).logBytes(new TopicPartition(SMALL, 1)).length;

    List<String> table = shell.run("ls").lines();
    assertThat(table.get(0)).matches("TOPIC +PARTITION +COVERAGE +SIZE +AGE +OFFSETS( .*)?");
    assertThat(table.get(1))
        .matches(SMALL + " +1 +\\[#{20}] 100% +" + size + " B +\\d+s +0-9( .*)?");
    JsonNode listing = shell.run("ls -J -t {} -p 1", SMALL).json();
    assertThat(listing.get("directory").asText()).isEqualTo(shell.cacheDirectory().toString());
    assertThat(listing.get("size_bytes").asLong()).isGreaterThan(size);
    JsonNode stored = listing.get("partitions").get(0);
    assertThat(stored.fieldNames()).toIterable().contains("cluster_id", "topic_id", "age_ms");
    assertHasFields(
        stored.toString(),
        """
        {"topic":"%s","partition":1,"log_start":0,"log_end":10,"cached_offsets":10,"size_bytes":%s}
        """
            .formatted(SMALL, size));
    assertHasFields(
        stored.get("ranges").get(0).toString(),
        "{\"from\":0,\"to\":10,\"size_bytes\":" + size + "}");

    assertThat(shell.run("read --offline -p 1 -o 9 -t {}", SMALL).lines()).containsExactly("1.9");
    assertThat(shell.run("verify").lines()).isEmpty();
    assertThat(shell.run("purge -t {} -p 1", SMALL).lines()).isEmpty();
    assertThat(shell.run("ls").lines()).isEmpty();
    shell.run("read --offline -p 1 -t {}", SMALL).exits(2);
  }

  private static void assertHasFields(String json, String fields) throws Exception {
    ObjectMapper mapper = new ObjectMapper();
    assertThat(mapper.readTree(json).properties())
        .containsAll(mapper.readTree(fields).properties());
  }
}
