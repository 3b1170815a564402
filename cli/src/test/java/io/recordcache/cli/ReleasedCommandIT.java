package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Records;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The flags, output and exit statuses of releases 0.1.0 and 0.2.0, on which scripts rely. Flags,
 * JSON fields and trailing columns may be added; nothing here may change. {@code
 * -Drecordcache.released.jar=FILE} runs these tests against a release's own jar. Those in {@link
 * AddedIn020} need 0.2.0.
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

  /** When a compacted topic's batches expire, and what {@code ls} says of that, is not held. */
  @Nested
  class AddedIn020 {
    private static final String PRINTING = "-k --key -K -D -Z -u --payload-encoding --key-encoding";

    @ParameterizedTest
    @CsvSource({
      "'', serve completion",
      "get, " + PRINTING,
      "read, " + PRINTING + " --last --merge --follow --latest",
      "serve, -b --brokers -F --config -X -v --verbose --listen --first-broker-id --advertise"
          + " --tls-cert --tls-key --share-identity --allow-plaintext --metrics --max-connections"
          + " --dir --max-size --memory --max-staleness --max-age --topics"
          + " --append-only -h --help"
    })
    void everyFlagIsStillOffered(String command, String flags) {
      ReleasedCommandIT.this.everyFlagIsStillOffered(command, flags);
    }

    @ParameterizedTest
    @CsvSource(
        delimiter = '|',
        value = {
          "get -k k3 --key k1 | 0 | 1.3 1.1",
          "get -k k3 -k absent | 1 | 1.3",
          "get -k azM= --key-encoding base64 | 0 | 1.3",
          "get -p 0 -o 3 -K : -u --compacted-max-age 12h | 0 | k3:0.3",
          "read -k k3 --compacted-max-age 12h | 0 | 0.3 1.3",
          "read --last 2 | 0 | 0.8 0.9 1.8 1.9",
          "read --last 1 --to 5 | 0 | 0.4 1.4",
          "read --merge -o 8 | 0 | 0.8 1.8 0.9 1.9",
          "read --follow -p 1 -o 8 -c 2 | 0 | 1.8 1.9",
          "read -o s@-1h30m | 0 | ''",
          "read -o 9 -o e@now | 0 | 0.9 1.9",
          "read -p 0 -o 8 -D ;\\n | 0 | 0.8; 0.9;",
          "-C -e -o 9 | 0 | 0.9 1.9",
          "warm --compacted-max-age 12h | 0 | ''"
        })
    void choosesTheSameRecords(String line, int status, String values) {
      ReleasedCommandIT.this.choosesTheSameRecords(line, status, values);
    }

    @Test
    void keysHaveTheirLatestValues() {
      TopicPartition partition =
          CLUSTER.topics().createPartition(Map.of("cleanup.policy", "compact"));
      String topic = partition.topic();
      CLUSTER
          .records()
          .write(
              Map.of(),
              List.of(
                  Records.of(partition, "a", "1"),
                  Records.of(partition, "b", "1"),
                  Records.of(partition, "c", "1"),
                  Records.of(partition, "a", "2"),
                  Records.of(partition, "b", null)));

      assertThat(run(topic, "read --latest -K :").lines()).containsExactly("c:1", "a:2");
      assertThat(run(topic, "read -k b -Z").lines()).containsExactly("1", "NULL");
      shell.type("a\n\nb\nc\n");
      assertThat(run(topic, "get -k -").exits(1).text()).isEqualTo("2\n1\n");
      assertThat(shell.run("ls --compacted-max-age 1h").lines().get(1)).startsWith(topic);
    }

    @Test
    void severalTopicsAreRead() {
      TopicPartition other = CLUSTER.topics().createPartition();
      CLUSTER.records().write(Map.of(), List.of(Records.of(other, null, "other")));
      assertThat(run(SMALL + "," + other.topic(), "read --merge --last 1").lines())
          .containsExactly("0.9", "1.9", "other");
    }

    @Test
    void jsonIsEncodedOnRequest() throws Exception {
      assertHasFields(
          run(SMALL, "get -p 0 -o 3 -J --key-encoding base64 --payload-encoding base64").text(),
          """
          {"key":"azM=","key_encoding":"base64","payload":"MC4z","payload_encoding":"base64"}
          """);
    }

    @Test
    void kcatsFileIsTheDefault() throws Exception {
      var file = Files.createDirectories(home.resolve(".config")).resolve("kcat.conf");
      Files.writeString(file, "bootstrap.servers=" + RELAY.bootstrapServers());
      assertThat(shell.run("get -p 0 -o 3 -t {}", SMALL).lines()).containsExactly("0.3");

      shell.environment.put("KCAT_CONFIG", Files.move(file, home.resolve("moved")).toString());
      assertThat(shell.run("get -p 0 -o 4 -t {}", SMALL).lines()).containsExactly("0.4");
    }

    @Test
    void theProxyIsWatchedAndStoppedTheSame() throws Exception {
      try (ProxyProcess proxy =
          ProxyProcess.builder(RELAY.bootstrapServers())
              .arguments("--compacted-max-age", "12h")
              .start()) {
        assertThat(shell.run("read -o 9 -b {} -t {}", proxy.bootstrapServers(), SMALL).lines())
            .containsExactly("0.9", "1.9");
        assertThat(proxy.get("/health").status()).isEqualTo(200);
        assertThat(proxy.get("/metrics").text().split("[\\s{]+"))
            .contains(
                "recordcache_served_bytes_total",
                "recordcache_downloaded_bytes_total",
                "recordcache_proxy_connections",
                "recordcache_proxy_requests_total",
                "recordcache_proxy_received_bytes_total",
                "recordcache_proxy_sent_bytes_total",
                "recordcache_proxy_relayed_bytes_total",
                "recordcache_proxy_buffered_bytes",
                "recordcache_proxy_buffered_limit_bytes",
                "recordcache_proxy_waiting_connections",
                "recordcache_proxy_session_partitions",
                "recordcache_proxy_incidents_total",
                "recordcache_proxy_problems");
        assertThat(proxy.terminate().get(1, TimeUnit.MINUTES)).isZero();
      }
    }
  }

  private static void assertHasFields(String json, String fields) throws Exception {
    ObjectMapper mapper = new ObjectMapper();
    assertThat(mapper.readTree(json).properties())
        .containsAll(mapper.readTree(fields).properties());
  }
}
